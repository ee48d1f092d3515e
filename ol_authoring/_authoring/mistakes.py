"""Warns of policies that would otherwise be ignored in silence."""

import functools
from collections.abc import Iterable, Mapping

from ol_authoring._authoring import layering, marks
from ol_authoring._authoring.layering import warn_if_about_dag_events
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._compat import objects
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._core.controls import NAMES
from ol_authoring._core.errors import Place, author_place, closest, warn_at

_AS_ATTRIBUTE = "as an attribute, which has no effect. Use extend_global_openlineage_emission_policy()."


def warn_about_dag(dag: DAG) -> None:
    place = layering.file_of(dag)
    if getattr(dag, KEYWORD, None) is not None:
        warn_at(place, f"{dag.dag_id} has {KEYWORD!r} {_AS_ATTRIBUTE}")
    warn_about_keys(dag.default_args, f"the default_args of {dag.dag_id!r}", place)
    for group in objects.groups_of(dag):
        inherited = getattr(group.parent_group, "default_args", None) or ()
        own_keys = [key for key in group.default_args or () if key not in inherited]
        warn_about_keys(own_keys, f"the default_args of the group {group.group_id!r}", place)
    _warn_about_functions(dag)
    for cls in {objects.class_of(task) for task in dag.task_dict.values()}:
        _warn_about_execute(cls)


def _warn_about_functions(dag: DAG) -> None:
    # The policy on the function of an `@asset` is its DAG's too.
    of_dag = [layer.policy for layer in marks.of(dag).decorators]
    seen = set()
    for task in dag.task_dict.values():
        function = objects.callable_of(task)
        if id(function) not in seen:
            seen.add(id(function))
            for layer in marks.function_layers(function, "task"):
                if layer.policy not in of_dag:
                    warn_if_about_dag_events(layer)


def warn_about_task(task: Task) -> None:
    dag = task.get_dag()
    if dag is not None and (mistake := _misplaced_keyword(task)):
        warn_at(layering.file_of(dag), f"{dag.dag_id}.{task.task_id} has {KEYWORD!r} {mistake}")


def _warn_about_execute(cls: type) -> None:
    for base in cls.__mro__:
        for layer in marks.function_layers(vars(base).get("execute"), "task"):
            warn_at(
                layer.place, f"a policy on `execute` covers no task. Put it on the class {base.__name__}."
            )


def misspelt_in(arguments: Mapping[str, object]) -> list[str]:
    """The near misses of our keyword among a task's arguments and the keys of its `default_args`."""
    default_args = arguments.get("default_args")
    keys = (*arguments, *default_args) if isinstance(default_args, dict) else arguments
    return list(filter(_is_near_miss, keys))


def warn_about_misspelt(keys: Iterable[str], task: Task) -> None:
    """For a task that is being made. Its DAG and groups warn of the keys that come from them."""
    parents = [parent for parent in (task.task_group, task.get_dag()) if parent is not None]
    for key in dict.fromkeys(keys):
        if not any(key in (parent.default_args or ()) for parent in parents):
            warn_about_keys([key], f"the arguments of {task.task_id!r}", author_place(building=task))


def warn_about_keys(keys: Iterable[object] | None, holder: str, place: Place) -> None:
    for key in keys or ():
        if key in NAMES or _is_near_miss(key):
            warn_at(
                place,
                f"{key!r} in {holder} sets no lineage policy. "
                f"Write {KEYWORD!r} there, with a dict of controls.",
            )


@functools.lru_cache(maxsize=1024)
def _is_near_miss(key: object) -> bool:
    if not isinstance(key, str) or key == KEYWORD or ("lineage" not in key and "polic" not in key):
        return False
    return closest(key, (KEYWORD, "emission_policy"), cutoff=0.85) is not None


def _misplaced_keyword(task: Task) -> str | None:
    if getattr(task, KEYWORD, None) is not None and not marks.of(task).keyword:
        return _AS_ATTRIBUTE
    if not objects.callable_of(task):
        return None
    arguments = getattr(task, "op_kwargs", None)
    if isinstance(arguments, dict) and KEYWORD in arguments:
        return f"as its function's argument, which has no effect. Use .override({KEYWORD}=...)."
    return None
