"""The lists and dicts that a running task shares with its DAG, as they were before it could change them."""

from __future__ import annotations

from contextlib import suppress

#: Those whose content events send as the DAG's code.
_SHARED = ("inlets", "outlets", "executor_config")
_at_start: dict[str, str] = {}


def note_start(task: object) -> None:
    _at_start.update(dict.fromkeys(_SHARED, ""))
    with suppress(Exception):  # a user's repr must not fail the task. All then count as changed
        _at_start.update(_shown(task))


def changed_in_place(task: object) -> list[str]:
    """The names of those that differ from when the task in this process started."""
    now = _shown(task)
    changed = [name for name, before in _at_start.items() if now[name] != before]
    return [*changed, *(f"{name}_list" for name in changed)]  # from 2.21 on, the provider lists assets twice


def _shown(task: object) -> dict[str, str]:
    return {name: repr(getattr(task, name, None) or None) for name in _SHARED}
