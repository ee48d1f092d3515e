"""`.expand` and `.expand_kwargs`, which must not be given a policy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ol_authoring._authoring import carried, defaults
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import Release
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import author_place


def seams(release: Release) -> list[Seam]:
    at = release.modules
    owners = (
        (at.mapped, "OperatorPartial"),
        (at.task_decorator, "_TaskDecorator"),
        (at.group_decorator, "_TaskGroupFactory"),
    )
    return [
        Seam(module, f"{cls}.{method}", _refuse_mapped_policy)
        for module, cls in owners
        for method in ("expand", "expand_kwargs")
    ]


def _refuse_mapped_policy(original: Function) -> Function:
    def expand(self: object, /, *args: object, **kwargs: object) -> object:
        # `.expand` takes one set of arguments as keywords, and `.expand_kwargs` a list of such sets.
        listed = args[0] if args else kwargs.get("kwargs")
        if any(map(_holds_policy, [kwargs, *_items(listed)])):
            raise PolicyError(
                f"{author_place()}: a policy cannot be mapped, as it holds for every "
                "instance of a task. Give it to .partial(lineage_policy=...), or use a block."
            )
        return original(self, *args, **kwargs)

    return expand


def _holds_policy(arguments: object) -> bool:
    if not isinstance(arguments, Mapping):
        return False
    if KEYWORD in arguments:
        return True
    if any(carried.layers_behind(function, "task") for function in _values(arguments.get("python_callable"))):
        return True
    return any(map(defaults.policy_in, _values(arguments.get("default_args"))))


def _items(listed: object) -> Sequence[object]:
    """The items of a list that is written out. An XComArg's are not known yet."""
    if isinstance(listed, (list, tuple)):
        return listed
    return ()


def _values(argument: object) -> Sequence[object]:
    """An argument of `.expand` is a list of values, and one in `.expand_kwargs` is a single value."""
    return _items(argument) or [argument]
