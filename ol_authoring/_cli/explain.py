"""`explain`: what each DAG and task emits, and why."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection, Sequence

from ol_authoring._airflow import settings
from ol_authoring._cli import reports
from ol_authoring._cli.console import Console
from ol_authoring._cli.survey import Survey, rulebook
from ol_authoring._cli.table import Table
from ol_authoring._core import snapshot
from ol_authoring._core.errors import PolicyError, brief, closest, did_you_mean
from ol_authoring._core.subjects import Subject

_FEW = 8


def run(options: Namespace, console: Console) -> int:
    survey = Survey(rulebook(options), options.paths, console)
    reports.as_text(reports.shortened(survey.errors, survey.from_here), console.err)
    subjects = _chosen(survey.subjects, options.dag, options.task)
    if options.format == "json":
        console.out.raw(snapshot.write(subjects, survey.portable) + "\n")
    else:
        Table(console.out, survey.from_here, every_control=options.task is not None).show(subjects)
    for note in settings.notes(survey.book):
        (console.err if options.format == "json" else console.out).paragraph(f"note: {note}", hang=6)
    return int(bool(survey.errors))


def _chosen(subjects: Sequence[Subject], dag_id: str | None, task_id: str | None) -> Sequence[Subject]:
    if dag_id is not None:
        _require(dag_id, sorted({s.dag_id for s in subjects}), "there is no DAG")
        subjects = [s for s in subjects if s.dag_id == dag_id]
    if task_id is not None:
        lack = "there is no task" if dag_id is None else f"the DAG {dag_id!r} has no task"
        _require(task_id, sorted({s.task_id for s in subjects if s.task_id}), lack)
        owners = {s.dag_id for s in subjects if s.task_id == task_id}
        subjects = [s for s in subjects if s.dag_id in owners and s.task_id in (None, task_id)]
    return subjects


def _require(wanted: str, known: Collection[str], lack: str) -> None:
    if wanted in known:
        return
    in_group = [name for name in known if name.endswith(f".{wanted}")]
    if near := in_group[0] if in_group else closest(wanted, known):
        hint = f"Did you mean {near!r}?"
    else:
        hint = did_you_mean(wanted, known) if 0 < len(known) <= _FEW else "Check the id and the path."
    raise PolicyError(f"{lack} {brief(wanted)}. {hint}")
