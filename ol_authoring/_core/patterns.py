"""Users' regexes. They have the syntax of `re`, and the `regex` package matches them, as it has a timeout."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Generic, TypeVar

from ol_authoring._core.caching import cached_property
from ol_authoring._core.errors import PolicyError, brief

if TYPE_CHECKING:
    import regex

T = TypeVar("T")
Span = tuple[int, int]

_TIMEOUT = 0.25
#: Even a plain search takes its time on a long text.
_SECONDS_PER_CHARACTER = 0.5e-6
#: A regex that has run out of time gets little more, or a DAG's tasks would multiply the wait.
_TIMEOUT_AFTER_ONE = 0.002
#: After this many, it is tried only on names shorter than all on which it ran out.
_MAX_TIMEOUTS = 20

#: To `re`, `{env}` and `[[:alpha:]]` are plain characters. The group has what means the same to both.
_SPECIAL_TO_REGEX = re.compile(r"(\\N\{|\\.|\{[0-9]*,?[0-9]*\})|\{|(?<=\[):", re.DOTALL)
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]?", re.DOTALL)
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_FLAGS_OR_COMMENT = re.compile(r"\(\?[#aiLmsux-]")
_PREFIX = re.compile(r"\^?((?:(?:[\w/:-]|\\\.)(?![*?{]))*)")
_REVERSED_SUFFIX = re.compile(r"\$?([\w-]*)(\\?)")
#: In a replacement: a group's number or name, or else a backslash that stands for none.
_GROUP = re.compile(r"\\(?:([1-9][0-9]?)|g<(\w{1,100})>)?")


class SlowPatternError(PolicyError):
    """A regex, whose text is the argument, gave no answer in time."""

    def __str__(self) -> str:
        fix = "Rewrite it without a repeat or overlapping choices inside a repeat."
        return f"the regex {brief(self.args[0])} cannot be matched in bounded time. {fix}"


def pattern_fault(text: str) -> str | None:
    """Cause and fix if `text` is no valid regex. `re` is the judge of that, as it is for the provider."""
    try:
        re.compile(text)
    except Warning:  # `-W error` must not make it invalid
        return None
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


def _compile(text: str) -> regex.Pattern[str]:
    import regex  # slow, and a process without a regex never needs it

    return regex.compile(_SPECIAL_TO_REGEX.sub(lambda found: found[1] or f"\\{found[0]}", text), regex.V0)


class Pattern:
    """One valid regex. It is compiled when it is first needed, and raises SlowPatternError in time."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._timed_out_on: frozenset[str] = frozenset()

    def matches(self, subject: str) -> bool:
        return self._in_time(self._compiled.fullmatch, subject) is not None

    def may_match(self, subject: str) -> bool:
        """The same, but without an answer in time it counts as a match."""
        try:
            return self.matches(subject)
        except SlowPatternError:
            return True

    def replaced(self, subject: str, replacement: str) -> str | None:
        """The replacement with its groups filled in. None unless the whole subject matches."""
        match = self._in_time(self._compiled.fullmatch, subject)
        return None if match is None else match.expand(replacement)

    def spans(self, subject: str) -> list[Span]:
        """Where it is found in the subject."""
        matches = self._in_time(lambda text, **limit: list(self._compiled.finditer(text, **limit)), subject)
        return [match.span() for match in matches]

    def literal_ends(self) -> tuple[str, str]:
        """Text with which every match starts, and text with which every match ends."""
        top_level, groups = _ESCAPE_OR_CLASS.sub("x", self.text), 1
        while groups:
            top_level, groups = _INNERMOST_GROUP.subn("x", top_level)
        if _FLAGS_OR_COMMENT.search(self.text) or "|" in top_level:
            return "", ""
        start = _PREFIX.match(self.text)
        end = _REVERSED_SUFFIX.match(self.text[::-1])
        assert start and end  # both match the empty string
        prefix = start[1].replace("\\", "")
        if end[2]:  # the suffix starts inside an escape such as \d
            return prefix, ""
        return prefix, end[1][::-1]

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return _compile(self.text)

    def _in_time(self, find: Callable[..., T], subject: str) -> T:
        if seconds := self._seconds_for(subject):
            try:
                # The timeout counts the whole process's CPU time, so other threads must not run meanwhile.
                return find(subject, concurrent=False, timeout=seconds)
            except TimeoutError:
                self._timed_out_on |= {subject}
        raise SlowPatternError(self.text)

    def _seconds_for(self, subject: str) -> float:
        failed = self._timed_out_on
        if not failed:
            return _TIMEOUT + len(subject) * _SECONDS_PER_CHARACTER
        if subject in failed or (len(failed) >= _MAX_TIMEOUTS and len(subject) >= min(map(len, failed))):
            return 0
        return _TIMEOUT_AFTER_ONE


@lru_cache(256)
def compiled(patterns: tuple[str, ...]) -> tuple[Pattern, ...]:
    """The same objects each time, as they remember where they ran out of time."""
    return tuple(map(Pattern, patterns))


class PatternIndex(Generic[T]):
    """Items filed under exact names or regexes. A regex is tried only if its literal end fits."""

    def __init__(self) -> None:
        self._exact: dict[str, T] = {}
        self._regexes: dict[str, T] = {}
        #: By the bounds of a slice of the subject, and then by the text that must stand there.
        self._by_literal: dict[tuple[int, int | None], dict[str, list[Pattern]]] = {}

    def setdefault(self, text: str, item: T, *, regex: bool) -> T:
        if not regex:
            return self._exact.setdefault(text, item)
        if text not in self._regexes:
            pattern = Pattern(text)
            start, end = pattern.literal_ends()
            bounds, literal = ((-len(end), None), end) if len(end) > len(start) else ((0, len(start)), start)
            self._by_literal.setdefault(bounds, {}).setdefault(literal, []).append(pattern)
        return self._regexes.setdefault(text, item)

    def find(self, subject: str) -> list[T]:
        found = [self._exact[subject]] if subject in self._exact else []
        for (start, stop), filed in self._by_literal.items():
            for pattern in filed.get(subject[start:stop], ()):
                if pattern.matches(subject):
                    found.append(self._regexes[pattern.text])
        return found
