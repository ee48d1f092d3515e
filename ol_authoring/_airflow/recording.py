"""Writes the record into a serialized DAG, and reads it back."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ol_authoring._airflow import objects
from ol_authoring._authoring import layering, marks
from ol_authoring._core import record
from ol_authoring._core.record import Record, RecordError

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG

_EMPTY = Record((), {}, may_hide=False)
_decode = lru_cache(256)(record.decode)


def serialize_dag(original: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    # Serialization comes after every cluster policy, and changing its result leaves the live DAG alone.
    def serialize(cls: type, dag: DAG, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if objects.is_serialized(dag):
            return original(cls, dag, *args, **kwargs)
        text = record.encode(layering.record_of(dag))
        serialized = original(cls, dag, *args, **kwargs)
        if serialized.get("default_args"):
            for key in (marks.KEYWORD, record.KEY):
                serialized["default_args"]["__var"].pop(key, None)
        elif text:
            serialized["default_args"] = {"__type": "dict", "__var": {}}
        if text:
            serialized["default_args"]["__var"][record.KEY] = text
        return serialized

    return serialize


def not_in_task_info(excludes: list[str]) -> list[str]:
    return list(dict.fromkeys([*excludes, marks.ATTRIBUTE]))


def read(dag: DAG) -> Record:
    """The record of a deserialized DAG, or RecordError."""
    default_args = dag.default_args
    if not default_args:
        return _EMPTY
    if record.KEY in default_args:
        text = default_args[record.KEY]
        return _decode(text) if isinstance(text, str) else record.decode(text)
    if default_args.get(marks.KEYWORD):
        raise RecordError(
            "the DAG has a policy, but was serialized without ol-authoring. "
            "Install it where DAG files are parsed."
        )
    return _EMPTY
