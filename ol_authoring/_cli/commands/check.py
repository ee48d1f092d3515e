"""`check`: faults in rules and DAGs."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from ol_authoring._cli import reports
from ol_authoring._cli.analysis import lint, misplaced, unmatched
from ol_authoring._cli.console import Console, counted
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._compat import config
from ol_authoring._core.findings import Finding
from ol_authoring._decisions.rulebook import Rulebook

_REPORTS_FOR_PEOPLE = {"text": reports.as_text, "github": reports.as_annotations}


def run(options: Namespace, console: Console) -> int:
    survey = Survey(_switched_on(rulebook(options)), options.paths, console)
    if options.format == "json":
        findings = reports.shortened(_findings(survey), survey.portable)
        reports.as_json(findings, console.out)
    else:
        findings = reports.shortened(_findings(survey), survey.from_here)
        _REPORTS_FOR_PEOPLE[options.format](findings, console.out)
        console.out.line(f"Checked {survey.extent}: {_summary(findings)}.")
    return int(any(options.strict or finding.severity == "error" for finding in findings))


def _switched_on(book: Rulebook) -> Rulebook:
    """CI often switches OpenLineage off, which would hide what locks do in production."""
    if not book.sources.disabled:
        return book
    return Rulebook(replace(book.sources, disabled=""), config.provider_controls)


def _findings(survey: Survey) -> Iterator[Finding]:
    yield from survey.findings
    yield from misplaced.options()
    yield from lint.findings(survey.book, survey.subjects)
    if survey.undecided:  # it is unknown which rules match
        return
    yield from unmatched.uncovered_subclasses(survey.book, survey.subjects)
    caveat = ""
    if any(finding.code == "import-error" for finding in survey.findings):
        caveat = " It may be meant for a file that failed to load."
    for finding in unmatched.dead_rules(survey.book, survey.subjects):
        yield finding._replace(message=finding.message + caveat)


def _summary(findings: list[Finding]) -> str:
    if not findings:
        return "no findings"
    errors = sum(finding.severity == "error" for finding in findings)
    return f"{counted(errors, 'error')} and {counted(len(findings) - errors, 'warning')}"
