"""Everything that the admin has configured, read once and ready to decide."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

from ol_authoring._core import legacy, rules_file
from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.document import Document
from ol_authoring._core.errors import UnreadableError
from ol_authoring._core.findings import Finding
from ol_authoring._core.index import Matched, RuleIndex
from ol_authoring._core.json_text import read_json
from ol_authoring._core.merge import Outcome, merge
from ol_authoring._core.policy import Layers
from ol_authoring._core.rules import OPTION, ProviderControls, Rule, rules_in

_CACHE_SIZE = 1024


@dataclass(frozen=True)
class Sources:
    """The admin's configuration as it was typed. Equal sources give the same rulebook."""

    #: `[openlineage] emission_policy`.
    text: str = ""
    #: The path of a rules file, and its bytes if it could be read.
    path: str = ""
    content: bytes | None = None
    #: Rules that a caller gave as data, in place of the text and the file.
    entries: Sequence[object] = ()
    #: The text of each legacy option.
    legacy: Mapping[str, str] = field(default_factory=dict)
    strict: str = ""
    #: Why the provider is switched off, if it is.
    disabled: str = ""
    #: The option or file, and the cause, for each that could not be fetched.
    faults: tuple[tuple[str, str], ...] = ()


class Rulebook:
    def __init__(self, sources: Sources, provider_controls: ProviderControls = tuple) -> None:
        self.sources = sources
        #: Legacy rules, then the option's, then the file's.
        self.rules: list[Rule] = []
        self.findings = [Finding("unreadable-policy", *fault) for fault in sources.faults]
        #: Whether the option's text had to be respelt to be JSON.
        self.lenient = False
        self._provider_controls = provider_controls
        self._read()
        #: Why no event may be sent until the admin mends the policy.
        self.unreadable = next((f for f in self.findings if f.code == "unreadable-policy"), None)
        self.legacy_options = list(
            dict.fromkeys(r.position.origin for r in self.rules if r.source == "legacy")
        )
        self.selective = legacy.SELECTIVE in self.legacy_options
        self.may_hide = any(rule.controls.get("hide_silenced_tasks") for rule in self.rules)
        self.index = RuleIndex(self.rules)
        self._merged: Callable[[str, Matched, Layers, bool], Outcome] = lru_cache(_CACHE_SIZE)(self._merge)

    def for_task(
        self, dag_id: str, task_id: str, operator: str, layers: Layers = (), opted_in: bool = False
    ) -> Outcome:
        rules = self.index.for_task(dag_id, task_id, operator)
        return self._merged(TASK_EVENTS, rules, layers, opted_in and self.selective)

    def for_dag(self, dag_id: str, layers: Layers = (), opted_in: bool = False) -> Outcome:
        return self._merged(DAG_EVENTS, self.index.for_dag(dag_id), layers, opted_in and self.selective)

    def for_unowned(self) -> Outcome:
        """For an event that belongs to no task or DAG: the global rules alone."""
        return self._merged(TASK_EVENTS, self.index.everywhere, (), False)

    def _merge(self, events: str, rules: Matched, layers: Layers, opted_in: bool) -> Outcome:
        outcome = merge(events, rules, layers, opted_in)
        if self.sources.disabled:
            return outcome.silenced(self.sources.disabled)
        if self.unreadable:
            return outcome.silenced(f"the policy is unreadable: {self.unreadable}")
        return outcome

    def _read(self) -> None:
        sources = self.sources
        for option, text in sources.legacy.items():
            with self._reading(f"[openlineage] {option}"):
                self.rules += legacy.rules_for(option, text)
        with self._reading(OPTION):
            parsed = read_json(sources.text)
            self.lenient = parsed.lenient
            self._add(parsed, OPTION)
        if sources.content is not None:
            with self._reading(sources.path, is_file=True):
                self._add(rules_file.parse(sources.path, sources.content), sources.path)
        self._add(Document(sources.entries), "rules")
        with self._reading("[ol_authoring] strict"):
            invalid = next((f for f in self.findings if f.code == "invalid-rule"), None)
            if legacy.is_true(sources.strict) and invalid:
                message = f"[ol_authoring] strict is on, and {invalid.message}"
                self.findings.append(Finding("unreadable-policy", invalid.where, message))

    def _add(self, document: Document, origin: str) -> None:
        rules, findings = rules_in(document, origin, self._provider_controls)
        self.rules += rules
        self.findings += findings

    @contextmanager
    def _reading(self, origin: str, *, is_file: bool = False) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            where = f"{origin}:{error.line}" if is_file and error.line else origin
            self.findings.append(Finding("unreadable-policy", where, str(error)))
