"""Finds the rules that match a target without looking at the others.

The rules form a tree. Each key of a rule's scope is one step down from the root, which holds the
global rules. A target matches the rules of every node that its own names lead to.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from ol_authoring._core.patterns import PatternIndex
from ol_authoring._core.target import Target
from ol_authoring._rules.rule import Matched, Rule
from ol_authoring._rules.scopes import SCOPE_KEYS

_CACHE_SIZE = 1024


class _Node:
    __slots__ = ("branches", "rules")

    def __init__(self) -> None:
        self.rules: list[Rule] = []
        #: By scope key, the nodes below this one.
        self.branches: dict[str, PatternIndex[_Node]] = {}

    def child(self, key: str, text: str, *, regex: bool) -> _Node:
        """The node below this one for a part of a scope, which is added if it is new."""
        if key not in self.branches:
            self.branches[key] = PatternIndex()
        return self.branches[key].setdefault(text, _Node(), regex=regex)


class RuleIndex:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._order = {rule: number for number, rule in enumerate(rules)}
        self._root = _Node()
        for rule in rules:
            self._add(rule)
        # The tasks of a DAG ask for the same DAG id and the same few operators, over and over.
        self._find = lru_cache(_CACHE_SIZE)(PatternIndex[_Node].find)
        self._ranked = lru_cache(_CACHE_SIZE)(self._rank)

    def matching(self, target: Target) -> Matched:
        with_rules = []
        pending = [self._root]
        while pending:
            node = pending.pop()
            if node.rules:
                with_rules.append(node)
            for key, branch in node.branches.items():
                for name in SCOPE_KEYS[key].names_of(target):
                    pending += self._find(branch, name)
        return self._ranked(frozenset(with_rules))

    def global_rules(self) -> Matched:
        return self._ranked(frozenset([self._root]))

    def _add(self, rule: Rule) -> None:
        node = self._root
        for key in SCOPE_KEYS:
            if key in rule.scope:
                node = node.child(key, rule.scope[key], regex=rule.regex)
        node.rules.append(rule)

    def _rank(self, nodes: frozenset[_Node]) -> Matched:
        rules = [rule for node in nodes for rule in node.rules]
        return tuple(sorted(rules, key=lambda rule: (rule.tier, self._order[rule]), reverse=True))
