"""Checks what an author gave to one of the forms, and makes a layer of it."""

from __future__ import annotations

from collections.abc import Mapping

from ol_authoring._compat import installation
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import Place, warn_at
from ol_authoring._core.policy import Layer, Layers, Level, as_policy


def new_layer(
    given: object, level: Level, place: Place, keywords: Mapping[str, object] | None = None
) -> Layer:
    """The layer for a policy with controls as keywords over it. Raises if it could not be enforced."""
    policy = as_policy(given, place)
    if keywords:
        policy |= as_policy(keywords, place)
    if fault := installation.first_fault():
        raise PolicyError(f"{place}: this policy cannot be enforced: {fault}")
    installation.warn_if_untested()
    return Layer(policy, level, place)


def layers_for(given: object, level: Level, place: Place) -> Layers:
    """The layer for the value of a `lineage_policy` keyword or default, if it has one."""
    if given is None:
        return ()
    layer = new_layer(bare(given), level, place)
    if level != "DAG":
        warn_if_about_dag_events(layer)
    return (layer,)


def bare(given: object) -> object:
    """A value taken from another object's `default_args` is a layer, of which only the policy counts."""
    if isinstance(given, Layer):
        return given.policy
    return given


def warn_if_about_dag_events(layer: Layer) -> None:
    """For a layer that is known to cover no DAG."""
    if DAG_EVENTS in layer.policy.controls:
        warn_at(layer.place, f"{DAG_EVENTS!r} has no effect here, as no DAG is covered. Set it on the DAG.")
