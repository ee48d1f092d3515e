"""What the provider's own author function and `enable_lineage()` leave in `params`."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.policy import Kind, Layer, Layers, trusted

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG, Task

_FLAGS = "_openlineage_emission_policy"
_OPT_IN = "_selective_enable_ol"
_SAVED = "_lineage_provider_flags"
_WHERE = "the provider's extend_global_openlineage_emission_policy()"


class Flags(NamedTuple):
    layers: Layers = ()
    opted_in: bool = False


_NONE = Flags()


def of_task(task: Task, dag: DAG | None) -> Flags:
    saved: dict[str | None, Flags] | None = getattr(dag, _SAVED, None)
    return _read(task, "task") if saved is None else saved.get(task.task_id, _NONE)


def of_dag(dag: DAG) -> Flags:
    saved: dict[str | None, Flags] | None = getattr(dag, _SAVED, None)
    return _read(dag, "DAG") if saved is None else saved[None]


def before_conf(original: Callable[..., Any]) -> Callable[..., Any]:
    """Merging a run's conf changes Param objects in place, so the flags are saved before the first merge."""

    def process_params(dag: DAG, *args: Any, **kwargs: Any) -> Any:
        if hasattr(dag, "__dict__") and not hasattr(dag, _SAVED):
            found = ((task_id, _read(task, "task")) for task_id, task in dag.task_dict.items())
            vars(dag)[_SAVED] = {None: _read(dag, "DAG"), **{k: v for k, v in found if v is not _NONE}}
        return original(dag, *args, **kwargs)

    return process_params


def _read(obj: Task | DAG, kind: Kind) -> Flags:
    params = obj.params
    if not params or (_FLAGS not in params and _OPT_IN not in params):
        return _NONE
    flags, opt_in = (getattr(value, "value", value) for value in (params.get(_FLAGS), params.get(_OPT_IN)))
    # On a DAG the provider reads only whether its own events are sent; its tasks have their own copies.
    names = ("emit", table.DAG_EVENTS) if kind == "DAG" else table.NAMES
    given = flags.items() if isinstance(flags, dict) else ()
    pairs = tuple((n, bool(v)) for n, v in given if n in names and n not in table.LISTS and v is not None)
    return Flags(_layers(pairs, kind), opt_in is True)


@lru_cache(256)
def _layers(pairs: tuple[tuple[str, bool], ...], kind: Kind) -> Layers:
    return (Layer(trusted(dict(pairs)), kind, _WHERE),) if pairs else ()
