"""Finds the policies that a callable carries, through whatever has wrapped or copied it."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

from ol_authoring._core.places import Place
from ol_authoring._core.policy import Layer, Layers, Level, trusted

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


def layers_of(function: object, level: Level) -> Layers:
    """The policies on a callable, the one nearest to its `def` first."""
    if function is None:
        return ()
    return tuple(carrier.layers[level] for carrier in _carriers(_unwrapped(function)))


def layers_behind(function: object, level: Level) -> Layers:
    """Like `layers_of`, but slower: it also searches the closures of wrappers that lack `__wrapped__`."""
    if function is None:
        return ()
    return tuple(carrier.layers[level] for carrier in carriers_behind(function))


def carriers_behind(function: object) -> list[Carrier]:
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
