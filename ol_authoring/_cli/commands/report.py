"""`report`: the page for all DAGs, or its CSV, from DAG files."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from ol_authoring._cli import reports
from ol_authoring._cli.analysis.subjects import Subject, by_dag
from ol_authoring._cli.console import Console
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._ui import overview, page, spreadsheet
from ol_authoring._ui.notices import Notice
from ol_authoring._ui.overview import DecidedDag, Overview


def run(options: Namespace, console: Console) -> int:
    survey = Survey(rulebook(options), options.paths, console, options.backend)
    reports.as_text(survey.errors, console.err)
    about_backends = survey.notes_on_backends(survey.subjects)
    reports.as_notes([*survey.gaps, *about_backends], console.err)
    found = _overview(survey, about_backends)
    if options.format == "csv":
        console.out.document(spreadsheet.as_csv(found))
    else:
        console.out.document(f"{page.render_overview(found)}\n")
    return int(bool(survey.errors))


def _overview(survey: Survey, notes: Sequence[str]) -> Overview:
    """The file is read without the command's remarks, so it repeats them."""
    has_answer = not survey.book.unreadable
    title = (
        "An error affects this report:" if has_answer else "The rules are unreadable, so no event is sent."
    )
    notices = [Notice("error", title, str(error)) for error in survey.errors]
    notices += [Notice("note", "", str(note)) for note in (*survey.gaps, *notes)]
    dags = [_decided(*subjects) for subjects in by_dag(survey.subjects).values() if has_answer]
    rows = overview.rows_of(dags, tighten=lambda decisions: decisions)  # the survey has done that
    return Overview(rows, notices, survey.asked.name, has_answer=has_answer)


def _decided(dag: Subject, *tasks: Subject) -> DecidedDag:
    return DecidedDag(dag.target, dag.decisions, tuple(Counter(task.decisions for task in tasks).items()))
