"""What the log and Airflow's metrics say about the rules, and about each event."""

from __future__ import annotations

import importlib
import logging
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from ol_authoring._answers import words
from ol_authoring._compat import patching
from ol_authoring._compat.patching import MissingSeamError
from ol_authoring._core.errors import Finding, PolicyError
from ol_authoring._core.patterns import SlowPatternError
from ol_authoring._core.record import RecordError
from ol_authoring._core.values import spell
from ol_authoring._decisions.decision import LACKS_BASES, Decision, Decisions

if TYPE_CHECKING:
    from ol_authoring._decisions.rulebook import Rulebook
    from ol_authoring._rules.rule import Rule

log = logging.getLogger("ol_authoring")

_REASONS: Mapping[type, str] = {
    MissingSeamError: "missing_seam",
    SlowPatternError: "slow_regex",
    RecordError: "unreadable_record",
    PolicyError: "unknown_policy",
}


def log_decisions(book: Rulebook, name: str, decisions: Decisions) -> None:
    log_findings(book)
    if book.unreadable:
        log.error("%s: no event is sent, as the rules are unreadable: %s", name, book.unreadable)
        _count("unreadable_rules")
        return
    if decisions.fault:
        _log_broken(name, decisions.fault, "invalid_rule" if decisions.fault in book.broken else "slow_regex")
        return
    if decisions.changed:
        patching.warn_if_untested()
    for override in decisions.blocked:
        log.warning("%s: %s", name, str(override))
    _log_values(name, decisions.changed)
    for sentence in words.about_hooks([decisions]):
        log.info("%s: %s", name, sentence)
    if decisions.changed and decisions.lacks_bases:
        log.info("%s: %s", name, LACKS_BASES)


def log_backend_decisions(name: str, common: Decisions, decisions: Decisions) -> None:
    """What the rules for one backend change."""
    if decisions.fault:
        _log_broken(name, decisions.fault, "invalid_rule")
        return
    changed = decisions.changed.items()
    _log_values(name, {control: new for control, new in changed if new.value != common[control].value})


def _log_broken(name: str, fault: Finding, reason: str) -> None:
    log.error("%s: no event is sent, as a rule that may protect it is broken: %s", name, fault)
    _count(reason)


def _log_values(name: str, decisions: Mapping[str, Decision]) -> None:
    if decisions and log.isEnabledFor(logging.INFO):
        parts = [f"{control}={spell(each.value)} ({each.where})" for control, each in decisions.items()]
        log.info("%s: %s", name, ", ".join(parts))


def warn(name: str, message: str) -> None:
    log.warning("%s: %s", name, message)


def log_withheld(name: str, error: Exception) -> None:
    """Count an event that a fault withholds, and log the fault. Only an unforeseen one needs a traceback."""
    _count(next((_REASONS[kind] for kind in type(error).__mro__ if kind in _REASONS), "internal_error"))
    if isinstance(error, PolicyError):
        log.error("%s: the event is withheld: %s", name, error)
    else:
        cause = f"ol-authoring failed with {error!r}. Please report this."
        log.error("%s: the event is withheld: %s", name, cause, exc_info=error)


_logged_books: WeakSet[Rulebook] = WeakSet()
_books_with_checked_backends: WeakSet[Rulebook] = WeakSet()


def log_findings(book: Rulebook) -> None:
    if book in _logged_books:
        return
    _logged_books.add(book)
    for finding in book.findings:
        if finding.code == "expired-rule":  # as its writer meant it to
            log.info("%s", finding)
        elif finding.code != "unreadable-policy":  # that is an ERROR for each event
            log.warning("%s", book.with_consequence(finding))
    if book.lenient and not book.unreadable:
        log.warning(
            "[openlineage] emission_policy is not strict JSON. It is understood here, "
            "but an Airflow without ol-authoring would ignore all of it."
        )


def unchecked_backends(book: Rulebook) -> list[Rule]:
    """The rules for backends, for the first caller only. A fork that warns of one could not remember that."""
    if book in _books_with_checked_backends:
        return []
    _books_with_checked_backends.add(book)
    return list({(rule.backend, rule.regex): rule for rule in book.backend_rules}.values())


#: From 3.2 on, the task SDK and the core each have a `Stats`. It drops all until a component sets it up.
_STATS_MODULES = (
    "airflow.sdk._shared.observability.metrics.stats",
    "airflow._shared.observability.metrics.stats",
)


def _count(reason: str) -> None:
    """Count a withheld event. This never raises."""
    name = f"ol_authoring.withheld.{reason}"  # plain StatsD has no tags
    try:
        _stats().incr(name)
    except Exception as error:
        log.warning("The metric %s is not sent: %r. Check Airflow's [metrics] options.", name, error)


def _stats() -> Any:
    from airflow.providers.common.compat.sdk import Stats

    loaded = [sys.modules[name] for name in _STATS_MODULES if name in sys.modules]
    for module in loaded:
        factory = getattr(module, "_factory", None) or getattr(module.Stats, "factory", None)
        if factory not in (None, module.NoStatsLogger):  # it has been set up
            return module.Stats
    if loaded:
        # As in the API server of 3.2. Importing this module sets up the SDK's `Stats` from the configuration.
        importlib.import_module("airflow.sdk.serde")
    return Stats
