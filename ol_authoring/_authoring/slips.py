"""Warns of policies that would otherwise be ignored in silence, which only the finished DAG shows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ol_authoring._airflow import objects
from ol_authoring._authoring import functions, marks
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._core.controls import NAMES
from ol_authoring._core.errors import closest
from ol_authoring._core.places import warn_at

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG, Task


def report(dag: DAG) -> None:
    for key in dag.default_args:
        if key != KEYWORD and _is_meant_for_us(str(key)):
            warn_at(
                f"{dag.fileloc}:1",
                f"{key!r} in the default_args of {dag.dag_id!r} sets no lineage policy. "
                f"Write {KEYWORD!r} there, with a dict of controls.",
            )
    seen = set()
    for task in dag.task_dict.values():
        function = objects.callable_of(task)
        if id(function) not in seen:
            seen.add(id(function))
            for layer in functions.layers_of(function, "task"):
                marks.warn_if_about_dag_events(layer)
        if slip := _slip(task, function):
            warn_at(f"{dag.fileloc}:1", f"{dag.dag_id}.{task.task_id} has {KEYWORD!r} {slip}")


def _is_meant_for_us(key: str) -> bool:
    near = ("lineage" in key or "polic" in key) and closest(key, (KEYWORD, "emission_policy"), cutoff=0.85)
    return key in NAMES or bool(near)


def _slip(task: Task, function: object) -> str | None:
    if getattr(task, KEYWORD, None) is not None and not marks.of(task).keyword:
        return "as an attribute, which has no effect. Pass it as a keyword, or decorate the class."
    arguments = getattr(task, "op_kwargs", None) if function else None
    if isinstance(arguments, dict) and KEYWORD in arguments:
        return f"as its function's argument, which has no effect. Use .override({KEYWORD}=...)."
    return None
