"""What the commands start from: the rules, and every DAG and task with its decisions."""

import os
import re
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ol_authoring._answers.model import DagAnswer
from ol_authoring._cli import bundles, dag_loader, paths, startup
from ol_authoring._cli.console import Console
from ol_authoring._cli.dag_loader import PlainDag
from ol_authoring._compat import config, patching
from ol_authoring._core.errors import Finding, Place, PolicyError
from ol_authoring._core.text import counted
from ol_authoring._decisions.decision import Decisions, Origin
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution.decide import DecisionInputs
from ol_authoring._resolution.explain import BackendChoice
from ol_authoring._rules.scopes import Target

#: Airflow names a DAG file's module after a hash of its absolute path.
PATH_HASH = re.compile(r"(?<=^unusual_prefix_)[0-9a-f]{40}")
_GAPS = ("no-dags", "not-judged", "expired-rule")


class Subject(NamedTuple):
    """A task or a DAG, with its common decision."""

    target: Target
    decisions: Decisions
    dag: PlainDag
    question: DecisionInputs

    def place_of(self, origin: Origin) -> Place:
        """The provider's own functions leave no line behind, so their place is the DAG's file."""
        return origin.place if origin.rule or origin.place.line else Place(self.dag.file)


def by_dag(subjects: Iterable[Subject]) -> dict[str, list[Subject]]:
    groups: dict[str, list[Subject]] = {}
    for subject in subjects:
        groups.setdefault(subject.target.dag_id, []).append(subject)
    return groups


def rulebook(options: Namespace) -> Rulebook:
    """Start Airflow and read the rules. A mistyped path is reported before that wait."""
    for given in getattr(options, "paths", None) or ():
        paths.dag_path(given)
    rules_files = [str(paths.existing(given)) for given in options.rules or ()]
    if twice := [file for file, count in Counter(rules_files).items() if count > 1]:
        raise PolicyError(f"{twice[0]}: this is given to --rules twice. Give each file once.")
    startup.import_airflow()
    return config.stand_in(paths=rules_files) if rules_files else config.rulebook(fresh=True)


class Survey:
    def __init__(self, options: Namespace, console: Console) -> None:
        """With an empty list of paths, it loads Airflow's bundles. With None it loads no DAG."""
        self.book = self.book_as_set = book = rulebook(options)
        if fault := patching.first_fault():
            raise PolicyError(f"no policy is enforced in this installation: {fault}")
        if book.sources.disabled:  # CI often switches OpenLineage off, which would hide what the rules do
            self.book = Rulebook(replace(book.sources, disabled=""), config.provider_controls)
        to_judge, not_judged = bundles.of_airflow() if options.paths == [] else ([], [])
        to_judge += bundles.of_paths(options.paths or ())
        self.asked = BackendChoice(book.backend_rules, getattr(options, "backend", None))
        self.from_here, self._err = paths.from_here(), console.err
        top = os.path.commonpath([paths.folder_of(bundle.path) for bundle in to_judge] or [Path.cwd()])
        self.portable = paths.portable(
            Path(top), list(book.sources.files), [*sys.path, startup.dags_folder()]
        )
        loaded = dag_loader.load_dags(to_judge, console)

        self.findings = [*map(book.with_consequence, book.findings), *not_judged, *loaded.findings]
        #: Sorted by id, each DAG before its tasks.
        self.subjects: list[Subject] = []
        with startup.gc_frozen():
            self._add(loaded.dags)
        faults = filter(None, (decisions.fault for decisions in {each.decisions for each in self.subjects}))
        too_slow = {fault.place: fault for fault in sorted(faults) if fault not in self.book.broken}
        self.findings += too_slow.values()
        has_gaps = too_slow or {"import-error", "not-judged"} & {each.code for each in self.findings}
        #: Whether no DAG is known to be missing, so that a rule which matches none of these is of no use.
        self.is_whole = not has_gaps and all(bundle.path == bundle.root for bundle in to_judge)
        shown = paths.shortened(self.findings, self.from_here)
        #: What makes the decisions incomplete, or other than the admin meant.
        self.errors = [finding for finding in shown if finding.severity == "error"]
        #: Where nothing was judged, and which rules have expired.
        self.gaps = [finding for finding in shown if finding.code in _GAPS]

    @property
    def extent(self) -> str:
        dags = sum(subject.target.is_dag for subject in self.subjects)
        return f"{counted(dags, 'DAG')} and {counted(len(self.subjects) - dags, 'task')}"

    def show_errors(self) -> int:
        """Returns the exit status."""
        self._err.findings(self.errors)
        return int(bool(self.errors))

    def notes(self, subjects: Sequence[Subject]) -> list[str]:
        about_backends = self.asked.notes({subject.decisions for subject in subjects}, "--backend {}")
        return [*map(str, self.gaps), *about_backends]

    def answer_for(self, dag: Subject, *tasks: Subject) -> DagAnswer:
        of_tasks = ((str(task.target.task_id), self.asked.tighten(task.decisions)) for task in tasks)
        return DagAnswer(self.asked.tighten(dag.decisions), of_tasks)

    def _add(self, dags: Sequence[PlainDag]) -> None:
        first_files: dict[str, str] = {}
        for dag in sorted(dags, key=lambda dag: dag.dag_id):
            if dag.dag_id in first_files:
                message = (
                    f"the DAG id {dag.dag_id!r} is also found in {first_files[dag.dag_id]}, and Airflow runs "
                    "whichever it parsed last. Rename one. Until then, the DAG in this file is not judged."
                )
                self.findings.append(Finding("import-error", Place(dag.file), message))
            else:
                first_files[dag.dag_id] = dag.file
                self.subjects += (
                    Subject(each.target, self.book.decide(*each), dag, each) for each in dag.questions
                )
