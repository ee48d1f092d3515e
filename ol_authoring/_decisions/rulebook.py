"""Everything that the admin has configured, read once and ready to decide."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import lru_cache, partial

from ol_authoring._core import receipt
from ol_authoring._core.concurrency import cached_property
from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.errors import UnreadableError
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place
from ol_authoring._core.policy import Layers
from ol_authoring._core.target import Target
from ol_authoring._decisions import unknown_bases
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.merge import merge
from ol_authoring._rules import expiry, legacy, rules_file
from ol_authoring._rules.broken import BrokenRule
from ol_authoring._rules.checking import ProviderControls
from ol_authoring._rules.document import Document
from ol_authoring._rules.index import RuleIndex
from ol_authoring._rules.json_text import read_json
from ol_authoring._rules.reading import rules_in
from ol_authoring._rules.rule import OPTION, Matched, Rule

_CACHE_SIZE = 1024


@dataclass(frozen=True)
class Sources:
    """The admin's configuration as it was typed. Equal sources give the same rulebook."""

    #: `[openlineage] emission_policy`.
    text: str = ""
    #: The path of a rules file, and its bytes if it could be read.
    path: str = ""
    content: bytes | None = None
    #: More files, each with its bytes, whose rules come after those. Only the command line has any.
    later_files: tuple[tuple[str, bytes], ...] = ()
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
    today: date = field(default_factory=expiry.today)

    @property
    def files(self) -> tuple[tuple[str, bytes], ...]:
        """Each file that could be read, in the order in which their rules stand."""
        if self.content is None:
            return self.later_files
        return (self.path, self.content), *self.later_files


class Rulebook:
    def __init__(
        self, sources: Sources, provider_controls: ProviderControls = tuple, earlier: Rulebook | None = None
    ) -> None:
        self.sources = sources
        #: The rules before a change, while a file may be half written. Both must allow a thing.
        self.earlier = earlier
        #: Legacy rules, then the option's, then the file's. Those that have expired are left out.
        self.rules: list[Rule] = []
        self.expired: list[Rule] = []
        #: The invalid rules that withhold the events of their scope, by their fault. Others are skipped.
        self.broken: dict[Finding, BrokenRule] = {}
        self.findings = [Finding("unreadable-policy", Place(name), cause) for name, cause in sources.faults]
        #: Whether the option's text had to be respelt to be JSON.
        self.lenient = False
        #: Whether each event gets a receipt.
        self.receipts = False
        self._provider_controls = provider_controls
        self._read()
        #: Why no event may be sent until the admin mends the policy.
        self.unreadable = self._first_finding("unreadable-policy")
        self.legacy_options = list(
            dict.fromkeys(rule.position.holder for rule in self.rules if rule.source == "legacy")
        )
        self.selective = legacy.SELECTIVE in self.legacy_options
        self.may_hide = any(rule.controls.get("hide_silenced_tasks") for rule in self.rules)
        self.may_hide |= bool(self.broken)
        if earlier:
            self.may_hide |= earlier.may_hide
            self.findings = []  # they are logged once the text is known to be whole
        # A reading that is only a precaution must not make a new version of every DAG.
        likeliest = [*self.rules, *(broken.readings[0] for broken in self.broken.values())]
        self.uses_subclasses = any(rule.subclasses for rule in likeliest)
        self._in_force = [*self.rules, *(rule for broken in self.broken.values() for rule in broken.readings)]
        self.index = RuleIndex(self._in_force)
        #: Those with a `backend`, broken ones too.
        self.backend_rules = tuple(rule for rule in self._in_force if rule.backend is not None)
        if earlier:
            self.backend_rules += earlier.backend_rules
        self._by_period: dict[int, Rulebook] = {}
        self._merged = lru_cache(_CACHE_SIZE)(self._merge)
        self._merged_without_bases = lru_cache(_CACHE_SIZE)(self._merge_without_bases)

    def decide(self, target: Target, layers: Layers = (), opted_in: bool = False) -> Decisions:
        """Decide every control. `opted_in` says whether `enable_lineage()` covers the target."""
        decisions = self._decide(target, layers, opted_in and self.selective)
        if self.earlier:
            return decisions.no_looser_than(self.earlier.decide(target, layers, opted_in))
        return decisions

    def decide_unowned(self, events: str = TASK_EVENTS) -> Decisions:
        """Decide by the global rules alone, for an event that belongs to no task or DAG."""
        decisions = self._merged(events, self.index.global_rules(), (), False)
        if self.earlier:
            return decisions.no_looser_than(self.earlier.decide_unowned(events))
        return decisions

    def on(self, day: date) -> Rulebook:
        """The same text, with the rules that are in force on another day."""
        period = bisect_left(self._last_days, day)
        if period == bisect_left(self._last_days, self.sources.today):
            return self
        if period not in self._by_period:
            sources, earlier = replace(self.sources, today=day), self.earlier and self.earlier.on(day)
            self._by_period[period] = Rulebook(sources, self._provider_controls, earlier)
        return self._by_period[period]

    def after(self, last_day: date) -> Rulebook:
        return self if last_day == date.max else self.on(last_day + timedelta(days=1))

    @cached_property
    def _last_days(self) -> list[date]:
        return sorted({rule.expires for rule in self.rules + self.expired if rule.expires})

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same rules in force, wherever they stand and however they are spelt."""
        meanings = [rule.meaning() for rule in self.index.ranked(self._in_force)]
        own = receipt.fingerprint_of(meanings)
        if self.earlier and self.earlier.fingerprint != own:
            return receipt.fingerprint_of([own, self.earlier.fingerprint])
        return own

    def with_consequence(self, finding: Finding) -> Finding:
        """One of `findings`, with what becomes of the events until it is mended."""
        if finding.code == "unreadable-policy":
            consequence = "no event is sent"
        elif finding.code != "invalid-rule" or self.unreadable:
            return finding
        elif finding in self.broken:
            consequence = self.broken[finding].withheld
        else:
            consequence = "the whole rule is skipped"
        return finding._replace(message=f"{finding.message} Until then {consequence}.")

    def _decide(self, target: Target, layers: Layers, opted_in: bool) -> Decisions:
        events = DAG_EVENTS if target.is_dag else TASK_EVENTS
        rules = self.index.matching(target)
        sends_nothing = self.sources.disabled or self.unreadable
        if target.bases is None and self.uses_subclasses and not sends_nothing:
            return self._merged_without_bases(rules, self._for_any_class.matching(target), layers, opted_in)
        return self._merged(events, rules, layers, opted_in)

    def _merge(self, events: str, rules: Matched, layers: Layers, opted_in: bool) -> Decisions:
        decisions = merge(events, rules, layers, opted_in)
        if self.sources.disabled:
            return decisions.silenced(self.sources.disabled)
        if self.unreadable:
            return decisions.silenced(f"the rules are unreadable: {self.unreadable}")
        if broken := next((rule for rule in decisions.rules if rule.fault), None):
            return decisions.withheld_by(broken)
        return decisions

    @cached_property
    def _for_any_class(self) -> RuleIndex:
        return RuleIndex([rule for rule in self._in_force if rule.subclasses], ignoring="operator")

    def _merge_without_bases(
        self, sure: Matched, possible: Matched, layers: Layers, opted_in: bool
    ) -> Decisions:
        decide = partial(self._merge, TASK_EVENTS, layers=layers, opted_in=opted_in)
        return unknown_bases.strictest(decide, sure, self.index.ranked({*sure, *possible}))

    def _read(self) -> None:
        sources = self.sources
        for option, text in sources.legacy.items():
            with self._reading(f"[openlineage] {option}"):
                self.rules += legacy.rules_for(option, text)
        with self._reading(OPTION):
            parsed = read_json(sources.text)
            self.lenient = parsed.lenient
            self._add(parsed, OPTION)
        for path, content in sources.files:
            with self._reading(path, is_file=True):
                self._add(rules_file.parse(path, content), path, is_file=True)
        self._add(Document(sources.entries), "rules")
        with self._reading("[ol_authoring] strict"):
            if legacy.is_true(sources.strict) and (invalid := self._first_finding("invalid-rule")):
                message = f"[ol_authoring] strict is on, and {invalid.message}"
                self.findings.append(Finding("unreadable-policy", invalid.place, message))
        try:
            self.receipts = legacy.is_true(sources.receipts)
        except UnreadableError as error:  # no reason to withhold events
            message = f"{error} Until then events get no receipt."
            self.findings.append(Finding("no-effect", Place("[ol_authoring] receipts"), message))

    def _add(self, document: Document, holder: str, *, is_file: bool = False) -> None:
        found = rules_in(document, holder, self._provider_controls, is_file=is_file)
        self.findings += found.findings
        self.broken.update({broken.fault: broken for broken in found.broken})
        for rule in found.valid:
            if rule.expires and rule.expires < self.sources.today:
                message = (
                    f"this rule expired after {rule.expires}, and no longer applies. Remove it, or renew it."
                )
                self.findings.append(rule.finding("expired-rule", message))
                self.expired.append(rule)
            else:
                self.rules.append(rule)

    @contextmanager
    def _reading(self, holder: str, *, is_file: bool = False) -> Iterator[None]:
        """Turn a fault in reading an option or a file into a finding."""
        try:
            yield
        except UnreadableError as error:
            place = Place(holder, error.line) if is_file else Place(holder)
            self.findings.append(Finding("unreadable-policy", place, str(error)))

    def _first_finding(self, code: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.code == code), None)
