"""`check`: faults in rules and DAGs."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from ol_authoring._cli import reports
from ol_authoring._cli.analysis import lint, misplaced, unmatched
from ol_authoring._cli.console import Console, counted
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._compat import installation
from ol_authoring._core.findings import Finding

_REPORTS_FOR_PEOPLE = {"text": reports.as_text, "github": reports.as_annotations}


def run(options: Namespace, console: Console) -> int:
    survey = Survey(rulebook(options), options.paths, console)
    if options.format == "json":
        findings = reports.shortened(_findings(survey), survey.portable)
        reports.as_json(findings, console.out)
        reports.as_notes(installation.untested(), console.err)
    else:
        findings = reports.shortened(_findings(survey), survey.from_here)
        _REPORTS_FOR_PEOPLE[options.format](findings, console.out)
        reports.as_notes(installation.untested(), console.out)
        console.out.line(f"Checked {survey.extent}: {_summary(findings)}.")
    return int(any(options.strict or finding.severity == "error" for finding in findings))


def _findings(survey: Survey) -> Iterator[Finding]:
    subjects = survey.subjects + survey.repeated
    yield from survey.findings
    yield from misplaced.options()
    yield from lint.findings(survey.book, subjects)
    if survey.undecided:  # it is unknown which rules match
        return
    yield from unmatched.uncovered_subclasses(survey.book, subjects)
    caveat = _caveat(survey.findings)
    for finding in unmatched.dead_rules(survey.book, subjects):
        yield finding._replace(message=finding.message + caveat)


def _caveat(findings: list[Finding]) -> str:
    """Why a rule that matches nothing may be sound."""
    codes = {finding.code for finding in findings}
    if "import-error" in codes:
        return " It may be meant for a file that failed to load."
    if "not-judged" in codes:
        return " It may be meant for a bundle that was not judged."
    return ""


def _summary(findings: list[Finding]) -> str:
    if not findings:
        return "no findings"
    errors = sum(finding.severity == "error" for finding in findings)
    return f"{counted(errors, 'error')} and {counted(len(findings) - errors, 'warning')}"
