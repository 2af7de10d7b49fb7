"""Work out which variables a shell script exports, by reading it. No command is ever run."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from auditor.inputs.environments.shell_tests import Truth, both, either, evaluate, opposite
from auditor.inputs.environments.shell_words import Token, Unknown, expand, tokens
from auditor.loader.root import Root

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL | re.ASCII)
_ENDS_OF_LIST = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", ";;", "}", ")"})
_SEPARATORS = frozenset({"\n", ";", "&"})
_MOST_TOKENS = 200_000
"""How many a shell goes through before it gives up, since functions and sourced files can multiply a script."""


class _TooLong(Exception):
    pass


class Shell:
    """The variables of a shell that sources scripts. Places are given as ``path:line``."""

    def __init__(self, root: Root, exported: Mapping[str, str]) -> None:
        self.root = root
        self.values: dict[str, str] = dict(exported)
        self.exported = set(exported)
        self.changed_at: dict[str, str] = {}
        """Where each variable was last set or unset."""
        self.unknown: set[str] = set()
        """The variables whose last change may not happen, or has a value that only a run would show."""
        self.unread: list[str] = []
        """The places that run code which could not be read, and so could change any variable."""
        self.functions: dict[str, tuple[str, list[Token]]] = {}
        self.tokens_left = _MOST_TOKENS

    def source(self, path: str) -> None:
        """Follow a script, as ``. path`` does."""
        try:
            self.follow(path, True, f"{path}:1")
        except (_TooLong, RecursionError):
            self.unread.append(f"{path}:1")

    def follow(self, path: str, runs: Truth, place: str) -> None:
        if (content := self.root.read(path)) is None:
            self.unread.append(place)
        else:
            _Script(self, path, list(tokens(os.fsdecode(content))), runs).run()

    def final_value(self, name: str) -> str | None:
        """What a program that is started now gets, or None if the variable is not in its environment."""
        return self.values.get(name) if name in self.exported else None


class _Script:
    """Goes through one script or function once. Each branch is read, with whether it runs."""

    def __init__(self, shell: Shell, path: str, body: list[Token], runs: Truth) -> None:
        self._shell = shell
        self._path = path
        self._tokens = body
        self._position = 0
        self._line = 1
        self._branch = runs
        self._has_returned: Truth = False

    def run(self) -> None:
        while self._next:
            self._list(self._branch)
            self._take()

    @property
    def _runs(self) -> Truth:
        """Whether the command at hand runs."""
        return both(self._branch, opposite(self._has_returned))

    @property
    def _place(self) -> str:
        return f"{self._path}:{self._line}"

    def get(self, name: str) -> str | None:
        if name in self._shell.unknown:
            raise Unknown
        return self._shell.values.get(name)

    def assign(self, name: str, value: str | None, is_known: bool = True) -> None:
        """A ``value`` of None unsets the variable."""
        shell = self._shell
        shell.changed_at[name] = self._place
        if not (is_known and self._runs):
            shell.unknown.add(name)
            return
        shell.unknown.discard(name)
        if value is None:
            shell.values.pop(name, None)
            shell.exported.discard(name)
        else:
            shell.values[name] = value

    @property
    def _next(self) -> str:
        return self._tokens[self._position].text if self._position < len(self._tokens) else ""

    def _take(self) -> str:
        self._shell.tokens_left -= 1
        if self._shell.tokens_left < 0:
            raise _TooLong
        if text := self._next:
            self._line = self._tokens[self._position].line
            self._position += 1
        return text

    def _accept(self, *texts: str) -> str:
        return self._take() if self._next in texts else ""

    def _take_words(self, until: str | None = None) -> list[str]:
        """The words up to the next operator or, if ``until`` is given, all the tokens up to that."""
        words = []
        while self._next and self._next != until and (until or self._tokens[self._position].is_word):
            words.append(self._take())
        self._accept(until or "\0")
        return words

    def _skip_separators(self) -> None:
        while self._next in _SEPARATORS:
            self._take()

    def _list(self, condition: Truth) -> Truth:
        """Commands that run if ``condition`` holds. The result is whether the last one succeeds."""
        status: Truth = True
        self._skip_separators()
        while self._next and self._next not in _ENDS_OF_LIST:
            status = self._command(condition)
            while operator := self._accept("&&", "||", "|"):
                self._skip_separators()
                if operator == "|":
                    self._command(False)  # It runs in a process of its own.
                    status = None
                elif operator == "&&":
                    status = both(status, self._command(both(condition, status)))
                else:
                    status = either(status, self._command(both(condition, opposite(status))))
            self._skip_separators()
        return status

    def _command(self, condition: Truth) -> Truth:
        outer, self._branch = self._branch, both(self._branch, condition)
        if self._accept("!"):
            status = opposite(self._command(True))
        elif self._accept("[["):
            status = self._test(self._take_words(until="]]"), matches_patterns=True)
        elif keyword := self._accept("if", "case", "for", "while", "until", "{", "("):
            status = self._compound(keyword)
        else:
            status = self._simple_command()
        self._branch = outer
        return status

    def _compound(self, keyword: str) -> Truth:
        status = None
        if keyword == "if":
            self._if()
        elif keyword == "case":
            self._case()
        elif keyword == "{":
            status = self._list(True)
        elif keyword == "(":
            self._list(False)  # A subshell changes no variable of this one.
        else:
            self._loop(keyword)
        self._accept("fi", "esac", "}", ")", "done")
        return status

    def _if(self) -> None:
        none_so_far: Truth = True
        while True:
            holds = self._list(none_so_far)
            self._accept("then")
            self._list(both(none_so_far, holds))
            none_so_far = both(none_so_far, opposite(holds))
            if not self._accept("elif"):
                break
        if self._accept("else"):
            self._list(none_so_far)

    def _case(self) -> None:
        subject = self._value("".join(self._take_words(until="in")).strip())
        none_so_far: Truth = True
        self._skip_separators()
        while self._next not in ("", "esac"):
            matches: Truth = False
            for pattern in map(self._value, set(self._take_words(until=")")) - {"(", "|"}):
                is_known = subject is not None and pattern is not None
                matches = either(matches, fnmatchcase(subject or "", pattern or "") if is_known else None)
            self._list(both(none_so_far, matches))
            none_so_far = both(none_so_far, opposite(matches))
            self._accept(";;")
            self._skip_separators()

    def _loop(self, keyword: str) -> None:
        """Rounds are not counted, so whatever the body sets is unknown."""
        if keyword != "for":
            self._list(None)
            self._accept("do")
        elif (words := self._take_words(until="do")) and self._runs is not False:
            self.assign(words[0], None, is_known=False)
        self._list(None)

    def _simple_command(self) -> Truth:
        is_function = bool(self._accept("function"))
        words = [self._take()] if is_function else self._take_words()
        if not words:
            self._take()  # An operator that cannot stand here.
        elif self._accept("(") and self._take_words(until=")"):
            pass  # An array.
        elif is_function or self._tokens[self._position - 1].text == ")":
            self._define(words[0])
        elif self._runs is not False:
            return self._run(words)
        return None

    def _define(self, name: str) -> None:
        self._skip_separators()
        start = self._position
        self._command(False)
        if self._runs is not False:
            self._shell.functions[name] = self._path, self._tokens[start : self._position]

    def _run(self, words: list[str]) -> Truth:
        if all(map(_ASSIGNMENT.fullmatch, words)):
            return self._set(words, exports=False)
        name, arguments = words[0], words[1:]
        if name in ("export", "declare", "typeset", "readonly"):
            return self._set(arguments, exports=name == "export" or "-x" in arguments)
        if name in ("test", "["):
            return self._test(arguments[:-1] if name == "[" else arguments, matches_patterns=False)
        values = list(map(self._value, arguments))  # ${NAME=VALUE} assigns, whatever the command is.
        if name == "unset" and "-f" not in values:
            for variable in filter(None, values):
                self.assign(variable, None)
        elif name == "return":
            self._has_returned = either(self._has_returned, self._branch)
        elif name in (".", "source", "eval") or name in self._shell.functions:
            self._run_more_code(name, next(iter(values), None))
        return {":": True, "true": True, "unset": True, "false": False}.get(name)

    def _run_more_code(self, name: str, argument: str | None) -> None:
        if name in self._shell.functions:
            _Script(self._shell, *self._shell.functions[name], self._runs).run()
        elif name != "eval" and argument and argument.startswith("/"):
            self._shell.follow(argument, self._runs, self._place)
        else:
            self._shell.unread.append(self._place)

    def _set(self, words: list[str], exports: bool) -> Truth:
        for word in words:
            # The argument of `export` may be quoted whole.
            is_plain = bool(_ASSIGNMENT.fullmatch(word))
            text = word if is_plain else self._value(word) or word.strip("\"'")
            if found := _ASSIGNMENT.fullmatch(text):
                name, appends, value = found.groups()
                if is_plain or self._value(word) is None:
                    value = self._value(f"${{{name}}}{value}" if appends else value)
                self.assign(name, value, is_known=value is not None)
            if exports:
                self._export(text.partition("=")[0].rstrip("+"))
        return True

    def _export(self, name: str) -> None:
        if self._runs:
            self._shell.exported.add(name)
        elif name not in self._shell.exported:
            self.assign(name, None, is_known=False)

    def _test(self, words: list[str], matches_patterns: bool) -> Truth:
        if self._runs is False:
            return None
        values = [(self._value(word), word) for word in words if word != "\n"]
        # For `test`, an empty value without quotes is no word at all.
        kept = [value for value, word in values if value != "" or matches_patterns or "'" in word or '"' in word]
        return evaluate(kept, self._shell.root, matches_patterns)

    def _value(self, word: str) -> str | None:
        try:
            return None if self._runs is False else expand(word, self)
        except Unknown:
            return None
