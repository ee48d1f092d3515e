"""Regexes with the meaning that `re` gives them, and a bound on their time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import ModuleType
from typing import Generic, TypeVar

from ol_authoring._core.concurrency import cached_property, delaying_forks, ignoring_warnings
from ol_authoring._core.errors import PolicyError, brief

T = TypeVar("T")

#: `re` cannot be interrupted, so it only gets matches that take at most about this many steps.
_MAX_STEPS = 2_000_000
_TIMEOUT = 0.25
#: Even a plain search takes its time on a long text.
_SECONDS_PER_CHARACTER = 0.5e-6
#: A regex that has run out of time gets little more, or a DAG's tasks would multiply the wait.
_TIMEOUT_AFTER_ONE = 0.002
#: After this many, it is tried only on names shorter than all on which it ran out.
_MAX_TIMEOUTS = 20

_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]?", re.DOTALL)
_FLAGS_OR_COMMENT = re.compile(r"\(\?[#aiLmsux-]")
#: A repeated group, or the verbose flag, under which spaces can hide one.
_MAY_NEST_REPEATS = re.compile(r"\)[*+{]|\(\?[a-z]*x")
_PREFIX = re.compile(r"\^?((?:(?:[\w/:-]|\\\.)(?![*?{]))*)")
_REVERSED_SUFFIX = re.compile(r"\$?([\w-]*)(\\?)")
#: In a replacement: a group's number or name, or else a backslash that stands for none.
_GROUP = re.compile(r"\\(?:([1-9][0-9]?)|g<(\w{1,100})>)?")

Span = tuple[int, int]


class _Timeouts:
    """The names on which one regex has run out of time, and whether the log has been told."""

    names: frozenset[str] = frozenset()
    reported: bool = False

    def seconds_for(self, name: str) -> float:
        if not self.names:
            return _TIMEOUT + len(name) * _SECONDS_PER_CHARACTER
        if name in self.names:
            return 0
        if len(self.names) >= _MAX_TIMEOUTS and len(name) >= min(map(len, self.names)):
            return 0
        return _TIMEOUT_AFTER_ONE


class SlowPatternError(PolicyError):
    """A regex gave no answer in time."""

    def __init__(self, pattern: str, name: str, timeouts: _Timeouts | None = None) -> None:
        super().__init__(pattern, name)
        self.pattern = pattern
        self._name = name
        self._timeouts = timeouts or _Timeouts()

    def __str__(self) -> str:
        return (
            f"the regex {brief(self.pattern)} cannot be matched against {brief(self._name)} in bounded time, "
            "so every event that needs such an answer is withheld. "
            "Rewrite it without a repeat or overlapping choices inside a repeat."
        )

    def claim_report(self) -> bool:
        """True for the first caller among all errors of this regex. Some are caught and never logged."""
        reported, self._timeouts.reported = self._timeouts.reported, True
        return not reported


def _compile(text: str) -> re.Pattern[str]:
    # `re` warns about some valid patterns, and `-W error` must not make them invalid.
    with ignoring_warnings():
        return re.compile(text)


@delaying_forks()
def _timed() -> ModuleType:
    from ol_authoring._core.patterns import timed  # it imports `regex`, which few processes need

    return timed


def pattern_fault(text: str) -> str | None:
    """Cause and fix if `text` is no valid regex."""
    try:
        _compile(text)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        if text.startswith("*") or "**" in text:
            return f"{error}. A regex is no glob: write '.*' for '*'."
        return f"{error}. Put a backslash before a character that is meant literally."
    return None


def replacement_fault(pattern: str, replacement: str) -> str | None:
    """Cause and fix if a replacement does not fit a valid regex."""
    for found in _GROUP.finditer(replacement):
        group, compiled = found[1] or found[2], _compile(pattern)
        if not group:
            return (
                "it is plain text, in which a backslash stands only for a group, as in \\1. Remove the other."
            )
        if group not in compiled.groupindex and group not in map(str, range(compiled.groups + 1)):
            return (
                f"it names the group {group}, which {brief(pattern)} lacks. Put parentheses around the part "
                "to keep. Before a digit, write \\g<1> for \\1."
            )
    return None


class Pattern:
    """One valid regex. It is compiled when it is first needed."""

    def __init__(self, text: str) -> None:
        self.text = text

    def matches(self, subject: str) -> bool:
        return self._groups(subject) is not None

    def replaced(self, subject: str, replacement: str) -> str | None:
        """The replacement with its groups filled in. None unless the whole subject matches."""
        groups = self._groups(subject)
        if groups is None:
            return None

        def filled(found: re.Match[str]) -> str:
            group = found[1] or found[2]
            return (subject, *groups)[self._compiled.groupindex.get(group) or int(group)] or ""

        return _GROUP.sub(filled, replacement)

    def spans(self, subject: str) -> list[Span]:
        """Where `re.finditer` finds it."""
        if len(subject) <= self._safe_length_to_search:
            return [found.span() for found in self._compiled.finditer(subject)]
        spans: list[Span] = self._in_time(_timed().spans, subject)
        return spans

    def _groups(self, subject: str) -> tuple[str | None, ...] | None:
        if len(subject) <= self._safe_length:
            found = self._compiled.fullmatch(subject)
            return found.groups() if found else None
        groups: tuple[str | None, ...] | None = self._in_time(_timed().groups, subject)
        return groups

    def literal_ends(self) -> tuple[str, str]:
        """Text with which every match starts, and text with which every match ends."""
        if _FLAGS_OR_COMMENT.search(self.text) or self._has_top_level_choice():
            return "", ""
        start = _PREFIX.match(self.text)
        end = _REVERSED_SUFFIX.match(self.text[::-1])
        assert start and end  # both match the empty string
        prefix = start[1].replace("\\", "")
        if end[2]:  # the suffix starts inside an escape such as \d
            return prefix, ""
        return prefix, end[1][::-1]

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return _compile(self.text)

    @cached_property
    def _timeouts(self) -> _Timeouts:
        return _Timeouts()

    @cached_property
    def _safe_length(self) -> float:
        return self._longest_safe(searches=False)

    @cached_property
    def _safe_length_to_search(self) -> float:
        return self._longest_safe(searches=True)

    def _longest_safe(self, *, searches: bool) -> float:
        """The longest subject on which `re` surely stays within `_MAX_STEPS`. Too low only costs speed."""
        forks = sum(map(self.text.count, "?|"))
        if forks > 12 or _MAY_NEST_REPEATS.search(self.text):
            return -1
        # A search starts anew at each place, as one more repeat would.
        repeats = sum(map(self.text.count, "*+{")) + searches
        return float((_MAX_STEPS >> forks) ** (1 / max(repeats, 1))) - 1

    def _has_top_level_choice(self) -> bool:
        if "|" not in self.text:
            return False
        depth = 0
        for character in _ESCAPE_OR_CLASS.sub("x", self.text):
            depth += (character == "(") - (character == ")")
            if character == "|" and not depth:
                return True
        return False

    def _in_time(self, find: Callable[[str, str, float], T], subject: str) -> T:
        if seconds := self._timeouts.seconds_for(subject):
            try:
                return find(self.text, subject, seconds)
            except TimeoutError:
                self._timeouts.names |= {subject}
        raise SlowPatternError(self.text, subject, self._timeouts)


@lru_cache(256)
def compiled(patterns: tuple[str, ...]) -> tuple[Pattern, ...]:
    """The same objects each time, as they remember where they ran out of time."""
    return tuple(map(Pattern, patterns))


class PatternIndex(Generic[T]):
    """Items filed under exact names or regexes. A regex is tried only if its literal end fits."""

    def __init__(self) -> None:
        self._exact: dict[str, T] = {}
        self._regexes: dict[str, T] = {}
        self._by_start: dict[int, dict[str, list[Pattern]]] = {}
        self._by_end: dict[int, dict[str, list[Pattern]]] = {}

    def setdefault(self, text: str, item: T, *, regex: bool) -> T:
        if not regex:
            return self._exact.setdefault(text, item)
        if text not in self._regexes:
            self._file(Pattern(text))
        return self._regexes.setdefault(text, item)

    def find(self, subject: str) -> list[T]:
        found = []
        if subject in self._exact:
            found.append(self._exact[subject])
        if self._regexes:
            found += [self._regexes[p.text] for p in self._candidates(subject) if p.matches(subject)]
        return found

    def _file(self, pattern: Pattern) -> None:
        """File a regex under the longer of its literal ends."""
        start, end = pattern.literal_ends()
        if len(end) > len(start):
            self._by_end.setdefault(len(end), {}).setdefault(end, []).append(pattern)
        else:
            self._by_start.setdefault(len(start), {}).setdefault(start, []).append(pattern)

    def _candidates(self, subject: str) -> Iterator[Pattern]:
        for length, patterns in self._by_start.items():
            if (start := subject[:length]) in patterns:
                yield from patterns[start]
        for length, patterns in self._by_end.items():
            if (end := subject[-length:]) in patterns:
                yield from patterns[end]
