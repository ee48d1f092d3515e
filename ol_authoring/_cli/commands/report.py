"""`report`: the page for all DAGs, or its CSV, from DAG files."""

from argparse import Namespace

from ol_authoring._cli.console import Console
from ol_authoring._cli.survey import Survey, by_dag
from ol_authoring._ui import views
from ol_authoring._ui.views import DagRow, Notice, Overview


def run(options: Namespace, console: Console) -> int:
    survey = Survey(options, console)
    notes = survey.notes(survey.subjects)
    console.err.notes(notes)
    rows = [
        DagRow(dag.target, dag.dag.display_name, survey.answer_for(dag, *tasks))
        for dag, *tasks in by_dag(survey.subjects).values()
    ]
    # The file is read without the command's remarks, so it repeats them.
    found = list(views.about_all_events(survey.book, with_causes=False))
    found += views.about_broken_rules([row.answer for row in rows if row.answer], with_causes=False)
    found += [Notice("error", "An error affects this report:", str(error)) for error in survey.errors]
    found += [Notice("note", "", note) for note in notes]
    overview = Overview(found, None if survey.book.unreadable else rows, survey.asked)
    text = views.as_csv(overview) if options.format == "csv" else f"{views.render_overview(overview)}\n"
    console.out.document(text)
    return survey.show_errors()
