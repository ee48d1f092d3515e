"""`@task`. Its keyword is checked where it is written, and travels to the operator as Marks."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._authoring import defaults, ignored, marks
from ol_authoring._authoring.given import layers_for
from ol_authoring._authoring.marks import KEYWORD, Marks
from ol_authoring._authoring.seams.operators import keyword_layers
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release
from ol_authoring._core.places import author_place

if TYPE_CHECKING:
    from airflow.sdk.bases.decorator import _TaskDecorator


def seams(release: Release) -> list[Seam]:
    module = release.modules.task_decorator
    return [
        Seam(module, "_TaskDecorator.__attrs_post_init__", _check_keyword),
        Seam(module, "_TaskDecorator.override", _layer_override),
        Seam(module, "_TaskDecorator.partial", _take_keyword_from_partial),
        Seam(module, "_TaskDecorator._expand", _keep_own_default),
        Seam(module, "DecoratedMappedOperator.__getstate__", _copy_marks),
        Seam(module, "DecoratedMappedOperator.__setstate__", _restore_marks),
    ]


def _check_keyword(original: Function) -> Function:
    def __attrs_post_init__(self: _TaskDecorator) -> None:
        if self.kwargs.get(KEYWORD) is not None:
            own = Marks(keyword=keyword_layers(self.kwargs[KEYWORD], author_place()))
            self.kwargs = {**self.kwargs, KEYWORD: own}
        original(self)

    return __attrs_post_init__


def _layer_override(original: Function) -> Function:
    """Airflow would replace the keyword of `@task`, and so drop the controls that only it sets."""

    def override(self: _TaskDecorator, /, **kwargs: object) -> object:
        if KEYWORD in kwargs:
            place = author_place()
            layers = keyword_layers(kwargs[KEYWORD], place) + keyword_layers(self.kwargs.get(KEYWORD), place)
            kwargs[KEYWORD] = Marks(keyword=layers)
        defaults.keep_in_override(kwargs, self.kwargs)
        return original(self, **kwargs)

    return override


def _take_keyword_from_partial(original: Function) -> Function:
    """Airflow would take it for an argument of the function."""

    def partial(self: _TaskDecorator, /, **kwargs: object) -> object:
        if KEYWORD in kwargs:
            self = self.override(**{KEYWORD: kwargs.pop(KEYWORD)})
        return original(self, **kwargs)

    return partial


def _keep_own_default(original: Function) -> Function:
    """Mapping drops the keys of a task's `default_args` that its operator does not know."""

    def _expand(self: _TaskDecorator, *args: object, **kwargs: object) -> object:
        result = original(self, *args, **kwargs)
        ignored.warn_about_misspelt(ignored.misspelt_in(self.kwargs), result.operator)
        default = defaults.policy_in(self.kwargs.get("default_args"))
        if default is not None:
            layers = layers_for(default, "task", author_place())
            marks.put(result.operator, marks.of(result.operator)._replace(defaults=layers))
        return result

    return _expand


class _MarkedState(NamedTuple):
    state: object
    own: Marks


def _copy_marks(original: Function) -> Function:
    """A copy or a pickle of a mapped TaskFlow task would hold its declared fields alone."""

    def __getstate__(self: object) -> object:
        own = marks.of(self)
        if own is marks.NONE:
            return original(self)
        return _MarkedState(original(self), own)

    return __getstate__


def _restore_marks(original: Function) -> Function:
    def __setstate__(self: object, state: object) -> None:
        if isinstance(state, _MarkedState):
            marks.put(self, state.own)
            state = state.state
        original(self, state)

    return __setstate__
