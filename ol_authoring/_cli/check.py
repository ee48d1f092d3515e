"""`check`: faults in rules and DAGs."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from ol_authoring._airflow import misplaced, settings
from ol_authoring._cli import reports
from ol_authoring._cli.console import Console, counted
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._core import lint, reach
from ol_authoring._core.findings import Finding
from ol_authoring._core.rulebook import Rulebook

_REPORTS = {"text": reports.as_text, "json": reports.as_json, "github": reports.as_annotations}


def run(options: Namespace, console: Console) -> int:
    survey = Survey(_switched_on(rulebook(options)), options.paths, console)
    shorten = survey.portable if options.format == "json" else survey.from_here
    findings = reports.shortened(_findings(survey), shorten)
    _REPORTS[options.format](findings, console.out)
    errors = sum(finding.severity == "error" for finding in findings)
    if options.format != "json":
        found = f"{counted(errors, 'error')} and {counted(len(findings) - errors, 'warning')}"
        console.out.line(f"Checked {survey.extent}: {found if findings else 'no findings'}.")
    return int(bool(findings if options.strict else errors))


def _switched_on(book: Rulebook) -> Rulebook:
    """CI often switches OpenLineage off, which would hide what locks do in production."""
    if not book.sources.disabled:
        return book
    return Rulebook(replace(book.sources, disabled=""), settings.provider_controls)


def _findings(survey: Survey) -> Iterator[Finding]:
    yield from survey.findings
    yield from misplaced.options()
    yield from lint.findings(survey.book, survey.subjects)
    if survey.undecided:  # it is unknown which rules match
        return
    yield from reach.uncovered_subclasses(survey.book, survey.subjects)
    incomplete = any(finding.code == "import-error" for finding in survey.findings)
    doubt = " It may be meant for a file that failed to load." if incomplete else ""
    for finding in reach.dead_rules(survey.book, survey.subjects):
        yield finding._replace(message=finding.message + doubt)
