"""Everything that the admin has configured, read once and ready to decide."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone
from functools import lru_cache

from ol_authoring._core import receipt
from ol_authoring._core.caching import cached_property
from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.errors import Finding, Place, UnreadableError
from ol_authoring._core.policy import Layers
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.merge import merge, with_possible
from ol_authoring._rules import legacy, parsing
from ol_authoring._rules.parsing import Document, read_json
from ol_authoring._rules.rule import OPTION, Matched, Rule, RuleIndex
from ol_authoring._rules.scopes import Target
from ol_authoring._rules.validation import ProviderControls, rules_in

_CACHE_SIZE = 1024


@dataclass(frozen=True)
class Sources:
    """The admin's configuration as it was typed. Equal sources give the same rulebook."""

    #: `[openlineage] emission_policy`.
    text: str = ""
    #: By path, the bytes of each rules file, or None if it cannot be read. Only `--rules` gives several.
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    #: Rules that a caller gave as data, in place of the text and the file.
    entries: Sequence[object] = ()
    #: The text of each legacy option.
    legacy: Mapping[str, str] = field(default_factory=dict)
    strict: str = ""
    receipts: str = ""
    #: Why the provider is switched off, if it is.
    disabled: str = ""
    #: The option or file, and the cause, for each that could not be fetched.
    faults: tuple[tuple[str, str], ...] = ()
    #: A new day makes other sources, and so a rule ends without a restart.
    today: date = field(default_factory=lambda: datetime.now(timezone.utc).date())


class Rulebook:
    def __init__(self, sources: Sources, provider_controls: ProviderControls = tuple) -> None:
        self.sources = sources
        self.findings = [Finding("unreadable-policy", Place(name), cause) for name, cause in sources.faults]
        #: Whether the option's text had to be respelt to be JSON.
        self.lenient = False
        #: Whether each event gets a receipt.
        self.receipts = False
        self._provider_controls = provider_controls
        read = self._read()
        self._in_force = [rule for rule in read if (rule.expires or date.max) >= sources.today]
        #: Legacy rules, then the option's, then the file's. Those that have expired are left out.
        self.rules = [rule for rule in self._in_force if not rule.fault]
        #: By its finding, what stands for each invalid rule that is not skipped.
        self.broken = {rule.fault: rule for rule in read if rule.fault}
        self.expired = [rule for rule in read if (rule.expires or date.max) < sources.today]
        for rule in self.expired:
            message = f"this rule expired after {rule.expires}, and has no effect. Remove it, or renew it."
            self.findings.append(rule.finding("expired-rule", message))
        #: Why no event may be sent until the admin mends the policy.
        self.unreadable = next((each for each in self.findings if each.code == "unreadable-policy"), None)
        self.legacy_options = list(
            dict.fromkeys(rule.position.holder for rule in self.rules if rule.source == "legacy")
        )
        self.selective = legacy.SELECTIVE in self.legacy_options
        self.may_hide = any(rule.fault or rule.controls.get("hide_silenced_tasks") for rule in self._in_force)
        self.uses_subclasses = any(rule.subclasses for rule in self._in_force)
        self.index = RuleIndex(self._in_force)
        #: Those with a `backend`, broken ones too.
        self.backend_rules = tuple(rule for rule in self._in_force if rule.backend is not None)
        by_task = [rule for rule in self._in_force if "task_id" in rule.scope]
        self._task_ids = {None if rule.regex else rule.scope["task_id"] for rule in by_task}
        self._last_days = sorted({rule.expires for rule in read if rule.expires})
        self._by_period = {bisect_left(self._last_days, sources.today): self}
        self._merged = lru_cache(_CACHE_SIZE)(self._merge)
        self._merged_without_bases = lru_cache(_CACHE_SIZE)(self._merge_without_bases)

    def decide(self, target: Target, layers: Layers = (), opted_in: bool = False) -> Decisions:
        """Decide every control. `opted_in` says whether `enable_lineage()` covers the target.

        It never fails: where the rules give no answer, the events are withheld.
        """
        events = DAG_EVENTS if target.is_dag else TASK_EVENTS
        decisions = self._merged(events, self.index.matching(target), layers, opted_in and self.selective)
        if target.bases is None and self.uses_subclasses and not (self.sources.disabled or self.unreadable):
            return self._merged_without_bases(decisions, self._for_any_class.matching(target))
        return decisions

    def decide_unowned(self, events: str = TASK_EVENTS) -> Decisions:
        """Decide by the global rules alone, for an event that belongs to no task or DAG."""
        return self._merged(events, self.index.global_rules(), (), False)

    def may_name_task(self, task_id: str) -> bool:
        """Whether a rule for any DAG has this `task_id`, or a regex there."""
        return task_id in self._task_ids or None in self._task_ids

    def on(self, day: date) -> Rulebook:
        """The same text, with the rules that are in force on another day."""
        period = bisect_left(self._last_days, day)
        if period not in self._by_period:
            self._by_period[period] = Rulebook(replace(self.sources, today=day), self._provider_controls)
        return self._by_period[period]

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same rules in force, wherever they stand and however they are spelt."""
        return receipt.fingerprint_of([rule.meaning() for rule in self.index.ranked(self._in_force)])

    def with_consequence(self, finding: Finding) -> Finding:
        """One of `findings`, with what becomes of the events until it is mended."""
        if finding.severity != "error":
            return finding
        consequence = "no event is sent"
        if not self.unreadable and finding not in self.broken:
            consequence = "the whole rule is skipped"
        elif not self.unreadable and self.broken[finding].scope:
            consequence = "no event of its scope is sent"
        return finding._replace(message=f"{finding.message} Until then {consequence}.")

    def _merge(self, events: str, rules: Matched, layers: Layers, opted_in: bool) -> Decisions:
        decisions = merge(events, rules, layers, opted_in)
        if self.sources.disabled:
            return decisions.silenced(self.sources.disabled)
        if self.unreadable:
            return decisions.silenced(f"the rules are unreadable: {self.unreadable}")
        return decisions.unless_broken()

    @cached_property
    def _for_any_class(self) -> RuleIndex:
        return RuleIndex([rule for rule in self._in_force if rule.subclasses], ignoring="operator")

    def _merge_without_bases(self, by_own_class: Decisions, possible: Matched) -> Decisions:
        """A DAG that was stored before a rule with `subclasses` was written lacks its tasks' base classes."""
        return replace(with_possible(by_own_class, possible), lacks_bases=True) if possible else by_own_class

    def _read(self) -> list[Rule]:
        """Every rule, with what stands for the invalid ones."""
        sources = self.sources
        rules: list[Rule] = []
        for option, text in sources.legacy.items():
            with self._reading(f"[openlineage] {option}"):
                rules += legacy.rules_for(option, text)
        documents = {}
        with self._reading(OPTION):
            documents[OPTION] = read_json(sources.text)
            self.lenient = documents[OPTION].lenient
        for path, content in sources.files.items():
            with self._reading(path, is_file=True):
                documents[path] = Document([]) if content is None else parsing.parse_file(path, content)
        for holder, document in [*documents.items(), ("rules", Document(sources.entries))]:
            rules += rules_in(document, holder, self._provider_controls, self.findings.append)
        with self._reading("[ol_authoring] strict"):
            invalid = next((each for each in self.findings if each.code == "invalid-rule"), None)
            if legacy.is_true(sources.strict) and invalid:
                message = f"[ol_authoring] strict is on, and {invalid.message}"
                self.findings.append(Finding("unreadable-policy", invalid.place, message))
        with self._reading("[ol_authoring] receipts", code="no-effect"):  # no reason to withhold events
            self.receipts = legacy.is_true(sources.receipts)
        return rules

    @contextmanager
    def _reading(
        self, holder: str, *, is_file: bool = False, code: str = "unreadable-policy"
    ) -> Iterator[None]:
        """Turn a fault in reading an option or a file into a finding."""
        try:
            yield
        except UnreadableError as error:
            self.findings.append(Finding(code, Place(holder, error.line if is_file else 0), str(error)))
