"""What the commands start from: the rules, and every DAG and task with its decisions."""

from __future__ import annotations

import gc
import os
import sys
import zipfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ol_authoring._airflow import decide, loading, objects, provider_flags, seams, settings, startup
from ol_authoring._cli import paths
from ol_authoring._cli.console import Console, counted
from ol_authoring._core import lint
from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.errors import PolicyError, brief
from ol_authoring._core.findings import Finding
from ol_authoring._core.merge import Outcome, merge
from ol_authoring._core.patterns import SlowPatternError
from ol_authoring._core.rulebook import Rulebook
from ol_authoring._core.subjects import Subject

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG, Task


def rulebook(options: Namespace) -> Rulebook:
    """Start Airflow and read the rules. A mistyped path is reported before that wait."""
    for given in getattr(options, "paths", ()):
        _dag_path(given)
    rules = paths.existing(options.rules) if options.rules is not None else None
    startup.import_airflow()
    return settings.stand_in(path=str(rules)) if rules else settings.rulebook(fresh=True)


class Survey:
    def __init__(self, book: Rulebook, given: Sequence[str], console: Console) -> None:
        if fault := seams.first_fault():
            raise PolicyError(f"no policy is enforced in this installation: {fault}")
        self.book = book
        self.from_here = paths.from_here()
        targets = [_dag_path(path) for path in given] or [_dags_folder()]
        folders = [target if target.is_dir() else target.parent for target in targets]
        root, import_from = Path(os.path.commonpath(folders)), [*folders, startup.dags_folder()]
        self.portable = paths.portable(root, book.sources.path, [*sys.path, startup.dags_folder()])
        files = sorted({file for target in targets for file in loading.dag_files(target)})
        loaded = loading.load(console.progress(files), import_from)
        gc.freeze()  # the DAGs stay to the end, and scanning them again took a third of a check's own time
        self.findings = book.findings + loaded.findings
        #: The first fault at each place that kept a decision from being made.
        self.undecided: dict[str, Finding] = {}
        #: Sorted by id, each DAG before its tasks.
        self.subjects = [
            s for dag in sorted(loaded.dags, key=lambda d: d.dag_id) for s in self._subjects(dag)
        ]
        self.findings += self.undecided.values()
        if not self.subjects and not self.errors:
            console.err.line(self.from_here(f"No DAG was found in {', '.join(map(str, targets))}."))

    @property
    def errors(self) -> list[Finding]:
        """What makes the decisions incomplete, or other than the admin meant."""
        return lint.in_order(finding for finding in self.findings if finding.severity == "error")

    @property
    def extent(self) -> str:
        dags = sum(subject.task_id is None for subject in self.subjects)
        return f"{counted(dags, 'DAG')} and {counted(len(self.subjects) - dags, 'task')}"

    def _subjects(self, dag: DAG) -> Iterator[Subject]:
        yield Subject(
            dag.dag_id, None, dag.fileloc, self._decide(dag), opted_in=provider_flags.of_dag(dag).opted_in
        )
        for task_id, task in sorted(dag.task_dict.items()):
            operator, bases = objects.operator_name(task), _bases(objects.class_of(task))
            opted_in = provider_flags.of_task(task, dag).opted_in
            yield Subject(
                dag.dag_id, task_id, dag.fileloc, self._decide(dag, task), operator, bases, opted_in
            )

    def _decide(self, dag: DAG, task: Task | None = None) -> Outcome:
        try:
            if task is None:
                return decide.dag(self.book, dag, dag.dag_id)
            return decide.task(self.book, task, dag.dag_id, task.task_id)
        except SlowPatternError as error:
            finding = Finding("invalid-rule", self._place_of_regex(error), f"events are withheld: {error}")
        except PolicyError as error:
            finding = Finding("import-error", dag.fileloc, f"events are withheld: {error}")
        self.undecided.setdefault(finding.where, finding)
        return merge(DAG_EVENTS if task is None else TASK_EVENTS, (), ()).silenced(str(finding))

    def _place_of_regex(self, error: SlowPatternError) -> str:
        for rule in self.book.rules:
            if rule.regex and any(f"regex {brief(text)}" in str(error) for text in rule.scope.values()):
                return rule.position.place
        return "the rules"


@lru_cache(1024)
def _bases(cls: type) -> tuple[str, ...]:
    """The operator classes between this one and BaseOperator, which no rule is meant to stand for."""
    return tuple(
        f"{base.__module__}.{base.__name__}"
        for base in cls.__mro__[1:]
        if objects.is_operator_class(base) and base.__name__ != "BaseOperator"
    )


def _dag_path(given: str) -> Path:
    path = paths.existing(given)
    if not os.access(path, os.R_OK):
        raise PolicyError(f"{given}: this cannot be read. Check its rights.")
    if not path.is_dir() and not (path.is_file() and (path.suffix == ".py" or zipfile.is_zipfile(path))):
        raise PolicyError(f"{given}: this is no DAG file or folder. For a file of rules, use --rules.")
    return path


def _dags_folder() -> Path:
    folder = startup.dags_folder()
    if not folder.exists():
        raise PolicyError(f"{folder}: Airflow's DAGs folder does not exist. Give the path of your DAGs.")
    return paths.absolute(folder)
