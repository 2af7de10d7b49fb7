"""Keep text from binaries and users as text."""

import os


def decoded(name: str) -> str:
    """A file name in which bytes that are not UTF-8 are spelt out, so that any format can hold it."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def printable(text: str) -> str:
    """One line in which escape codes, newlines and other invisible characters are spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in decoded(text))
