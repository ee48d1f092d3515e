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

from typing_extensions import Unpack

from ol_authoring._authoring.layering import new_layer, warn_if_about_dag_events
from ol_authoring._authoring.marks import EnteredGroup, OpenBlock, Stack
from ol_authoring._core.errors import PolicyError, author_place, place_of, warn_at
from ol_authoring._core.policy import Controls, Layer, PolicyLike

_stack: ContextVar[Stack] = ContextVar("ol_authoring.blocks", default=())
_numbers = itertools.count(1)


def emission_policy(policy: PolicyLike = None, /, **controls: Unpack[Controls]) -> Block:
    """A `with` block that covers every DAG, task group and task created inside it.

    Blocks nest, and the innermost wins. One block can be entered many times.

    Args:
        policy: A `Policy`, or a dict of controls.
        **controls: Any of those that `Controls` lists. They are layered over `policy`.

    Raises:
        PolicyError: A control is wrong, or policies cannot be enforced in this installation.

    Example:
        >>> with DAG("imports", schedule=None), emission_policy(emit=False):
        ...     probe = BashOperator(task_id="probe", bash_command="./probe")
        >>> explain(probe)["emit"].value
        False
    """
    return Block(new_layer(policy, "block", author_place(), controls))


class Block:
    """What `emission_policy` returns. It can be reused and shared."""

    def __init__(self, layer: Layer) -> None:
        self._layer = layer
        self._used = False

    def __del__(self) -> None:
        # A block that is dropped on the line that made it was a statement of its own.
        frame = sys._getframe().f_back
        if not self._used and frame is not None and place_of(frame) == self._layer.place:
            warn_at(self._layer.place, "this block covers nothing. Write `with emission_policy(...):`.")

    def __enter__(self) -> None:
        self._used = True
        _open(replace(self._layer, place=author_place()))

    def __exit__(self, exc_type: type[BaseException] | None, exc: object, traceback: object) -> None:
        block = self._innermost_entry()
        if block is None:
            return
        _close(block)
        if exc_type is not None:
            return
        if not block.covers_something:
            warn_at(
                block.layer.place,
                "this block covers nothing: no DAG, group or task was created inside it. "
                "For objects that exist already, use extend_global_openlineage_emission_policy().",
            )
        elif not block.covers_dag:
            warn_if_about_dag_events(block.layer)

    def _innermost_entry(self) -> OpenBlock | None:
        for entry in _stack.get():
            if isinstance(entry, OpenBlock) and entry.layer.policy is self._layer.policy:
                return entry
        return None

    if not TYPE_CHECKING:

        def __call__(self, *args: object) -> NoReturn:
            self._used = True
            raise PolicyError(
                f"{self._layer.place}: emission_policy(...) is for a `with` statement. "
                "As a decorator, use @lineage_policy(...)."
            )


@contextmanager
def opened(layer: Layer) -> Iterator[OpenBlock]:
    """A block around a decorated function's body."""
    block = _open(layer)
    try:
        yield block
    finally:
        _close(block)


def cover_new_object(*, is_dag: bool = False) -> Stack:
    """Tell the open blocks that an object is being created inside them, and return them."""
    if not any_open():
        return ()
    # A context can be copied into another thread, which the block must not reach.
    thread = threading.get_ident()
    stack = tuple(
        entry for entry in _stack.get() if isinstance(entry, EnteredGroup) or entry.thread == thread
    )
    for entry in stack:
        if isinstance(entry, OpenBlock):
            entry.covers_something = True
            entry.covers_dag |= is_dag
    return stack


def any_open() -> bool:
    return bool(_stack.get())


def enter_group(group_id: str | None) -> None:
    if stack := _stack.get():
        _stack.set((EnteredGroup(stack[0].number, group_id), *stack))


def leave_group(group_id: str | None) -> None:
    stack = _stack.get()
    if stack and isinstance(stack[0], EnteredGroup) and stack[0].group_id == group_id:
        _stack.set(stack[1:])


def _open(layer: Layer) -> OpenBlock:
    block = OpenBlock(next(_numbers), layer, threading.get_ident())
    _stack.set((block, *_stack.get()))
    return block


def _close(block: OpenBlock) -> None:
    _stack.set(tuple(entry for entry in _stack.get() if entry.number != block.number))
