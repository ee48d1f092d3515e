"""The seams at which Airflow builds a task: a classic operator or `@task`, mapped or not."""

from __future__ import annotations

import ast
import functools
import inspect
import logging
import re
import sys
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from ol_authoring._authoring import blocks, layering, marks, mistakes
from ol_authoring._authoring.layering import layers_for
from ol_authoring._authoring.marks import KEYWORD, Marks
from ol_authoring._compat import objects
from ol_authoring._compat.patching import Function, Seam, around
from ol_authoring._compat.versions import Release
from ol_authoring._core.errors import Place, PolicyError, author_place
from ol_authoring._core.policy import Layer, Layers, Policy

if TYPE_CHECKING:
    from airflow.sdk.bases.decorator import _TaskDecorator
    from airflow.sdk.bases.operator import BaseOperator
    from airflow.sdk.definitions.mappedoperator import MappedOperator, OperatorPartial

log = logging.getLogger("ol_authoring")

_HOOK = "_hook_apply_defaults"
_POLICIES = (dict, Policy, Marks, Layer, Mapping)


def seams(release: Release) -> list[Seam]:
    at, virtualenv = release.modules, "_BasePythonVirtualenvOperator.get_python_source"
    found = [
        Seam(at.operator, "BaseOperator.__init__", _mark_new_operator),
        Seam(at.operator, "BaseOperator.partial.class_method", around(_carry_keyword_in_partial)),
        Seam(at.mapped, "MappedOperator.__attrs_post_init__", around(_mark_new_mapped_operator)),
        # The keyword of `@task` is checked where it is written, and travels to the operator as Marks.
        Seam(at.task_decorator, f"DecoratedOperator.{_HOOK}", around(_note_arguments_too)),
        Seam(at.task_decorator, "_TaskDecorator.__attrs_post_init__", around(_check_keyword)),
        Seam(at.task_decorator, "_TaskDecorator.override", around(_layer_override)),
        Seam(at.task_decorator, "_TaskDecorator.partial", around(_take_keyword_from_partial)),
        Seam(at.task_decorator, "_TaskDecorator._expand", around(_keep_own_default)),
        Seam(at.task_decorator, "DecoratedMappedOperator.__getstate__", around(_copy_marks)),
        Seam(at.task_decorator, "DecoratedMappedOperator.__setstate__", around(_restore_marks)),
        # Virtualenv, Docker and Kubernetes tasks run their function's source where our names do not exist.
        Seam(at.task_decorator, "DecoratedOperator.get_python_source", around(_strip_our_decorators)),
        Seam(
            "airflow.providers.standard.operators.python",
            virtualenv,
            around(_strip_our_decorators),
            optional=True,
        ),
    ]
    if release.own_python_operators:
        found.append(Seam(release.own_python_operators, virtualenv, around(_strip_our_decorators)))
    for method in ("expand", "expand_kwargs"):
        found.append(Seam(at.mapped, f"OperatorPartial.{method}", around(_refuse_mapped_policy)))
        found.append(Seam(at.task_decorator, f"_TaskDecorator.{method}", around(_refuse_mapped_policy)))
        found.append(Seam(at.group_decorator, f"_TaskGroupFactory.{method}", around(_refuse_mapped_policy)))
    return found


class _ConstructorArguments(NamedTuple):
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
            given.append(_ConstructorArguments(keyword, None))
        if given or blocks.any_open():
            _mark_task(self, given[::-1])

    functools.update_wrapper(__init__, original)
    # The metaclass finds the outermost constructor by comparing `__wrapped__` with the bare function.
    vars(__init__)["__wrapped__"] = vars(original)["__wrapped__"]
    return __init__


def _note_arguments(task: BaseOperator, /, **kwargs: object) -> tuple[tuple[()], dict[str, object]]:
    """Airflow calls this before each class's constructor, which may drop or wrap what it was given."""
    keyword, default = kwargs.get(KEYWORD), layering.policy_in(kwargs.get("default_args"))
    if keyword is not None and not isinstance(keyword, _POLICIES) and _has_own_argument(type(task), KEYWORD):
        keyword = None
    decorators = marks.search_layers(kwargs.get(objects.callable_name(task)), "task")
    misspelt = mistakes.misspelt_in(kwargs)
    if keyword is not None or default is not None or decorators or misspelt:
        given = _ConstructorArguments(keyword, default, decorators, misspelt)
        vars(task).setdefault(marks.NOTES_ATTRIBUTE, []).append(given)
    return (), kwargs


def _has_own_argument(cls: type, name: str) -> bool:
    """Whether an operator declares an argument of this name, which may then mean something else."""
    constructors = [vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)]
    return any(name in inspect.signature(constructor).parameters for constructor in constructors)


def _note_arguments_too(original: Function, self: BaseOperator, /, *args: object, **kwargs: object) -> object:
    _note_arguments(self, **kwargs)
    return original(self, *args, **kwargs)


def _mark_task(task: BaseOperator, given: list[_ConstructorArguments]) -> None:
    """`given` has the innermost constructor first, which has the last word on a control."""
    if is_serialization_probe(task.task_id):
        return
    misspelt = [key for each in given for key in each.misspelt if not _has_own_argument(type(task), key)]
    if misspelt and not objects.is_mapped_instance(task):
        mistakes.warn_about_misspelt(misspelt, task)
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
        if parent is not None and layering.has_keyword(parent):
            return parent.default_args[KEYWORD]
    return None


def _carry_keyword_in_partial(
    original: Function, cls: type[BaseOperator], /, *args: object, **kwargs: object
) -> OperatorPartial:
    """The policy rides among the partial's arguments, until `.expand` makes a task of them."""
    keyword = kwargs.pop(KEYWORD, None)
    default = layering.policy_in(kwargs.get("default_args"))
    own = None
    if keyword is not None or default is not None:
        place = author_place()
        own = Marks(keyword=keyword_layers(keyword, place), defaults=layers_for(default, "task", place))
    result: OperatorPartial = original(cls, *args, **kwargs)
    for key in mistakes.misspelt_in({"default_args": kwargs.get("default_args")}):
        mistakes.warn_about_keys([key], "the default_args of .partial()", author_place())
    if own is not None:
        result.kwargs[KEYWORD] = own
    return result


def _mark_new_mapped_operator(original: Function, self: MappedOperator) -> None:
    own = self.partial_kwargs.pop(KEYWORD, None)
    original(self)
    if not isinstance(own, Marks):  # a DAG's or group's default, which Airflow 2 copies in here
        own = marks.NONE
    decorators = marks.search_layers(objects.callable_of(self), "task")
    marks.put(self, own._replace(decorators=decorators, blocks=blocks.cover_new_object()))


def keyword_layers(keyword: object, place: Place) -> Layers:
    """The layers for a keyword's value, which an earlier seam may have checked already."""
    if isinstance(keyword, Marks):
        return keyword.keyword
    return layers_for(keyword, "task", place)


def _check_keyword(original: Function, self: _TaskDecorator) -> None:
    if self.kwargs.get(KEYWORD) is not None:
        own = Marks(keyword=keyword_layers(self.kwargs[KEYWORD], author_place()))
        self.kwargs = {**self.kwargs, KEYWORD: own}
    original(self)


def _layer_override(original: Function, self: _TaskDecorator, /, **kwargs: object) -> object:
    """Airflow would replace the keyword of `@task`, and so drop the controls that only it sets."""
    if KEYWORD in kwargs:
        place = author_place()
        layers = keyword_layers(kwargs[KEYWORD], place) + keyword_layers(self.kwargs.get(KEYWORD), place)
        kwargs[KEYWORD] = Marks(keyword=layers)
    layering.keep_default_in_override(kwargs, self.kwargs)
    return original(self, **kwargs)


def _take_keyword_from_partial(original: Function, self: _TaskDecorator, /, **kwargs: object) -> object:
    """Airflow would take it for an argument of the function."""
    if KEYWORD in kwargs:
        self = self.override(**{KEYWORD: kwargs.pop(KEYWORD)})
    return original(self, **kwargs)


def _keep_own_default(original: Function, self: _TaskDecorator, *args: object, **kwargs: object) -> object:
    """Mapping drops the keys of a task's `default_args` that its operator does not know."""
    result = original(self, *args, **kwargs)
    mistakes.warn_about_misspelt(mistakes.misspelt_in(self.kwargs), result.operator)
    default = layering.policy_in(self.kwargs.get("default_args"))
    if default is not None:
        layers = layers_for(default, "task", author_place())
        marks.put(result.operator, marks.of(result.operator)._replace(defaults=layers))
    return result


class _MarkedState(NamedTuple):
    state: object
    own: Marks


def _copy_marks(original: Function, self: object) -> object:
    """A copy or a pickle of a mapped TaskFlow task would hold its declared fields alone."""
    own = marks.of(self)
    if own is marks.NONE:
        return original(self)
    return _MarkedState(original(self), own)


def _restore_marks(original: Function, self: object, state: object) -> None:
    if isinstance(state, _MarkedState):
        marks.put(self, state.own)
        state = state.state
    original(self, state)


def _refuse_mapped_policy(original: Function, self: object, /, *args: object, **kwargs: object) -> object:
    # `.expand` takes one set of arguments as keywords, and `.expand_kwargs` a list of such sets.
    listed = args[0] if args else kwargs.get("kwargs")
    if any(map(_holds_policy, [kwargs, *_items(listed)])):
        raise PolicyError(
            f"{author_place()}: a policy cannot be mapped, as it holds for every "
            "instance of a task. Give it to .partial(lineage_policy=...), or use a block."
        )
    return original(self, *args, **kwargs)


def _holds_policy(arguments: object) -> bool:
    if not isinstance(arguments, Mapping):
        return False
    if KEYWORD in arguments:
        return True
    if any(marks.search_layers(function, "task") for function in _values(arguments.get("python_callable"))):
        return True
    return any(map(layering.policy_in, _values(arguments.get("default_args"))))


def _items(listed: object) -> Sequence[object]:
    """The items of a list that is written out. An XComArg's are not known yet."""
    if isinstance(listed, (list, tuple)):
        return listed
    return ()


def _values(argument: object) -> Sequence[object]:
    """An argument of `.expand` is a list of values, and one in `.expand_kwargs` is a single value."""
    return _items(argument) or [argument]


def _strip_our_decorators(original: Function, self: Any) -> str:
    source: str = original(self)
    if layers := marks.function_layers(self.python_callable, "task"):
        return _strip(source, len(layers))
    return source


def _strip(source: str, count: int) -> str:
    """Remove the `count` decorators that are ours, under whatever names they were written."""
    function = ast.parse(source).body[0]
    if not isinstance(function, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return source
    # Airflow has removed its own by now. If more are left than ours, only the name tells which is which.
    left = function.decorator_list
    lines = re.findall(r"[^\n]*\n?", source)
    for decorator in left:
        if len(left) <= count or "lineage_policy" in ast.unparse(decorator):
            for index in range(decorator.lineno - 1, decorator.end_lineno or decorator.lineno):
                lines[index] = ""
    return "".join(lines)


def is_serialization_probe(name: str) -> bool:
    """Airflow builds a task and a DAG to learn what to serialize. Those must get no attribute of ours."""
    if name != "test":
        return False
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "get_serialized_fields":
        frame = frame.f_back
    return frame is not None
