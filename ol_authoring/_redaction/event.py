"""The redaction of one event: its steps withhold, rename, mask, and make the event fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from ol_authoring._core import receipt
from ol_authoring._core.errors import brief
from ol_authoring._core.receipt import Receipt, ReceiptError
from ol_authoring._fields import paths, shapes
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import size, tree
from ol_authoring._redaction.datasets.names import NewNames
from ol_authoring._redaction.datasets.renames import Renaming
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.guesses.conf import Code, Conf
from ol_authoring._redaction.masks import Masking
from ol_authoring._redaction.plan import NOTHING, Plan
from ol_authoring._redaction.templates import Restoring
from ol_authoring._redaction.walk import MAX_DEPTH
from ol_authoring._redaction.withholding import Withholding

T = TypeVar("T")

_NAMED_IN_A_WARNING = 20
_RUN_ID = frozenset(paths.with_copies([paths.parsed("run.facets.airflow.dagRun.run_id")]))


def redact(event: T, plan: Plan, facts: Facts) -> T:
    """An event, of the client's classes or of plain JSON, as the plan lets it leave. Its receipt stays."""
    if plan == NOTHING:
        return Withholding(plan, facts).apply(event)  # only what is nested too deep goes
    redaction = Redaction(plan, facts, receipt_in(event))
    return redaction.finish(redaction.begin(event))


def receipt_in(event: object) -> Receipt | None:
    facet = tree.get(event, "run", "facets", receipt.FACET)
    try:
        return None if facet is None else receipt.read(facet)
    except ReceiptError:  # it is then a facet like any other
        return None


class Redaction:
    """The two halves of `redact`. In Airflow, the provider and the client work on the event between them."""

    def __init__(self, plan: Plan, facts: Facts, stamp: Receipt | None = None) -> None:
        if "conf" not in plan.withheld or not facts.conf:
            facts = facts._replace(conf=None, code=Code())
        elif _is_made_of_conf(facts.run_id, facts.conf):
            plan = replace(plan, excluded=plan.excluded | _RUN_ID)
        self._plan = plan
        self._facts = facts
        self._receipt = stamp
        self._withholding = Withholding(plan, facts)
        #: What the log should say about the event. It quotes none of its content.
        self.warnings: list[str] = []

    def begin(self, event: T) -> T:
        """Outline templates and withhold fields. Airflow's masker comes next, and walks what is left."""
        plan, code = self._plan, self._facts.code
        if plan == NOTHING:
            return event
        self._withholding.learn_from(event)
        if code.templates:
            event = Restoring(code).apply(event)
        if plan.withheld or plan.excluded or plan.datasets or plan.facets:
            event = self._withholding.apply(event)
        return event

    def finish(self, event: T) -> T:
        """Withhold what was added since, run the other steps, and add the receipt."""
        return self._finished(event, self._withholding.new_names, self._receipt)

    def finish_again(self, transformed: T, finished: object) -> T:
        """The same for what a transformer has made of a finished event."""
        stamp = self._receipt and receipt_in(finished)
        return self._finished(transformed, self._withholding.new_names.settled(), stamp)

    def _finished(self, event: T, new_names: NewNames, stamp: Receipt | None) -> T:
        if self._plan != NOTHING:
            event = self._edited(event, new_names)
        event = _with_receipt(event, stamp)
        if self._plan.max_bytes:
            event = self._fitted(event, self._plan.max_bytes, stamp)
        return event

    def _edited(self, event: T, new_names: NewNames) -> T:
        """Masks come after withholding, which would not know a value again that is partly masked."""
        plan = self._plan
        self._withholding.learn_from(event)
        event = self._withholding.apply(event)
        if self._withholding.has_cut:
            self.warnings.append(
                f"a part of the event is nested over {MAX_DEPTH} deep or holds itself, and is withheld. With "
                "full task info, a function that takes the whole context as **kwargs causes this."
            )
        if plan.renames:
            event = Renaming(new_names).apply(event)
        if plan.masks or plan.patterns:
            event = self._masked(event)
        return event

    def _masked(self, event: T) -> T:
        masks = Masking(self._plan.masks, self._plan.patterns, self._facts.secrets)
        event = masks.apply(event)
        for pattern, length in sorted(masks.too_slow.items()):
            self.warnings.append(
                f"the regex {brief(pattern)} of mask_patterns took too long on a text of {length:,} "
                "characters, which is withheld whole. A regex is slow if it has a repeat or overlapping "
                "choices inside a repeat, or on long text if it starts with a repeat."
            )
        return event

    def _fitted(self, event: T, limit: int, stamp: Receipt | None) -> T:
        event, before, after, lost = size.fitted(event, limit, _without)
        if before <= limit:
            return event
        warning = f"the event has {before:,} bytes, and max_event_bytes is {limit:,}."
        if lost:
            event = _with_receipt(event, stamp and stamp._replace(trimmed=True))  # a byte shorter
            warning += f" It is sent with {after:,}, without {_listed(lost)}."
        if after > limit:
            warning += " The rest is lineage, which is sent although it is too large."
        self.warnings.append(warning)
        return event


def _with_receipt(event: T, stamp: Receipt | None) -> T:
    if stamp is None or not tree.is_object(tree.get(event, "run")):
        return event
    facets = tree.get(event, "run", "facets")
    others = facets if isinstance(facets, dict) else {}
    return tree.changed_at(event, ("run", "facets"), {**others, receipt.FACET: stamp.as_facet()})


def _is_made_of_conf(run_id: str, conf: object) -> bool:
    return not shapes.is_generated_run_id(run_id) and Conf(conf, Code()).masked(run_id) != run_id


def _without(event: T, lost: list[Path]) -> T:
    return Withholding(Plan(excluded=frozenset(lost)), Facts()).apply(event)


def _listed(lost: list[Path]) -> str:
    """The first and the last fields that went, by name. The last are those that a catalog misses most."""
    gone = set(lost)
    outermost = [path for path in lost if not any(path[:end] in gone for end in range(1, len(path)))]
    names = [".".join(path) for path in outermost]
    half = _NAMED_IN_A_WARNING // 2
    if len(names) > _NAMED_IN_A_WARNING:
        names[half:-half] = [f"{len(names) - 2 * half} more fields"]
    return ", ".join(names)
