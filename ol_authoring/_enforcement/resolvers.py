"""The seams at which the provider asks for a decision. They only answer, and change nothing."""

from __future__ import annotations

import dataclasses
import sys
from functools import cache
from typing import TYPE_CHECKING

from ol_authoring._compat import installation
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import PROVIDER, Release
from ol_authoring._enforcement import audit, permits
from ol_authoring._enforcement.permits import ALL_OFF, PROVIDER_CONTROLS

if TYPE_CHECKING:
    from airflow.providers.openlineage.utils.emission_policy import EmissionPolicy

    from ol_authoring._compat.objects import DAG, Task

_MODULE = f"{PROVIDER}.utils.emission_policy"


def seams(release: Release) -> list[Seam]:
    return [
        Seam(_MODULE, "resolve_task_emission_policy", _answer_for_task),
        Seam(_MODULE, "resolve_dag_emission_policy", _answer_for_dag),
    ]


def _answer_for_task(original: Function) -> Function:
    from ol_authoring._compat import config
    from ol_authoring._resolution import decide

    def resolve(operator: Task, dag_id: str, task_id: str) -> EmissionPolicy:
        name = f"{dag_id}.{task_id}"
        try:
            flags = _permitted(name)
            if flags is None:  # as when a DAG's START lists its tasks
                flags = decide.for_task(config.rulebook(), operator, dag_id, task_id).flags(PROVIDER_CONTROLS)
            return _answer(flags, original, operator, dag_id, task_id)
        except Exception as error:
            return _refusal(name, error)

    return resolve


def _answer_for_dag(original: Function) -> Function:
    from ol_authoring._compat import config
    from ol_authoring._resolution import decide

    def resolve(dag_id: str, dag: DAG | None = None) -> EmissionPolicy:
        try:
            flags = _permitted(dag_id)
            if flags is None:
                flags = decide.for_dag(config.rulebook(), dag, dag_id).flags(PROVIDER_CONTROLS)
            # The provider's controls after `emit` are about tasks, and stay at their defaults for a DAG.
            return _answer(flags[:1], original, dag_id, dag)
        except Exception as error:
            return _refusal(dag_id, error)

    return resolve


def _permitted(name: str) -> tuple[bool, ...] | None:
    """The flags of the permit in force, if the question is about its task or DAG."""
    permit = permits.in_force()
    if permit is None:
        installation.require_seams()  # or a listener's unpatched method may be asking
    if permit is None or permit.name != name:
        return None
    return permit.flags


def _answer(flags: tuple[bool, ...], original: Function, *question: object) -> EmissionPolicy:
    if _provider_has_newer_controls():
        return _with_flags(original(*question), flags)
    return _over_defaults(flags)


def _refusal(name: str, error: Exception) -> EmissionPolicy:
    # A task that is only being listed in its DAG's event reports the fault with its own events.
    permit = permits.in_force()
    if permit is None or permit.name == name:
        audit.withheld(name, error)
    return _over_defaults(ALL_OFF)


@cache
def _over_defaults(flags: tuple[bool, ...]) -> EmissionPolicy:
    """The provider's answer for some flags. It is cached, as a DAG's START asks for each of its tasks."""
    return _with_flags(sys.modules[_MODULE].EmissionPolicy.defaults(), flags)


def _with_flags(theirs: EmissionPolicy, flags: tuple[bool, ...]) -> EmissionPolicy:
    return dataclasses.replace(theirs, **dict(zip(PROVIDER_CONTROLS, flags, strict=False)))


@cache
def _provider_has_newer_controls() -> bool:
    """Whether the provider has controls that we do not know. Those stay its own to decide."""
    return len(dataclasses.fields(_over_defaults(ALL_OFF))) > len(PROVIDER_CONTROLS)
