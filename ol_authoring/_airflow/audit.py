"""What the log says about rules and decisions."""

from __future__ import annotations

import logging
import warnings
from weakref import WeakKeyDictionary

from ol_authoring._core import controls as table
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.merge import Contradiction, Outcome, blocked_message
from ol_authoring._core.rulebook import Rulebook

log = logging.getLogger("ol_authoring")

#: The rulebooks that were announced, each with the contradictions reported for it.
_said: WeakKeyDictionary[Rulebook, set[Contradiction]] = WeakKeyDictionary()
_deprecated: set[str] = set()


def announce(book: Rulebook) -> None:
    """Report what is wrong with the rules, once for each version of them."""
    if book in _said:
        return
    _said[book] = set()
    for finding in book.findings:
        if finding.code != "unreadable-policy":
            log.warning("%s%s", finding, " The rule is skipped." if finding.code == "invalid-rule" else "")
    if book.lenient and not book.unreadable:
        log.warning(
            "[openlineage] emission_policy is not strict JSON. It is understood here, "
            "but an Airflow without ol-authoring would ignore all of it."
        )
    if not _deprecated.issuperset(book.legacy_options):
        _deprecated.update(book.legacy_options)
        _deprecate(book.legacy_options)


def decided(book: Rulebook, subject: str, outcome: Outcome) -> None:
    """Log the decision for an event."""
    announce(book)
    if book.unreadable:
        log.error("%s: no event is sent, as the policy is unreadable: %s", subject, book.unreadable)
        return
    for contradiction in outcome.contradictions:
        if contradiction not in _said[book]:
            _said[book].add(contradiction)
            log.warning("%s: %s", subject, contradiction)
    for name, decision, setting in outcome.blocked:
        log.warning("%s: %s", subject, blocked_message(name, decision, setting))
    if outcome.changed and log.isEnabledFor(logging.INFO):
        parts = (f"{name}={table.spell(d.value)} ({d.where})" for name, d in outcome.changed.items())
        log.info("%s: %s", subject, ", ".join(parts))


def withheld(subject: str, error: Exception) -> None:
    """Log a fault of ours. Only an unforeseen one needs its traceback."""
    foreseen = isinstance(error, PolicyError)
    cause = error if foreseen else f"ol-authoring failed with {error!r}. Please report this."
    log.error("%s: the event is withheld: %s", subject, cause, exc_info=None if foreseen else error)


def _deprecate(options: list[str]) -> None:
    message = (
        f"These options are deprecated: {', '.join(options)}. "
        "`ol-authoring migrate` prints the rules that replace them."
    )
    try:
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    except DeprecationWarning:  # `-W error` must not change a decision
        log.warning("%s", message)
