"""What the commands start from: the rules, and every DAG and task with its decisions."""

from __future__ import annotations

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ol_authoring._cli import loading, paths, reports, startup
from ol_authoring._cli.analysis.subjects import Subject
from ol_authoring._cli.console import Console, counted
from ol_authoring._compat import config, installation, targets
from ol_authoring._core.controls import DAG_EVENTS, TASK_EVENTS
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.findings import Finding
from ol_authoring._core.patterns import SlowPatternError
from ol_authoring._core.places import Place
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.merge import merge
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import decide, provider_flags

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task


def rulebook(options: Namespace) -> Rulebook:
    """Start Airflow and read the rules. A mistyped path is reported before that wait."""
    for given in getattr(options, "paths", ()):
        paths.dag_path(given)
    rules_file = None
    if options.rules is not None:
        rules_file = paths.existing(options.rules)
    startup.import_airflow()
    if rules_file:
        return config.stand_in(path=str(rules_file))
    return config.rulebook(fresh=True)


class Survey:
    def __init__(self, book: Rulebook, given: Sequence[str], console: Console) -> None:
        if fault := installation.first_fault():
            raise PolicyError(f"no policy is enforced in this installation: {fault}")
        dag_paths = [paths.dag_path(path) for path in given] or [_dags_folder()]
        folders = [_folder_of(path) for path in dag_paths]
        root = Path(os.path.commonpath(folders))
        self.book = book
        self.from_here = paths.from_here()
        self.portable = paths.portable(root, book.sources.path, [*sys.path, startup.dags_folder()])

        files = sorted({file for path in dag_paths for file in loading.dag_files(path)})
        loaded = loading.load(console.progress(files), import_from=[*folders, startup.dags_folder()])
        gc.freeze()  # the DAGs stay to the end, and scanning them again took a third of a check's own time

        #: The first fault at each place that kept a decision from being made.
        self.undecided: dict[Place, Finding] = {}
        #: Sorted by id, each DAG before its tasks.
        self.subjects: list[Subject] = []
        for dag in sorted(loaded.dags, key=lambda dag: dag.dag_id):
            self.subjects += self._subjects_of(dag)
        self.findings = [*book.findings, *loaded.findings, *self.undecided.values()]
        if not self.subjects and not self.errors:
            console.err.line(self.from_here(f"No DAG was found in {', '.join(map(str, dag_paths))}."))

    @property
    def errors(self) -> list[Finding]:
        """What makes the decisions incomplete, or other than the admin meant, ready to be shown."""
        errors = [finding for finding in self.findings if finding.severity == "error"]
        return reports.shortened(errors, self.from_here)

    @property
    def extent(self) -> str:
        dags = sum(subject.target.is_dag for subject in self.subjects)
        return f"{counted(dags, 'DAG')} and {counted(len(self.subjects) - dags, 'task')}"

    def _subjects_of(self, dag: DAG) -> Iterator[Subject]:
        opted_in = provider_flags.of_dag(dag).opted_in
        yield Subject(targets.of_dag(dag, dag.dag_id), self._decide(dag), dag.fileloc, opted_in)
        for task_id, task in sorted(dag.task_dict.items()):
            target = targets.of_task(task, dag.dag_id, task_id)
            opted_in = provider_flags.of_task(task, dag).opted_in
            yield Subject(target, self._decide(dag, task), dag.fileloc, opted_in)

    def _decide(self, dag: DAG, task: Task | None = None) -> Decisions:
        try:
            if task is None:
                return decide.for_dag(self.book, dag, dag.dag_id)
            return decide.for_task(self.book, task, dag.dag_id, task.task_id)
        except SlowPatternError as error:
            finding = Finding("invalid-rule", self._place_of(error.pattern), f"events are withheld: {error}")
        except PolicyError as error:
            finding = Finding("import-error", Place(dag.fileloc), f"events are withheld: {error}")
        self.undecided.setdefault(finding.place, finding)
        events = DAG_EVENTS if task is None else TASK_EVENTS
        return merge(events, rules=(), layers=()).silenced(str(finding))

    def _place_of(self, pattern: str) -> Place:
        for rule in self.book.rules:
            if rule.regex and pattern in rule.scope.values():
                return rule.position.place
        return Place("the rules")


def _folder_of(path: Path) -> Path:
    if path.is_dir():
        return path
    return path.parent


def _dags_folder() -> Path:
    folder = startup.dags_folder()
    if not folder.exists():
        raise PolicyError(f"{folder}: Airflow's DAGs folder does not exist. Give the path of your DAGs.")
    return paths.absolute(folder)
