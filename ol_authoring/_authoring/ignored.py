"""Warns of policies that would otherwise be ignored in silence, which only the finished DAG shows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ol_authoring._authoring import carried, defaults, marks
from ol_authoring._authoring.given import warn_if_about_dag_events
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._compat import objects
from ol_authoring._core.controls import NAMES
from ol_authoring._core.errors import closest
from ol_authoring._core.places import Place, warn_at

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task


def warn_about(dag: DAG) -> None:
    place = defaults.file_of(dag)
    warn_about_keys(dag.default_args, f"the default_args of {dag.dag_id!r}", place)
    for group in objects.groups_of(dag):
        inherited = getattr(group.parent_group, "default_args", None) or ()
        own_keys = [key for key in group.default_args or () if key not in inherited]
        warn_about_keys(own_keys, f"the default_args of the group {group.group_id!r}", place)
    # The policy on the function of an `@asset` is its DAG's too.
    of_dag = [layer.policy for layer in marks.of(dag).decorators]
    seen = set()
    for task in dag.task_dict.values():
        function = objects.callable_of(task)
        if id(function) not in seen:
            seen.add(id(function))
            for layer in carried.layers_of(function, "task"):
                if layer.policy not in of_dag:
                    warn_if_about_dag_events(layer)
        if mistake := _misplaced_keyword(task, function):
            warn_at(place, f"{dag.dag_id}.{task.task_id} has {KEYWORD!r} {mistake}")


def warn_about_keys(keys: Iterable[object] | None, holder: str, place: Place) -> None:
    for key in keys or ():
        if key != KEYWORD and _is_meant_for_us(str(key)):
            warn_at(
                place,
                f"{key!r} in {holder} sets no lineage policy. "
                f"Write {KEYWORD!r} there, with a dict of controls.",
            )


def _is_meant_for_us(key: str) -> bool:
    if key in NAMES:
        return True
    if "lineage" not in key and "polic" not in key:
        return False
    return closest(key, (KEYWORD, "emission_policy"), cutoff=0.85) is not None


def _misplaced_keyword(task: Task, function: object) -> str | None:
    if getattr(task, KEYWORD, None) is not None and not marks.of(task).keyword:
        return "as an attribute, which has no effect. Pass it as a keyword, or decorate the class."
    if not function:
        return None
    arguments = getattr(task, "op_kwargs", None)
    if isinstance(arguments, dict) and KEYWORD in arguments:
        return f"as its function's argument, which has no effect. Use .override({KEYWORD}=...)."
    return None
