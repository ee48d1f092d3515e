"""Paths into an event, such as `run.facets.airflow.task.op_kwargs`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

Path = tuple[str, ...]
ANY = "*"


def parsed(text: str) -> Path:
    return tuple(text.split("."))


_TASK = ("run.facets.airflow.task", "run.facets.unknownSourceAttribute.unknownItems.properties")
_DAG = ("run.facets.airflow.dag", "run.facets.airflowDagRun.dag")
_RUN = ("run.facets.airflow.dagRun", "run.facets.airflowDagRun.dagRun")
_INLETS = tuple(f"{task}.{name}" for task in _TASK for name in ("inlets", "inlets_list"))
_OUTLETS = tuple(f"{task}.{name}" for task in _TASK for name in ("outlets", "outlets_list"))
#: Places that hold the same attributes.
TWINS = (_TASK, _DAG, _RUN, _INLETS, _OUTLETS)

_STATEMENT = ("job.facets.sql", "run.facets.extractionError.errors.task")
_CHECKS = ("run.facets.test.tests", "*.*.dataQualityAssertions.assertions")


def _in_checks(names: str) -> tuple[str, ...]:
    return tuple(f"{check}.{name}" for check in _CHECKS for name in names.split())


#: What the provider makes of an attribute. It can hold other things too, so it only goes with the attribute.
DERIVED = {
    f"{_TASK[0]}.owner": (f"{_DAG[0]}.owner", "job.facets.ownership"),
    f"{_TASK[0]}.bash_command": ("job.facets.sourceCode",),
    f"{_TASK[0]}.python_callable": ("job.facets.sourceCode",),
    f"{_TASK[0]}.sql": (*_STATEMENT, *_in_checks("content"), f"{_TASK[0]}.check_results"),
    f"{_TASK[0]}.query": _STATEMENT,  # Athena
    f"{_TASK[0]}.statement": _STATEMENT,  # Databricks
    f"{_TASK[0]}.compiled_sql": _STATEMENT,  # Cosmos
    f"{_TASK[0]}.configuration": ("job.facets.sql", "run.facets.bigQueryJob.properties"),
    f"{_TASK[0]}.runtime_args": ("run.facets.dataFusionRun.runtimeArgs",),
    f"{_TASK[0]}.parameters": _in_checks("params.parameters"),
    f"{_TASK[0]}.partition_clause": (*_STATEMENT, *_in_checks("params.partition_clause")),
    f"{_TASK[0]}.checks": (*_STATEMENT, *_in_checks("content actual params.check_partition_clause")),
    f"{_TASK[0]}.column_mapping": (*_STATEMENT, *_in_checks("expected actual params")),
    f"{_TASK[0]}.pass_value": _in_checks("expected params.pass_value"),
    f"{_TASK[0]}.tol": _in_checks("expected params.tolerance"),
    f"{_TASK[0]}.min_threshold": _in_checks("expected params.min_threshold"),
    f"{_TASK[0]}.max_threshold": _in_checks("expected params.max_threshold"),
    f"{_TASK[0]}.metrics_thresholds": _in_checks("expected params.threshold"),
    **{
        f"{_TASK[0]}.{doc}": ("job.facets.documentation",)
        for doc in ("doc", "doc_md", "doc_json", "doc_yaml", "doc_rst")
    },
    f"{_DAG[0]}.owner": ("job.facets.ownership",),
    f"{_DAG[0]}.description": ("job.facets.documentation",),
    f"{_DAG[0]}.tags": ("job.facets.tags",),
    f"{_RUN[0]}.run_id": ("run.facets.airflow.taskInstance.log_url",),
}


def with_twins(paths: Iterable[Path]) -> set[Path]:
    """Each path, and the same attribute wherever else the provider lists it."""
    found = set(paths)
    for path in list(found):
        for places in TWINS:
            for rest in _below(path, places):
                found.update(parsed(place) + rest for place in places)
    return found


def with_copies(paths: Iterable[Path]) -> set[Path]:
    """Each path, with its twins and all else that the provider makes of the attribute."""
    found = with_twins(paths)
    for path in list(found):
        for attribute, made in DERIVED.items():
            if len(path) == len(parsed(attribute)) and starts_with(path, parsed(attribute)):
                found.update(map(parsed, made))
        for rest in _below(path, _TASK[:1]):
            found.add((*parsed(_TASK[0]), "partial_kwargs", *rest))  # of a task that is not expanded yet
    return with_twins(found)


def starts_with(path: Path, place: Path) -> bool:
    """Whether a path leads to the place, or through it."""
    return len(path) >= len(place) and all(step in (ANY, key) for step, key in zip(path, place, strict=False))


def _below(path: Path, places: Iterable[str]) -> Iterator[Path]:
    for place in map(parsed, places):
        if starts_with(path, place):
            yield path[len(place) :]


#: Paths as a tree of their steps. The key None stands where one of them ends.
_Branch = dict[str | None, "_Branch"]


class Trail:
    """What is left of some paths at one place in an event. A step costs the same for any number of paths."""

    __slots__ = ("_branches", "has_arrived")

    def __init__(self, branches: list[_Branch]) -> None:
        self._branches = branches
        #: Whether one of them ends here or above.
        self.has_arrived = any(None in branch for branch in branches)

    @staticmethod
    def of(paths: Collection[Path]) -> Trail:
        root: _Branch = {}
        for path in paths:
            branch = root
            for step in (*path, None):
                branch = branch.setdefault(step, {})
        return Trail([root]) if paths else NOWHERE

    def __bool__(self) -> bool:
        return bool(self._branches)

    def into(self, key: str) -> Trail:
        """A key that has dots in it, as a task's id may, takes as many steps of a path."""
        if self.has_arrived or not self._branches:
            return self
        left = self._branches
        for step in parsed(key):
            left = [branch[step] for branch in left if step in branch]
        if key != ANY:
            left += [branch[ANY] for branch in self._branches if ANY in branch]
        return Trail(left) if left else NOWHERE


NOWHERE = Trail([])
EVERYWHERE = Trail.of([()])
