"""Rules that reach less than their writer meant, and the spelling that would work."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from ol_authoring._core.errors import closest
from ol_authoring._core.findings import Finding
from ol_authoring._core.patterns import Pattern, SlowPatternError, pattern_fault
from ol_authoring._core.rulebook import Rulebook
from ol_authoring._core.rules import OPERATOR, Rule
from ol_authoring._core.subjects import PATH_HASH, Subject, by_dag

_NOUNS = {"dag_id": "DAG", "task_id": "task of that DAG", "operator": "operator in use"}
_REGEX_MODE = '"match_mode": "regex"'
_PATTERN_SIGN = re.compile(r"[*?|\[(\\^$+]")
_GLOB = re.compile(r"(?!.*\.\*)[\w.*?-]+")
#: Comparing two names is slow, and a large rule set can hold many rules for DAGs that are not at hand.
_COMPARISONS = 5000


def dead_rules(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    live = {rule for rules in {subject.outcome.rules for subject in subjects} for rule in rules}
    dead = [rule for rule in book.rules if rule.scope and rule not in live]
    if dead:
        advisor = _Advisor(subjects)
        for rule in dead:
            yield Finding("dead-rule", rule.position.place, advisor.about(rule))


def uncovered_subclasses(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    missed: dict[Rule, list[str]] = {}
    for operator, bases in sorted({s.operator: s.bases for s in subjects if s.bases}.items()):
        own = _operator_rules(book, operator)
        for rule in dict.fromkeys(rule for base in bases for rule in _operator_rules(book, base)):
            if not all(any(other.get(control) is not None for other in own) for control in rule.controls):
                missed.setdefault(rule, []).append(operator)
    for rule, operators in missed.items():
        names = ", ".join(_spelling(operator, rule) for operator in operators)
        yield Finding(
            "uncovered-subclass",
            rule.position.place,
            f"{_quoted(rule.scope['operator'])} does not cover subclasses, and these are in use: {names}. "
            "Name each of them too.",
        )


def _operator_rules(book: Rulebook, operator: str) -> list[Rule]:
    try:
        return [rule for rule in book.index.for_task("", "", operator) if rule.tier == OPERATOR]
    except SlowPatternError:  # on a base class, whose name no event depends on
        return []


class _Advisor:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._dags = by_dag(subjects)
        classes = {subject.operator: subject.bases for subject in subjects if subject.operator}
        self._operators = sorted(classes)
        self._bases = sorted({base for bases in classes.values() for base in bases})
        self._comparisons = _COMPARISONS

    def about(self, rule: Rule) -> str:
        key, names = self._failing_part(rule)
        text = rule.scope[key]
        advice = (
            _as_pattern(text, rule, names)
            or _in_full(key, text, rule, names)
            or (self._as_base_class(text, rule) if key == "operator" else None)
            or self._near_miss(text, rule, names)
            or "Correct it, or remove it."
        )
        return f"{_quoted(text)} matches no {_NOUNS[key]}. {advice}"

    def _failing_part(self, rule: Rule) -> tuple[str, Collection[str]]:
        """The key of the scope that matches nothing, and the names that it could have matched."""
        if "operator" in rule.scope:
            return "operator", self._operators
        dags = (
            _matching(rule.scope["dag_id"], self._dags, regex=rule.regex) if "task_id" in rule.scope else []
        )
        if not dags:
            return "dag_id", self._dags
        return "task_id", dict.fromkeys(s.task_id for dag in dags for s in self._dags[dag] if s.task_id)

    def _as_base_class(self, text: str, rule: Rule) -> str | None:
        if _matching(text, self._bases, regex=rule.regex) or _with_same_end(text, self._bases):
            return "Only its subclasses are, and a rule must give the full name of the concrete class."
        return None

    def _near_miss(self, text: str, rule: Rule, names: Collection[str]) -> str | None:
        if self._comparisons <= 0:
            return None
        self._comparisons -= len(names)
        # Operators share so much of their paths that unrelated ones look alike.
        near = closest(text, names, cutoff=0.93 if "operator" in rule.scope and "." in text else 0.7)
        if near is None and "operator" in rule.scope:
            classes = {name.rpartition(".")[2]: name for name in names}
            near = classes.get(closest(text.rpartition(".")[2], classes, cutoff=0.85) or "")
        return f"Did you mean {_spelling(near, rule)}?" if near else None


def _as_pattern(text: str, rule: Rule, names: Collection[str]) -> str | None:
    """For a glob, a regex without its mode, or a regex that matches only the start of a name."""
    mode = "" if rule.regex else f" with {_REGEX_MODE}"
    rule_needed = "Only a rule can hold a pattern. " if rule.source == "legacy" else ""
    if _PATTERN_SIGN.search(text) and _GLOB.fullmatch(text):
        regex = text.replace(".", r"\.").replace("*", ".*").replace("?", ".")
        if not rule.regex or _matching(regex, names):
            return f"{rule_needed}A scope is no glob: write {_quoted(regex)}{mode}."
    if not rule.regex and _PATTERN_SIGN.search(text) and not pattern_fault(text):
        return f"{rule_needed}It is compared as plain text: add {_REGEX_MODE}."
    if rule.regex and not text.endswith(".*") and _matching(f"{text}.*", names):
        return f"A regex must match the whole name: write {_quoted(f'{text}.*')}."
    return None


def _in_full(key: str, text: str, rule: Rule, names: Collection[str]) -> str | None:
    """For a class without its module or with an old one, or a task without its group."""
    found = _with_same_end(text, names) if key != "dag_id" else []
    if not found:
        return None
    if key == "task_id":
        cause = "A task's id starts with those of its groups"
    else:
        cause = "That class is defined in another module" if "." in text else "Give the class's full name"
    return f"{cause}: write {' or '.join(_spelling(name, rule) for name in found[:3])}."


def _with_same_end(text: str, names: Iterable[str]) -> list[str]:
    end = text.rpartition(".")[2]
    return [name for name in names if name.rpartition(".")[2] == end]


def _matching(text: str, names: Collection[str], *, regex: bool = True) -> list[str]:
    if not regex:
        return [text] if text in names else []
    if pattern_fault(text):
        return []
    pattern = Pattern(text)
    start, _ = pattern.literal_ends()
    try:
        return [name for name in names if name.startswith(start) and pattern.matches(name)]
    except SlowPatternError:  # it is only a guess at what was meant
        return []


def _spelling(name: str, rule: Rule) -> str:
    """The scope value that matches a name, wherever its DAG file lies."""
    if not rule.regex and not PATH_HASH.search(name):
        return _quoted(name)
    regex = _quoted(PATH_HASH.sub(lambda _: r"\w+", re.escape(name)))
    return regex if rule.regex else f"{regex} with {_REGEX_MODE}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
