"""Finds the rules that match a task or a DAG without looking at the others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ol_authoring._core.patterns import PatternIndex
from ol_authoring._core.rules import DAG, GLOBAL, OPERATOR, Rule

_CACHE_SIZE = 1024

#: Rules, the strongest first: by tier, and in a tier the later before the earlier.
Matched = tuple[Rule, ...]


class _DagRules(NamedTuple):
    rules: Matched
    #: For each DAG scope that matched, its task rules by task id.
    tasks: list[PatternIndex[list[Rule]]]


class RuleIndex:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._order = {rule: -number for number, rule in enumerate(rules)}
        self._operators: PatternIndex[list[Rule]] = PatternIndex()
        self._dags: PatternIndex[list[Rule]] = PatternIndex()
        self._tasks: PatternIndex[PatternIndex[list[Rule]]] = PatternIndex()
        self.everywhere: Matched = tuple(rule for rule in reversed(rules) if not rule.scope)
        for rule in rules:
            self._add(rule)
        self._of_dag = lru_cache(_CACHE_SIZE)(self._find_dag)
        self._of_operator = lru_cache(_CACHE_SIZE)(self._find_operator)

    def for_dag(self, dag_id: str) -> Matched:
        return self._of_dag(dag_id).rules + self.everywhere

    def for_task(self, dag_id: str, task_id: str, operator: str) -> Matched:
        rules, tasks = self._of_dag(dag_id)
        if tasks and (own := [found for index in tasks for found in index.find(task_id)]):
            rules = self._ranked(own) + rules
        return rules + self._of_operator(operator)

    def _add(self, rule: Rule) -> None:
        scope, regex, tier = rule.scope, rule.regex, rule.tier
        if tier == OPERATOR:
            self._operators.setdefault(scope["operator"], [], regex=regex).append(rule)
        elif tier == DAG:
            self._dags.setdefault(scope["dag_id"], [], regex=regex).append(rule)
        elif tier != GLOBAL:
            tasks = self._tasks.setdefault(scope["dag_id"], PatternIndex(), regex=regex)
            tasks.setdefault(scope["task_id"], [], regex=regex).append(rule)

    def _find_dag(self, dag_id: str) -> _DagRules:
        return _DagRules(self._ranked(self._dags.find(dag_id)), self._tasks.find(dag_id))

    def _find_operator(self, operator: str) -> Matched:
        return self._ranked(self._operators.find(operator)) + self.everywhere

    def _ranked(self, found: Iterable[list[Rule]]) -> Matched:
        return tuple(sorted((rule for rules in found for rule in rules), key=self._order.__getitem__))
