"""A running task as the DAG's code wrote it. A task runs as a copy, so the DAG still has its templates."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._compat import objects
from ol_authoring._fields.field import REDACTED

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task

_SINGLE = (str, int, float, type(None))
_MAX_DEPTH = 10
_JINJA = re.compile(r"\{[{%#]")


class Written(NamedTuple):
    #: Each template field, as strings, numbers, lists and dicts.
    templates: dict[str, object]
    #: The other attributes that still hold the single value that the code gave them.
    unchanged: frozenset[str]
    #: The docs, and the source of the task's function.
    texts: list[str]


def of(dag: DAG | None, task: Task | None) -> Written:
    """What cannot be told to be the code's own is left out."""
    texts = [text for name in ("doc_md", "description") if isinstance(text := getattr(dag, name, None), str)]
    if dag is None or task is None:
        return Written({}, frozenset(), texts)
    if function := objects.callable_of(task):
        with suppress(OSError, TypeError):
            texts.append(inspect.getsource(function))  # type: ignore[arg-type]
    original = dag.task_dict.get(task.task_id, task)
    if original is task and not objects.is_serialized(task):  # it may have been rendered in place
        return Written({}, frozenset(), texts)
    now, given = attributes_of(task), _given(original, task)
    templates = {
        name: _plain(given[name])
        for name in getattr(task, "template_fields", ())
        if name in given and _is_template(given[name], now.get(name))
    }
    unchanged = [
        name for name, value in given.items() if isinstance(value, _SINGLE) and value is now.get(name, ...)
    ]
    return Written(templates, frozenset(unchanged), texts)


def passwords(dag: DAG | None, conf: Mapping[str, object]) -> tuple[str, ...]:
    """What a conf gives for params whose format is `password`. Every task's events carry all of it."""
    if dag is None:
        return ()
    declared = [getattr(holder, "params", None) or {} for holder in (dag, *dag.task_dict.values())]
    names = {name for params in declared for name in params if name in conf and _is_password(params, name)}
    return tuple(str(conf[name]) for name in names if isinstance(conf[name], (str, int)))


def _is_password(params: object, name: str) -> bool:
    param = params.get_param(name) if hasattr(params, "get_param") else None
    return bool(getattr(param, "schema", {}).get("format") == "password")


def attributes_of(task: Task | None) -> dict[str, object]:
    return getattr(task, "__dict__", {})


def _is_template(given: object, now: object) -> bool:
    """A list or dict that the copy shares with the original can have been filled at run time."""
    if isinstance(given, (list, tuple, set, dict)):
        return given is not now
    return isinstance(given, str) or objects.is_xcom_arg(given)


def _given(original: Task, instance: Task) -> dict[str, object]:
    if not objects.is_mapped(original):
        return attributes_of(original)
    given = dict(original.partial_kwargs)
    now = attributes_of(instance)
    if original._expand_input_attr == "expand_input":
        return given | _expanded(original, now)
    # TaskFlow expands the arguments of the function.
    fixed, arguments = given.get("op_kwargs"), now.get("op_kwargs")
    if isinstance(fixed, dict) and isinstance(arguments, dict):
        given["op_kwargs"] = fixed | _expanded(original, arguments)
    return given


def _expanded(mapped: objects.MappedOperator, now: dict[str, object]) -> dict[str, object]:
    """What was written for each expanded argument of the instance that has the values `now`."""
    value = getattr(getattr(mapped, mapped._expand_input_attr), "value", None)
    choices: dict[str, object] = {}
    if isinstance(value, dict):
        choices = value
    elif isinstance(value, list):
        rows = [row for row in value if isinstance(row, dict)]
        choices = {name: [row[name] for row in rows if name in row] for name in now}
    return {name: chosen for name in choices for chosen in _chosen(choices[name], now.get(name))}


def _chosen(choices: object, now: object) -> Iterator[object]:
    if objects.is_xcom_arg(choices):
        yield choices
    elif isinstance(choices, (list, tuple)) and choices:
        fitting = [choice for choice in choices if _can_give(_plain(choice), now)]
        if fitting:
            yield fitting[0] if len(fitting) == 1 else fitting


def _can_give(written: object, now: object) -> bool:
    text = str(written)
    if jinja := _JINJA.search(text):
        return not isinstance(written, str) or str(now).startswith(text[: jinja.start()].rstrip())
    return written == _plain(now)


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
