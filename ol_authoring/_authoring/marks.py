"""What the authoring forms leave on live DAGs, groups, tasks and functions, and how to find it again.

An object without a policy gets no attribute, so that Airflow treats it exactly as it would without us.
"""

import functools
import inspect
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

from ol_authoring._compat.objects import TaskGroup
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layer, Layers, Level, trusted

KEYWORD = "lineage_policy"
ATTRIBUTE = "_lineage_marks"
#: What an operator's constructors were given, until the innermost one has run.
NOTES_ATTRIBUTE = "_lineage_notes"
GROUPS_ATTRIBUTE = "_lineage_group_marks"
CLASS_ATTRIBUTE = "_lineage_class_layers"


@dataclass(slots=True)
class OpenBlock:
    """One entry into a block. A later entry has a higher number."""

    number: int
    layer: Layer
    thread: int
    #: Whether anything was created inside it, and whether a DAG was.
    covers_something: bool = False
    covers_dag: bool = False


class EnteredGroup(NamedTuple):
    """A task group that was entered inside the block with this number."""

    number: int
    group_id: str | None


#: The open blocks and the groups entered inside them, the innermost first.
Stack = tuple[OpenBlock | EnteredGroup, ...]


class Marks(NamedTuple):
    """An object's own layers by form, each the nearest first, and the blocks it was created in."""

    extends: Layers = ()
    keyword: Layers = ()
    decorators: Layers = ()
    defaults: Layers = ()
    blocks: Stack = ()


NONE = Marks()


def of(obj: object) -> Marks:
    found: Marks = vars(obj).get(ATTRIBUTE, NONE)
    return found


def put(obj: object, marks: Marks) -> None:
    if marks != NONE:
        vars(obj)[ATTRIBUTE] = marks


def of_group(group: TaskGroup) -> Marks:
    own = getattr(group, ATTRIBUTE, None)
    found: Marks = own or getattr(group.dag, GROUPS_ATTRIBUTE, {}).get(group.group_id, NONE)
    return found


def put_on_group(group: TaskGroup, marks: Marks) -> None:
    # A copy of an Airflow 3 group keeps only its declared fields, so the DAG remembers them too.
    setattr(group, ATTRIBUTE, marks)
    vars(group.dag).setdefault(GROUPS_ATTRIBUTE, {})[group.group_id] = marks


def of_class(cls: type) -> Layers:
    """The layers on this very class, without those of its bases."""
    found: Layers = vars(cls).get(CLASS_ATTRIBUTE, ())
    return found


#: cloudpickle rebuilds a function from its code and its `__dict__`, so the policy stands there too.
#: It is plain data, as the copy may be opened where this package is not installed.
_NOTE = "_lineage_note"
_MAX_WRAPPERS = 100


class Carrier:
    """One decorator's policy on a function."""

    def __init__(self, layer: Layer) -> None:
        self.layers = {level: replace(layer, level=level) for level in get_args(Level)}


def with_note(attributes: Mapping[str, Any], layer: Layer) -> dict[str, Any]:
    entry = (dict(layer.policy.controls), *layer.place)
    return {**attributes, _NOTE: (*attributes.get(_NOTE, ()), entry)}


def function_layers(function: object, level: Level) -> Layers:
    """The policies on a callable, the one nearest to its `def` first."""
    if function is None:
        return ()
    return tuple(carrier.layers[level] for carrier in _carriers(_unwrapped(function)))


def search_layers(function: object, level: Level) -> Layers:
    """Slower than `function_layers`: it also searches the closures of wrappers that lack `__wrapped__`."""
    if function is None:
        return ()
    return tuple(carrier.layers[level] for carrier in search_carriers(function))


def search_carriers(function: object) -> list[Carrier]:
    chain = _unwrapped(function)
    seen = {id(each) for each in chain}
    ends = [chain[-1]]
    while ends and len(chain) < _MAX_WRAPPERS:
        for held in _held_by(ends.pop()):
            if id(held) not in seen:
                inner = _unwrapped(held)
                seen.update(map(id, inner))
                chain += inner
                ends.append(inner[-1])
    return _carriers(chain)


def _unwrapped(function: object) -> list[object]:
    """The callable and each that it says it wraps, the outermost first."""
    chain: list[object] = []
    while function is not None and len(chain) < _MAX_WRAPPERS:
        chain.append(function)
        if type(function) is functools.partial:
            function = function.func
        else:
            function = _attribute(function, "__wrapped__")
    return chain


def _carriers(chain: list[object]) -> list[Carrier]:
    found: list[Carrier] = []
    for function in reversed(chain):
        wrapper = _attribute(function, "_self_wrapper")
        if isinstance(wrapper, Carrier):
            if wrapper not in found:
                found.append(wrapper)
        elif not found and type(function) is types.FunctionType:
            notes = vars(function).get(_NOTE, ())
            found = [Carrier(Layer(trusted(controls), "block", Place(*place))) for controls, *place in notes]
    return found


def _attribute(obj: object, name: str) -> Any:
    try:
        return getattr(obj, name, None)
    except Exception:  # Airflow takes any callable, also one whose attributes are computed and fail
        return None


def _held_by(wrapper: object) -> Iterator[object]:
    """The callables that a decorator's result may stand for: in its closure, defaults or attributes."""
    if type(wrapper) is not types.FunctionType:
        attributes = _attribute(wrapper, "__dict__")
        if type(attributes) is dict:
            yield from filter(callable, attributes.values())
        if isinstance(call := inspect.getattr_static(type(wrapper), "__call__", None), types.FunctionType):
            yield call
        return
    for held in (*(wrapper.__defaults__ or ()), *(wrapper.__kwdefaults__ or {}).values()):
        if callable(held) and not isinstance(held, type):
            yield held
    for name, cell in zip(wrapper.__code__.co_freevars, wrapper.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable has no value yet
            held = cell.cell_contents
            if callable(held) and not isinstance(held, type) and not _is_neighbour(held, name, wrapper):
                yield held


def _is_neighbour(held: object, name: str, user: types.FunctionType) -> bool:
    """Whether `held` is a helper that `user` calls by its name, and not a function that it wraps."""
    scope, _, own_name = str(_attribute(held, "__qualname__")).rpartition(".")
    return own_name == name and bool(scope) and user.__qualname__.startswith(f"{scope}.")
