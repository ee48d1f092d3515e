"""Logs what is wrong with the admin's rules, once for each version of them."""

from __future__ import annotations

import logging
import warnings
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakSet

from ol_authoring._decisions.decision import Contradiction, Decisions

if TYPE_CHECKING:
    from ol_authoring._decisions.rulebook import Rulebook
    from ol_authoring._rules.rule import Rule

log = logging.getLogger("ol_authoring")

_logged_books: WeakSet[Rulebook] = WeakSet()
_logged_contradictions: WeakKeyDictionary[Rulebook, set[Contradiction]] = WeakKeyDictionary()
_books_with_checked_backends: WeakSet[Rulebook] = WeakSet()
_logged_options: set[str] = set()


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
    if not _logged_options.issuperset(book.legacy_options):
        _logged_options.update(book.legacy_options)
        _deprecate(book.legacy_options)


def unchecked_backends(book: Rulebook) -> list[Rule]:
    """The rules for backends, for the first caller only. A fork that warns of one could not remember that."""
    if book in _books_with_checked_backends:
        return []
    _books_with_checked_backends.add(book)
    return list({(rule.backend, rule.regex): rule for rule in book.backend_rules}.values())


def log_contradictions(book: Rulebook, name: str, decisions: Decisions) -> None:
    """Two rules contradict each other only on a target that both match. The first such one is named."""
    for contradiction in decisions.contradictions:
        logged = _logged_contradictions.setdefault(book, set())
        if contradiction not in logged:
            logged.add(contradiction)
            log.warning("%s: %s", name, contradiction)


def _deprecate(options: list[str]) -> None:
    message = (
        f"These options are deprecated: {', '.join(options)}. "
        "`ol-authoring migrate` prints the rules that replace them."
    )
    try:
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    except DeprecationWarning:  # `-W error` must not change a decision
        log.warning("%s", message)
