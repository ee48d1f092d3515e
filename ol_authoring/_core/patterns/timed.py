"""Matches with the meaning of `re` and the timeout of the `regex` package.

The two read some syntax differently, and disagree on what a letter is. So `regex` never sees what was
written. `re` parses it and says which characters each part accepts, and `regex` gets those as plain lists.
"""

from __future__ import annotations

import importlib
import re
from functools import lru_cache
from itertools import groupby
from typing import Any

import regex

from ol_authoring._core.concurrency import ignoring_warnings

# The parser and compiler of `re` have no public names. Python 3.10 has them under the second.
_parser: Any = getattr(re, "_parser", None) or importlib.import_module("sre_parse")
_compiler: Any = getattr(re, "_compiler", None) or importlib.import_module("sre_compile")

#: The parser's sequence of `(operation, argument)`, where the argument's shape depends on the operation.
_Tree = Any

_ASCII = frozenset(map(chr, range(128)))
_NEVER = "(?!)"
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_ENDS = {"AT_BEGINNING": "^", "AT_END": "$", "AT_BEGINNING_STRING": r"\A", "AT_END_STRING": r"\Z"}
_LOOKS = {("ASSERT", 1): "?=", ("ASSERT", -1): "?<=", ("ASSERT_NOT", 1): "?!", ("ASSERT_NOT", -1): "?<!"}


def groups(text: str, subject: str, seconds: float) -> tuple[str | None, ...] | None:
    """The groups of a valid regex, if it matches the whole subject. Raises TimeoutError."""
    compiled = _compiled(text, frozenset(subject) - _ASCII)
    # The timeout counts the whole process's CPU time, so other threads must not run meanwhile.
    found = compiled.fullmatch(subject, concurrent=False, timeout=seconds)
    return found.groups() if found else None


def spans(text: str, subject: str, seconds: float) -> list[tuple[int, int]]:
    """Where a valid regex is found in the subject. Raises TimeoutError."""
    compiled = _compiled(text, frozenset(subject) - _ASCII)
    return [found.span() for found in compiled.finditer(subject, concurrent=False, timeout=seconds)]


@lru_cache(512)
def _compiled(text: str, beyond_ascii: frozenset[str]) -> regex.Pattern[str]:
    with ignoring_warnings():
        tree = _parser.parse(text)
        plain = _Speller(sorted(_ASCII | beyond_ascii)).sequence(tree, tree.state.flags)
        return regex.compile(plain, regex.V0)


class _Speller:
    """Writes a parsed regex without flags or named classes, for subjects made of one alphabet."""

    def __init__(self, alphabet: list[str]) -> None:
        self._alphabet = alphabet

    def sequence(self, tree: _Tree, flags: int) -> str:
        return "".join([self._part(operation, argument, flags) for operation, argument in tree])

    def _part(self, operation: Any, argument: Any, flags: int) -> str:
        name = operation.name
        if name in _ONE_CHARACTER:
            alone = _parser.SubPattern(_parser.State(), [(operation, argument)])
            return self._accepted_by(_compiler.compile(alone, flags))
        if name in _REPEATS:
            least, most, body = argument
            if most == _parser.MAXREPEAT:
                most = ""
            return f"(?:{self.sequence(body, flags)}){{{least},{most}}}{_REPEATS[name]}"
        if name == "BRANCH":
            return f"(?:{'|'.join([self.sequence(choice, flags) for choice in argument[1]])})"
        if name == "SUBPATTERN":
            number, added, removed, body = argument
            inner = self.sequence(body, _compiler._combine_flags(flags, added, removed))
            return f"({inner})" if number else f"(?:{inner})"
        if name == "ATOMIC_GROUP":
            return f"(?>{self.sequence(argument, flags)})"
        if name in ("ASSERT", "ASSERT_NOT"):
            direction, body = argument
            return f"({_LOOKS[name, direction]}{self.sequence(body, flags)})"
        if name == "GROUPREF":
            return _backreference(argument, flags)
        if name == "GROUPREF_EXISTS":
            number, if_set, otherwise = argument
            return f"(?({number}){self.sequence(if_set, flags)}|{self.sequence(otherwise or (), flags)})"
        if name == "AT":
            return self._anchor(argument.name, flags)
        if name == "FAILURE":
            return _NEVER
        raise NotImplementedError(f"this Python's regexes have an unknown part, {name}")

    def _accepted_by(self, one_character: re.Pattern[str]) -> str:
        ranges = []
        for accepted, run in groupby(self._alphabet, lambda sign: bool(one_character.fullmatch(sign))):
            if accepted:
                signs = list(run)
                ranges.append(rf"\U{ord(signs[0]):08x}-\U{ord(signs[-1]):08x}")
        if not ranges:
            return _NEVER
        return f"[{''.join(ranges)}]"

    def _anchor(self, name: str, flags: int) -> str:
        if name in ("AT_BOUNDARY", "AT_NON_BOUNDARY"):
            word = self._accepted_by(re.compile(r"\w", flags & re.ASCII))
            boundary = f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
            if name == "AT_BOUNDARY":
                return boundary
            if re.fullmatch(r"\B", ""):  # since Python 3.14
                return f"(?!{boundary})"
            return rf"(?!{boundary}|\A\Z)"
        if flags & re.MULTILINE:
            return f"(?m:{_ENDS[name]})"
        return _ENDS[name]


def _backreference(number: int, flags: int) -> str:
    if flags & re.IGNORECASE:
        return rf"(?i:\g<{number}>)"
    return rf"\g<{number}>"
