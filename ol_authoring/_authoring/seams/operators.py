"""Classic operators, mapped or not."""

from __future__ import annotations

import functools
import inspect
import logging
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._authoring import blocks, carried, defaults, ignored, marks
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

_HOOK = "_hook_apply_defaults"
_POLICIES = (dict, Policy, Marks, Layer, Mapping)


def seams(release: Release) -> list[Seam]:
    at = release.modules
    return [
        Seam(at.operator, "BaseOperator.__init__", _mark_new_operator),
        Seam(at.task_decorator, f"DecoratedOperator.{_HOOK}", _note_arguments_too),
        Seam(at.operator, "BaseOperator.partial.class_method", _carry_keyword_in_partial),
        Seam(at.mapped, "MappedOperator.__attrs_post_init__", _mark_new_mapped_operator),
    ]


class _Given(NamedTuple):
    """What one of an operator's constructors was given."""

    keyword: object
    default: object
    #: The policies on the function that it runs.
    decorators: Layers = ()
    #: Near misses of our keyword, among its own and those of its `default_args`.
    misspelt: Sequence[str] = ()


def _mark_new_operator(original: Function) -> Function:
    if _HOOK not in original.__code__.co_consts:
        raise AttributeError(f"it no longer calls {_HOOK}")
    setattr(sys.modules[original.__module__].BaseOperator, _HOOK, _note_arguments)

    def __init__(self: BaseOperator, /, *args: object, **kwargs: object) -> None:
        keyword = kwargs.pop(KEYWORD, None)
        original(self, *args, **kwargs)
        given = vars(self).pop(marks.NOTES_ATTRIBUTE, [])
        if keyword is not None:
            given.append(_Given(keyword, None))
        if given or blocks.any_open():
            _mark(self, given[::-1])

    functools.update_wrapper(__init__, original)
    # The metaclass finds the outermost constructor by comparing `__wrapped__` with the bare function.
    vars(__init__)["__wrapped__"] = vars(original)["__wrapped__"]
    return __init__


def _note_arguments(task: BaseOperator, /, **kwargs: object) -> tuple[tuple[()], dict[str, object]]:
    """Airflow calls this before each class's constructor, which may drop or wrap what it was given."""
    keyword, default = kwargs.get(KEYWORD), defaults.policy_in(kwargs.get("default_args"))
    if keyword is not None and not isinstance(keyword, _POLICIES) and _has_own_argument(type(task), KEYWORD):
        keyword = None
    decorators = carried.layers_behind(kwargs.get(objects.callable_name(task)), "task")
    misspelt = ignored.misspelt_in(kwargs)
    if keyword is not None or default is not None or decorators or misspelt:
        given = _Given(keyword, default, decorators, misspelt)
        vars(task).setdefault(marks.NOTES_ATTRIBUTE, []).append(given)
    return (), kwargs


def _has_own_argument(cls: type, name: str) -> bool:
    """Whether an operator declares an argument of this name, which may then mean something else."""
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    return any(name in inspect.signature(constructor).parameters for constructor in constructors)


def _note_arguments_too(original: Function) -> Function:
    def hook(self: BaseOperator, /, *args: object, **kwargs: object) -> object:
        _note_arguments(self, **kwargs)
        return original(self, *args, **kwargs)

    return hook


def _mark(task: BaseOperator, given: list[_Given]) -> None:
    """`given` has the innermost constructor first, which has the last word on a control."""
    if is_probe(task.task_id):
        return
    misspelt = [key for each in given for key in each.misspelt if not _has_own_argument(type(task), key)]
    if misspelt and not objects.is_mapped_instance(task):
        ignored.warn_about_misspelt(misspelt, task)
    inherited = _inherited_default(task)
    keywords = _distinct([each.keyword for each in given], inherited)
    own_defaults = _distinct([each.default for each in given], inherited)
    decorators = tuple(dict.fromkeys(layer for each in given for layer in each.decorators))
    if not (keywords or own_defaults or decorators or blocks.any_open()):
        return
    place = author_place(building=task)
    if objects.is_mapped_instance(task):
        _mark_running_instance(task, keywords, place)
        return
    own = Marks(
        keyword=_of_keywords(keywords, place),
        decorators=decorators,
        defaults=tuple(layer for default in own_defaults for layer in layers_for(default, "task", place)),
        blocks=blocks.cover_new_object(),
    )
    marks.put(task, own)


def _distinct(values: list[object], inherited: object) -> list[object]:
    by_identity = {id(value): value for value in values if value is not None and value is not inherited}
    return list(by_identity.values())


def _of_keywords(keywords: list[object], place: Place) -> Layers:
    return tuple(layer for keyword in keywords for layer in keyword_layers(keyword, place))


def _mark_running_instance(task: BaseOperator, keywords: list[object], place: Place) -> None:
    """A mapped task's instance is built as it runs, and lineage must not fail it."""
    try:
        layers = _of_keywords(keywords, place)
    except (PolicyError, Warning) as error:
        log.error("%s: its events are withheld: %s", task.task_id, error)
        layers = (Layer(Policy(emit=False), "task", Place("an invalid policy")),)
    marks.put(task, Marks(keyword=layers))


def _inherited_default(task: BaseOperator) -> object:
    """The policy that Airflow merges into a task's `default_args` from its group or DAG."""
    for parent in (task.task_group, task.get_dag()):
        if parent is not None and defaults.has_keyword(parent):
            return parent.default_args[KEYWORD]
    return None


def _carry_keyword_in_partial(original: Function) -> Function:
    """The policy rides among the partial's arguments, until `.expand` makes a task of them."""

    def partial(cls: type[BaseOperator], /, *args: object, **kwargs: object) -> OperatorPartial:
        keyword = kwargs.pop(KEYWORD, None)
        default = defaults.policy_in(kwargs.get("default_args"))
        own = None
        if keyword is not None or default is not None:
            place = author_place()
            own = Marks(keyword=keyword_layers(keyword, place), defaults=layers_for(default, "task", place))
        result: OperatorPartial = original(cls, *args, **kwargs)
        for key in ignored.misspelt_in({"default_args": kwargs.get("default_args")}):
            ignored.warn_about_keys([key], "the default_args of .partial()", author_place())
        if own is not None:
            result.kwargs[KEYWORD] = own
        return result

    return partial


def _mark_new_mapped_operator(original: Function) -> Function:
    def __attrs_post_init__(self: MappedOperator) -> None:
        own = self.partial_kwargs.pop(KEYWORD, None)
        original(self)
        if not isinstance(own, Marks):  # a DAG's or group's default, which Airflow 2 copies in here
            own = marks.NONE
        decorators = carried.layers_behind(objects.callable_of(self), "task")
        marks.put(self, own._replace(decorators=decorators, blocks=blocks.cover_new_object()))

    return __attrs_post_init__


def keyword_layers(keyword: object, place: Place) -> Layers:
    """The layers for a keyword's value, which an earlier seam may have checked already."""
    if isinstance(keyword, Marks):
        return keyword.keyword
    return layers_for(keyword, "task", place)
