"""C++ names as people write them."""

_LONGEST = 4096


def demangle(name: str) -> str:
    """The source form of a mangled name. Any other name is returned as it is."""
    if not name.startswith("_Z") or len(name) > _LONGEST:
        return name
    import pycxxfilt

    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name
