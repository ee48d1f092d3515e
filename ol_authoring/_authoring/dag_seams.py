"""The seams at which a DAG or a task group is built: by hand, by `@asset` or by dag-factory."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol

from ol_authoring._authoring import blocks, layering, marks, mistakes
from ol_authoring._authoring.marks import KEYWORD, Marks
from ol_authoring._authoring.task_seams import is_serialization_probe
from ol_authoring._compat import objects
from ol_authoring._compat.objects import DAG, TaskGroup
from ol_authoring._compat.patching import Function, Seam, around
from ol_authoring._compat.versions import Release
from ol_authoring._core.errors import author_place

if TYPE_CHECKING:
    from airflow.sdk.definitions.decorators.task_group import _TaskGroupFactory


def seams(release: Release) -> list[Seam]:
    at = release.modules
    if release.attrs_containers:
        found = [
            Seam(at.dag, "DAG.__attrs_post_init__", around(_mark_new_dag)),
            Seam(at.group, "TaskGroup.__attrs_post_init__", around(_mark_new_group)),
        ]
    else:
        found = [
            Seam(at.group, "TaskGroup.create_root", around(_mark_dag_of_new_root)),
            Seam(at.group, "TaskGroup.__init__", around(_mark_new_group)),
        ]
    if release.rebuilds_dags:
        found.append(Seam("airflow.models.dag", "DAG.from_sdk_dag", around(_keep_marks_of_rebuilt_dag)))
    if module := release.asset_decorators:  # `@asset` builds a DAG with one task, and keeps no way to it
        found.append(Seam(module, "_DAGFactory.create_dag", around(_note_dag)))
        found += (
            Seam(module, f"{name}.__attrs_post_init__", around(_keep_dag))
            for name in objects.ASSET_DEFINITIONS
        )
    return [
        *found,
        Seam("dagfactory.dagbuilder", "DagBuilder.get_dag_params", around(_move_keyword), optional=True),
        Seam(at.group, "TaskGroup.__enter__", around(_note_entered_group)),
        Seam(at.group, "TaskGroup.__exit__", around(_note_left_group)),
        Seam(at.group_decorator, "_TaskGroupFactory.override", around(_keep_default_in_override)),
    ]


def _mark_new_dag(original: Function, self: DAG) -> None:
    original(self)
    _mark_dag(self)


def _mark_dag_of_new_root(original: Function, cls: type[TaskGroup], dag: DAG) -> object:
    """This ends `DAG.__init__`, which cannot be wrapped itself: it reads `fileloc` off the stack."""
    _mark_dag(dag)
    return original(cls, dag)


def _mark_dag(dag: DAG) -> None:
    own = marks.NONE
    if layering.has_keyword(dag):
        own = Marks(defaults=layering.replace_with_layer(dag.default_args, "DAG", author_place()))
    if blocks.any_open() and not is_serialization_probe(dag.dag_id):
        own = own._replace(blocks=blocks.cover_new_object(is_dag=True))
    marks.put(dag, own)


def _keep_marks_of_rebuilt_dag(original: Function, cls: type[DAG], dag: DAG) -> DAG:
    rebuilt: DAG = original(cls, dag)
    for name in (marks.ATTRIBUTE, marks.GROUPS_ATTRIBUTE):
        if name in vars(dag):
            vars(rebuilt)[name] = vars(dag)[name]
    return rebuilt


def _mark_new_group(original: Function, self: TaskGroup, /, *args: object, **kwargs: object) -> None:
    original(self, *args, **kwargs)
    if self.parent_group is None:  # a DAG's root
        return
    own = Marks(blocks=blocks.cover_new_object())
    if layering.has_keyword(self) and not layering.inherits_default(self):
        own = own._replace(defaults=layering.replace_with_layer(self.default_args, "group", author_place()))
    if own != marks.NONE:
        marks.put_on_group(self, own)


def _note_entered_group(original: Function, self: TaskGroup) -> object:
    """A group that is entered inside a block is nearer to its tasks than that block."""
    result = original(self)
    blocks.enter_group(self.group_id)
    return result


def _note_left_group(original: Function, self: TaskGroup, *args: object) -> object:
    blocks.leave_group(self.group_id)
    return original(self, *args)


def _keep_default_in_override(original: Function, self: _TaskGroupFactory, /, **kwargs: object) -> object:
    layering.keep_default_in_override(kwargs, self.tg_kwargs)
    return original(self, **kwargs)


_made: ContextVar[list[DAG] | None] = ContextVar("ol_authoring.asset_dags", default=None)


class Definition(Protocol):
    """What `@asset` and `@asset.multi` return."""

    @property
    def _function(self) -> object: ...


def _note_dag(original: Function, *args: object, **kwargs: object) -> DAG:
    dag: DAG = original(*args, **kwargs)
    if (made := _made.get()) is not None:
        made.append(dag)
    return dag


def _keep_dag(original: Function, self: Definition) -> None:
    made: list[DAG] = []
    token = _made.set(made)
    try:
        original(self)
    finally:
        _made.reset(token)
    for dag in made[:1]:
        vars(self)[objects.DAG_OF_ASSET] = dag
        marks.put(dag, marks.of(dag)._replace(decorators=marks.search_layers(self._function, "DAG")))


def _move_keyword(original: Function, *args: object, **kwargs: object) -> dict[str, Any]:
    """dag-factory passes on only the keys that it knows, so the policy goes into `default_args`."""
    params: dict[str, Any] = original(*args, **kwargs)
    place = author_place()
    mistakes.warn_about_keys(params, f"the YAML of {params.get('dag_id')!r}", place)
    if params.get(KEYWORD) is None:
        return params
    default_args = params.get("default_args") or {}
    policy = layering.combined_policy(layering.policy_in(default_args), params[KEYWORD], place)
    return {**params, "default_args": {**default_args, KEYWORD: policy}}
