"""Sorts the entries of a document into valid, broken and skipped rules."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from ol_authoring._core import controls as table
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place
from ol_authoring._rules import broken, checking
from ol_authoring._rules.broken import BrokenRule
from ol_authoring._rules.checking import ProviderControls
from ol_authoring._rules.document import Document
from ol_authoring._rules.rule import Rule, RulePosition


@dataclass
class SortedRules:
    valid: list[Rule] = field(default_factory=list)
    broken: list[BrokenRule] = field(default_factory=list)
    #: One for each invalid rule, broken or skipped, and the warnings about the others.
    findings: list[Finding] = field(default_factory=list)


def rules_in(
    document: Document, holder: str, provider_controls: ProviderControls, *, is_file: bool
) -> SortedRules:
    found = SortedRules()
    lines = document.lines or [0] * len(document.entries)
    for number, (entry, line) in enumerate(zip(document.entries, lines, strict=False), 1):
        position = RulePosition(holder, number, line)
        try:
            rule = checking.rule_of(entry, position, provider_controls)
        except ValueError as error:
            fault = Finding("invalid-rule", position.place, f"rule {number} is invalid: {error}")
            found.findings.append(fault)
            may_be_cut_off = document.may_be_cut_off and number == len(document.entries)
            withholding = broken.of_entry(
                entry, position, fault, is_in_file=is_file, may_be_cut_off=may_be_cut_off
            )
            if withholding:
                found.broken.append(withholding)
            continue
        found.valid.append(rule)
        found.findings += [rule.finding("no-effect", message) for message in _warnings_about(rule)]
    found.findings += [Finding("no-effect", Place(holder, line), text) for line, text in document.warnings]
    return found


def _warnings_about(rule: Rule) -> Iterator[str]:
    yield from table.warnings_about(rule.controls)
    for text in rule.scope.values():
        if not unicodedata.is_normalized("NFC", text):
            yield (
                f"{text!a} has an accent as a character of its own, so it does not match the id "
                "that looks the same. Type the letter anew."
            )
