"""The conditions of a shell script, which may be true, false or unknown."""

from fnmatch import fnmatchcase

from auditor.loader.root import Root

Truth = bool | None
"""None if reading cannot tell."""


def both(first: Truth, second: Truth) -> Truth:
    return False if False in (first, second) else first and second


def either(first: Truth, second: Truth) -> Truth:
    return opposite(both(opposite(first), opposite(second)))


def opposite(truth: Truth) -> Truth:
    return None if truth is None else not truth


def evaluate(words: list[str | None], root: Root, matches_patterns: bool) -> Truth:
    """The outcome of ``test`` for some expanded words, or of ``[[`` if it ``matches_patterns``."""
    for joiners, join in ((("-o", "||"), either), (("-a", "&&"), both)):
        if at := next((index for index, word in enumerate(words) if word in joiners and len(words) > 3), 0):
            return join(*(evaluate(half, root, matches_patterns) for half in (words[:at], words[at + 1 :])))
    match words:
        case [str(left), "=" | "==" | "!=" as sign, str(right)]:
            return (fnmatchcase(left, right) if matches_patterns else left == right) != (sign == "!=")
        case ["!", *rest] if rest:
            return opposite(evaluate(rest, root, matches_patterns))
        case ["-n" | "-z" as sign, str(text)]:
            return bool(text) == (sign == "-n")
        case ["-d" | "-e" | "-f" | "-r" | "-x" as sign, str(path)] if path.startswith("/") and "\0" not in path:
            return (sign != "-f" and root.is_folder(path)) or (sign != "-d" and root.is_file(path))
        case [] | [str()]:
            return any(words)
    return None
