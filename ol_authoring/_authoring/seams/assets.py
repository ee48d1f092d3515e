"""`@asset` and `@asset.multi`, which build a DAG with one task and keep no way to it."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

from ol_authoring._authoring import carried, marks
from ol_authoring._compat import objects
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG

_made: ContextVar[list[DAG] | None] = ContextVar("ol_authoring.asset_dags", default=None)


class Definition(Protocol):
    """What the two decorators return."""

    @property
    def _function(self) -> object: ...


def seams(release: Release) -> list[Seam]:
    module = release.asset_decorators
    if module is None:
        return []
    return [
        Seam(module, "_DAGFactory.create_dag", _note_dag),
        *(Seam(module, f"{name}.__attrs_post_init__", _keep_dag) for name in objects.ASSET_DEFINITIONS),
    ]


def _note_dag(original: Function) -> Function:
    def create_dag(*args: object, **kwargs: object) -> DAG:
        dag: DAG = original(*args, **kwargs)
        if (made := _made.get()) is not None:
            made.append(dag)
        return dag

    return create_dag


def _keep_dag(original: Function) -> Function:
    def __attrs_post_init__(self: Definition) -> None:
        made: list[DAG] = []
        token = _made.set(made)
        try:
            original(self)
        finally:
            _made.reset(token)
        for dag in made[:1]:
            vars(self)[objects.DAG_OF_ASSET] = dag
            marks.put(dag, marks.of(dag)._replace(decorators=carried.layers_behind(self._function, "DAG")))

    return __attrs_post_init__
