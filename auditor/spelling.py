"""Messages for a word that is not among the known ones."""

from collections.abc import Iterable

_MOST_LISTED = 12


def unknown(what: str, word: str, known: Iterable[str]) -> str:
    """Say that ``word`` is unknown, and offer the nearest spelling or the choices."""
    from difflib import get_close_matches

    choices = {choice.casefold(): choice for choice in sorted(known)}
    message = f"unknown {what} {word!r}"
    if nearest := get_close_matches(word.casefold()[:100], choices, n=1):
        return f"{message}; did you mean {choices[nearest[0]]!r}?"
    if 0 < len(choices) <= _MOST_LISTED:
        return f"{message}; choose from {', '.join(choices.values())}"
    return message
