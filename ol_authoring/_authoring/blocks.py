"""`with emission_policy(...)`, and the stack of blocks that are open."""

from __future__ import annotations

import itertools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

from ol_authoring._authoring import marks
from ol_authoring._authoring.marks import Entered, Opening, Stack
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import caller, place_of, warn_at
from ol_authoring._core.policy import Controls, Layer, PolicyLike

if TYPE_CHECKING:
    from typing_extensions import Unpack

_stack: ContextVar[Stack] = ContextVar("ol_authoring.blocks", default=())
_ticks = itertools.count(1)


class Block:
    """What `emission_policy` returns. It can be reused and shared."""

    def __init__(self, layer: Layer) -> None:
        self._layer = layer
        self._used = False

    def __del__(self) -> None:
        # A block that is dropped on the line that made it was a statement of its own.
        frame = sys._getframe().f_back
        if not self._used and frame is not None and place_of(frame) == self._layer.where:
            warn_at(self._layer.where, "this block covers nothing. Write `with emission_policy(...):`.")

    def __enter__(self) -> None:
        self._used = True
        _open(replace(self._layer, where=place_of(caller(sys._getframe(1)))))

    def __exit__(self, exc_type: type[BaseException] | None, exc: object, traceback: object) -> None:
        policy = self._layer.policy
        opening = next((o for o in _stack.get() if isinstance(o, Opening) and o.layer.policy is policy), None)
        if opening is None:
            return
        _close(opening)
        if exc_type is not None:
            return
        if not opening.covered:
            warn_at(
                opening.layer.where,
                "this block covers nothing: no DAG, group or task was created inside it. "
                "For objects that exist already, use extend_global_openlineage_emission_policy().",
            )
        elif not opening.covered_dag:
            marks.warn_if_about_dag_events(opening.layer)

    if not TYPE_CHECKING:

        def __call__(self, *args: object) -> NoReturn:
            self._used = True
            raise PolicyError(
                f"{self._layer.where}: emission_policy(...) is for a `with` statement. "
                "As a decorator, use @lineage_policy(...)."
            )


def emission_policy(policy: PolicyLike = None, /, **controls: Unpack[Controls]) -> Block:
    """A block that covers every DAG, task group and task created inside it."""
    return Block(marks.new_layer(policy, controls, "block", caller(sys._getframe(1))))


@contextmanager
def opened(layer: Layer) -> Iterator[Opening]:
    """A block around a decorated function's body."""
    opening = _open(layer)
    try:
        yield opening
    finally:
        _close(opening)


def cover(*, dag: bool = False) -> Stack:
    """The blocks around an object that is being created."""
    stack = _stack.get()
    if not stack:
        return stack
    # A context can be copied into another thread, which the block must not reach.
    thread = threading.get_ident()
    stack = tuple(entry for entry in stack if isinstance(entry, Entered) or entry.thread == thread)
    for entry in stack:
        if isinstance(entry, Opening):
            entry.covered = True
            entry.covered_dag |= dag
    return stack


def any_open() -> bool:
    return bool(_stack.get())


def enter_group(group_id: str | None) -> None:
    if stack := _stack.get():
        _stack.set((Entered(stack[0].tick, group_id), *stack))


def leave_group(group_id: str | None) -> None:
    stack = _stack.get()
    if stack and isinstance(stack[0], Entered) and stack[0].group_id == group_id:
        _stack.set(stack[1:])


def _open(layer: Layer) -> Opening:
    opening = Opening(next(_ticks), layer, threading.get_ident())
    _stack.set((opening, *_stack.get()))
    return opening


def _close(opening: Opening) -> None:
    _stack.set(tuple(entry for entry in _stack.get() if entry.tick != opening.tick))
