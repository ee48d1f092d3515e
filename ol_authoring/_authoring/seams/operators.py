"""Classic operators, mapped or not."""

from __future__ import annotations

import functools
import logging
from typing import TYPE_CHECKING

from ol_authoring._authoring import blocks, defaults, marks
from ol_authoring._authoring.given import layers_for
from ol_authoring._authoring.marks import KEYWORD, Marks
from ol_authoring._authoring.seams.probes import is_probe
from ol_authoring._compat import objects
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import Place, author_place
from ol_authoring._core.policy import Layer, Layers, Policy

if TYPE_CHECKING:
    from airflow.sdk.bases.operator import BaseOperator
    from airflow.sdk.definitions.mappedoperator import MappedOperator, OperatorPartial

log = logging.getLogger("ol_authoring")


def seams(release: Release) -> list[Seam]:
    at = release.modules
    return [
        Seam(at.operator, "BaseOperator.__init__", _mark_new_operator),
        Seam(at.operator, "BaseOperator.partial.class_method", _carry_keyword_in_partial),
        Seam(at.mapped, "MappedOperator.__attrs_post_init__", _mark_new_mapped_operator),
    ]


def _mark_new_operator(original: Function) -> Function:
    def __init__(self: BaseOperator, *args: object, **kwargs: object) -> None:
        keyword = kwargs.pop(KEYWORD, None)
        original(self, *args, **kwargs)
        default_args = kwargs.get("default_args")
        default = defaults.policy_in(default_args) if default_args else None
        if keyword is not None or default is not None or blocks.any_open():
            _mark(self, keyword, default)

    functools.update_wrapper(__init__, original)
    # The metaclass finds the outermost constructor by comparing `__wrapped__` with the bare function.
    vars(__init__)["__wrapped__"] = vars(original)["__wrapped__"]
    return __init__


def _mark(task: BaseOperator, keyword: object, default: object) -> None:
    if is_probe(task.task_id):
        return
    inherited = _inherited_default(task)
    if keyword is inherited:
        keyword = None
    if default is inherited:
        default = None
    place = author_place(building=task)
    if objects.is_unmapped(task):
        _mark_running_instance(task, keyword, place)
        return
    own = Marks(
        keyword=keyword_layers(keyword, place),
        defaults=layers_for(default, "task", place),
        blocks=blocks.cover_new_object(),
    )
    marks.put(task, own)


def _mark_running_instance(task: BaseOperator, keyword: object, place: Place) -> None:
    """A mapped task's instance is built as it runs, and lineage must not fail it."""
    try:
        layers = keyword_layers(keyword, place)
    except (PolicyError, Warning) as error:
        log.error("%s: its events are withheld: %s", task.task_id, error)
        layers = (Layer(Policy(emit=False), "task", Place("an invalid policy")),)
    marks.put(task, Marks(keyword=layers))


def _inherited_default(task: BaseOperator) -> object:
    """The policy that Airflow merges into a task's `default_args` from its group or DAG."""
    for parent in (task.task_group, task.get_dag()):
        if parent is not None and KEYWORD in parent.default_args:
            return parent.default_args[KEYWORD]
    return None


def _carry_keyword_in_partial(original: Function) -> Function:
    """The policy rides among the partial's arguments, until `.expand` makes a task of them."""

    def partial(cls: type[BaseOperator], *args: object, **kwargs: object) -> OperatorPartial:
        keyword = kwargs.pop(KEYWORD, None)
        default = defaults.policy_in(kwargs.get("default_args"))
        own = None
        if keyword is not None or default is not None:
            place = author_place()
            own = Marks(keyword=keyword_layers(keyword, place), defaults=layers_for(default, "task", place))
        result: OperatorPartial = original(cls, *args, **kwargs)
        if own is not None:
            result.kwargs[KEYWORD] = own
        return result

    return partial


def _mark_new_mapped_operator(original: Function) -> Function:
    def __attrs_post_init__(self: MappedOperator) -> None:
        carried = self.partial_kwargs.pop(KEYWORD, None)
        original(self)
        if not isinstance(carried, Marks):  # a DAG's or group's default, which Airflow 2 copies in here
            carried = marks.NONE
        marks.put(self, carried._replace(blocks=blocks.cover_new_object()))

    return __attrs_post_init__


def keyword_layers(keyword: object, place: Place) -> Layers:
    """The layers for a keyword's value, which an earlier seam may have checked already."""
    if isinstance(keyword, Marks):
        return keyword.keyword
    return layers_for(keyword, "task", place)
