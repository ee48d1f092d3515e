"""The redaction of one event: one walk over it, then its receipt, and last the limit on its size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ol_authoring._core import receipt
from ol_authoring._core.errors import brief
from ol_authoring._core.receipt import Receipt, ReceiptError
from ol_authoring._fields import paths, shapes
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import size, tree
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.plan import Plan
from ol_authoring._redaction.redactor import Redactor
from ol_authoring._redaction.walk import MAX_DEPTH

T = TypeVar("T")
#: Is given what the log should say about an event. That quotes none of its content.
Warn = Callable[[str], object]

_NAMED_IN_A_WARNING = 20
_RUN_ID = frozenset(paths.with_copies([paths.parsed("run.facets.airflow.dagRun.run_id")]))


def redact(
    event: T, plan: Plan, facts: Facts, stamp: Receipt | None = None, warn: Warn = lambda _: None
) -> T:
    """An event, of the client's classes or of plain JSON, as the plan lets it leave.

    It gets the receipt `stamp`, or else keeps the one that it has.
    """
    stamp = stamp or receipt_in(event)
    if facts.has_conf and "conf" in plan.withheld and not shapes.is_generated_run_id(facts.run_id):
        plan = replace(plan, excluded=plan.excluded | _RUN_ID)
    redactor = Redactor(event, plan, facts)
    sent: T = _with_receipt(redactor.redacted(), stamp)
    if redactor.has_cut:
        warn(
            f"a part of the event is nested over {MAX_DEPTH} deep or holds itself, and is withheld. With "
            "full task info, a function that takes the whole context as **kwargs causes this."
        )
    for pattern, length in sorted(redactor.masks.too_slow.items()):
        warn(
            f"the regex {brief(pattern)} of mask_patterns took too long on a text of {length:,} "
            "characters, which is withheld whole. A regex is slow if it has a repeat or overlapping "
            "choices inside a repeat, or on long text if it starts with a repeat."
        )
    return _fitted(sent, plan.max_bytes, stamp, warn) if plan.max_bytes else sent


def receipt_in(event: object) -> Receipt | None:
    facet = tree.get(event, "run", "facets", receipt.FACET)
    try:
        return None if facet is None else receipt.read(facet)
    except ReceiptError:  # it is then a facet like any other
        return None


def _fitted(event: T, limit: int, stamp: Receipt | None, warn: Warn) -> T:
    def without(event: T, lost: list[Path]) -> T:
        return redact(event, Plan(excluded=frozenset(lost)), Facts())

    event, before, after, lost = size.fitted(event, limit, without)
    if before <= limit:
        return event
    warning = f"the event has {before:,} bytes, and max_event_bytes is {limit:,}."
    if lost:
        event = _with_receipt(event, stamp and stamp._replace(trimmed=True))  # a byte shorter
        warning += f" It is sent with {after:,}, without {_listed(lost)}."
    if after > limit:
        warning += " The rest is lineage, which is sent although it is too large."
    warn(warning)
    return event


def _with_receipt(event: T, stamp: Receipt | None) -> T:
    if stamp is None or not tree.is_object(tree.get(event, "run")):
        return event
    facets = tree.get(event, "run", "facets")
    others = facets if isinstance(facets, dict) else {}
    return tree.changed_at(event, ("run", "facets"), {**others, receipt.FACET: stamp.as_facet()})


def _listed(lost: list[Path]) -> str:
    """The first and the last fields that went, by name. The last are those that a catalog misses most."""
    gone = set(lost)
    outermost = [path for path in lost if not any(path[:end] in gone for end in range(1, len(path)))]
    names = [".".join(path) for path in outermost]
    half = _NAMED_IN_A_WARNING // 2
    if len(names) > _NAMED_IN_A_WARNING:
        names[half:-half] = [f"{len(names) - 2 * half} more fields"]
    return ", ".join(names)
