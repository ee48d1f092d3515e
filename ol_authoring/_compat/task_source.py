"""A running task as the DAG's code wrote it. A task runs as a copy, so the DAG still has its templates."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ol_authoring._compat import objects
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._fields.field import REDACTED

_SINGLE = (str, int, float, type(None))
_MAX_DEPTH = 10


class TaskSource(NamedTuple):
    #: Each template field, as strings, numbers, lists and dicts. An attribute that the task has set
    #: itself has a stand-in here.
    templates: dict[str, object]
    #: The other attributes that still hold the single value that the code gave them.
    unchanged: frozenset[str]
    #: The docs, the owners, and the source of the task's function.
    texts: list[str]


def source_of(dag: DAG | None, task: Task | None) -> TaskSource:
    """What cannot be told to be the code's own is left out."""
    texts = [text for name in ("doc_md", "description") if isinstance(text := getattr(dag, name, None), str)]
    texts += str(getattr(dag, "owner", "")).split(",")  # those of all its tasks
    if dag is None or task is None:
        return TaskSource({}, frozenset(), texts)
    if function := objects.callable_of(task):
        with suppress(OSError, TypeError):
            texts.append(inspect.getsource(function))  # type: ignore[arg-type]
    original = dag.task_dict.get(task.task_id, task)
    if original is task and not objects.is_serialized(task):  # it may have been rendered in place
        return TaskSource({}, frozenset(), texts)
    given = original.partial_kwargs if objects.is_mapped(original) else attributes_of(original)
    now = attributes_of(task)
    templates = {
        name: _plain(given[name])
        for name in getattr(task, "template_fields", ())
        if name in given and _is_template(given[name], now.get(name))
    }
    unchanged = [
        name for name, value in given.items() if isinstance(value, _SINGLE) and value is now.get(name, ...)
    ]
    if not objects.is_serialized(task):
        reassigned = [name for name, value in given.items() if _differs(value, now.get(name, value))]
        templates = dict.fromkeys([*reassigned, *objects.changed_in_place(task)], REDACTED) | templates
    if objects.is_mapped(original):  # what it expands over counts as made at run time
        templates |= {name: REDACTED for name in getattr(task, "template_fields", ()) if name not in given}
        unchanged += [name for name in _at_their_defaults(task) if name not in given]
    return TaskSource(templates, frozenset(unchanged), texts)


def _differs(given: object, now: object) -> bool:
    """Only for single values, as Airflow copies some of the others."""
    return isinstance(given, _SINGLE) and not (isinstance(now, _SINGLE) and given == now)


def _at_their_defaults(task: Task) -> Iterator[str]:
    """A mapped task is built as it runs, so the DAG has only the arguments that were given to it."""
    now = attributes_of(task)
    for cls in type(task).__mro__:
        if inspect.isfunction(constructor := vars(cls).get("__init__")):
            for name, parameter in inspect.signature(constructor).parameters.items():
                default, value = parameter.default, now.get(name, ...)
                if isinstance(default, _SINGLE) and isinstance(value, _SINGLE) and default == value:
                    yield name


def password_values(dag: DAG | None, task: Task | None, conf: Mapping[str, object]) -> tuple[str, ...]:
    """The values of params whose format is `password`. Every task's events carry the conf for all tasks."""
    values = [param.value for holder in (dag, task) for param in _password_params(holder).values()]
    if dag is not None and conf:
        names = {name for holder in (dag, *dag.task_dict.values()) for name in _password_params(holder)}
        values += map(conf.get, names)
    return tuple({str(value) for value in values if isinstance(value, (str, int))})


def _password_params(holder: object) -> dict[str, Any]:
    params: Any = getattr(holder, "params", None)
    if not hasattr(params, "get_param"):
        return {}
    declared = {name: params.get_param(name) for name in params}
    return {name: each for name, each in declared.items() if (each.schema or {}).get("format") == "password"}


def attributes_of(task: Task | None) -> dict[str, object]:
    return getattr(task, "__dict__", {})


def _is_template(given: object, now: object) -> bool:
    """A list or dict that the copy shares with the original can have been filled at run time."""
    if isinstance(given, (list, tuple, set, dict)):
        return given is not now
    return isinstance(given, str) or objects.is_xcom_arg(given)


def _plain(value: object, depth: int = 0) -> object:
    """Airflow renders any other object in place, so the original's may hold conf too."""
    if isinstance(value, _SINGLE):
        return value
    if objects.is_xcom_arg(value):
        return str(value)
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)) and depth < _MAX_DEPTH:
        return [_plain(item, depth + 1) for item in value]
    return REDACTED
