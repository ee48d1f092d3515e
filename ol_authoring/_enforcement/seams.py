"""The seams in the provider, those at which hooks report, and those at which a task hands something on.

Each at which the provider starts on an event puts a permit in force for the whole call. Those at which it
asks for a decision only answer, and change nothing. The gate is the last before the transport.
"""

from __future__ import annotations

import copy
import dataclasses
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ol_authoring._compat import objects, patching
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._compat.patching import Function, MissingSeamError, Seam, around
from ol_authoring._compat.versions import PROVIDER, Release
from ol_authoring._enforcement import current_task, permits
from ol_authoring._enforcement.permits import ALL_OFF, PROVIDER_CONTROLS
from ol_authoring._resolution import audit

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import TaskInstance
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
    from airflow.providers.openlineage.utils.emission_policy import EmissionPolicy
    from openlineage.client.event_v2 import RunEvent

    from ol_authoring._decisions.decision import Decisions


_RESOLVERS = f"{PROVIDER}.utils.emission_policy"


def seams(release: Release) -> list[Seam]:
    listener, adapter = f"{PROVIDER}.plugins.listener", f"{PROVIDER}.plugins.adapter"
    spark, hooks = f"{PROVIDER}.utils.spark", release.modules.hook_lineage
    # A conf is changed after its operator has done, so the mark is in none of the task's attributes.
    trigger = Seam("airflow.api.common.trigger_dag", "_trigger_dag", around(_mark_arguments))
    if release.has_task_runner:
        trigger = Seam(
            "airflow.sdk.execution_time.task_runner", "_handle_trigger_dag_run", around(_mark_request)
        )
    return [
        Seam(listener, "OpenLineageListener._on_task_instance_running", _on_task),
        Seam(listener, "OpenLineageListener._on_task_instance_success", _on_task),
        Seam(listener, "OpenLineageListener._on_task_instance_failed", _on_task),
        Seam(listener, "OpenLineageListener._on_task_instance_skipped", _on_task),
        Seam(listener, "OpenLineageListener.on_dag_run_running", _on_dag_run),
        Seam(listener, "OpenLineageListener.on_dag_run_success", _on_dag_run),
        Seam(listener, "OpenLineageListener.on_dag_run_failed", _on_dag_run),
        Seam(listener, "OpenLineageListener._on_task_instance_manual_state_change", _on_state_change),
        Seam(listener, "OpenLineageListener._execute", around(_carry_permit)),
        Seam(listener, "OpenLineageListener.submit_callable", around(_carry_permit)),
        Seam(_RESOLVERS, "resolve_task_emission_policy", _answer_for_task),
        Seam(_RESOLVERS, "resolve_dag_emission_policy", _answer_for_dag),
        Seam(f"{PROVIDER}.api.datasets", "emit_dataset_lineage", _on_lineage),
        Seam(f"{PROVIDER}.api.sql", "emit_query_lineage", _on_lineage),
        Seam(f"{PROVIDER}.api.core", "emit", _on_bare_event),
        Seam(adapter, "OpenLineageAdapter.emit", _gate),
        Seam(adapter, "OpenLineageAdapter.get_openlineage_config", around(_copy_settings)),
        trigger,
        Seam(spark, "_get_parent_job_information_as_spark_properties", _limit_spark),
        Seam(spark, "_get_transport_information_as_spark_properties", _limit_spark),
        Seam(hooks, f"HookLineageCollector.add_input_{release.asset_word}", _skip_excluded),
        Seam(hooks, f"HookLineageCollector.add_output_{release.asset_word}", _skip_excluded),
        Seam(f"{PROVIDER}.utils.sql_hook_lineage", "emit_lineage_from_sql_extras", around(_note_query_hooks)),
    ]


def _on_task(original: Function) -> Function:
    from ol_authoring._enforcement import hook_lineage, issuer

    issuer.warm_up_provider()

    def on_task(
        self: object,
        task_instance: TaskInstance,
        dag: object,
        dagrun: DagRun,
        task: Task,
        *args: object,
        **kwargs: object,
    ) -> None:
        dag_id, task_id = task_instance.dag_id, task_instance.task_id
        try:
            hook_lineage.collect_for(task_instance)
            permit = issuer.for_task(task, dag_id, task_id, dagrun)
            hook_lineage.drop_datasets(permit)
        except Exception as error:
            audit.log_withheld(f"{dag_id}.{task_id}", error)
            return
        permits.enter(permit, original, self, task_instance, dag, dagrun, task, *args, **kwargs)

    return on_task


def _on_dag_run(original: Function) -> Function:
    from ol_authoring._enforcement import issuer

    def on_dag_run(self: object, dag_run: DagRun, msg: str) -> None:
        current_task.forget_task()
        permits.enter(issuer.for_dag(dag_run), original, self, dag_run, msg)

    return on_dag_run


def _on_state_change(original: Function) -> Function:
    """Issue the permit for a state that was set from outside, often with no task object at hand."""
    from ol_authoring._enforcement import issuer

    def on_state_change(
        self: object, ti: TaskInstance, dagrun: DagRun, *args: object, **kwargs: object
    ) -> None:
        task = getattr(ti, "task", None)
        permit = issuer.for_task(task, ti.dag_id, ti.task_id, dagrun)
        if task is None and not permit.emit:  # without a task, the provider would not ask
            return
        permits.enter(permit, original, self, ti, dagrun, *args, **kwargs)

    return on_state_change


def _carry_permit(
    original: Function, self: object, callable: Function, *args: object, **kwargs: object
) -> object:
    """Hand the permit over with the function, as a thread or a pool does not see the one in force."""
    permit = permits.in_force() or permits.UNDECIDED
    if permit == permits.UNDECIDED:
        try:
            patching.require_seams()  # the gate, which withholds such an event, may be missing
        except MissingSeamError as error:
            audit.log_withheld(permit.name, error)
            return None
    return original(self, partial(permits.call_under, permit, callable), *args, **kwargs)


def _answer_for_task(original: Function) -> Function:
    from ol_authoring._compat import config
    from ol_authoring._resolution import decide

    def resolve(operator: Task, dag_id: str, task_id: str) -> EmissionPolicy:
        def decided() -> Decisions:  # as when a DAG's START lists its tasks
            return decide.for_task(config.rulebook(), operator, dag_id, task_id)

        return _answer(f"{dag_id}.{task_id}", decided, partial(original, operator, dag_id, task_id))

    return resolve


def _answer_for_dag(original: Function) -> Function:
    from ol_authoring._compat import config
    from ol_authoring._resolution import decide

    def resolve(dag_id: str, dag: DAG | None = None) -> EmissionPolicy:
        def decided() -> Decisions:
            return decide.for_dag(config.rulebook(), dag, dag_id)

        # The provider's controls after `emit` are about tasks, and stay at their defaults for a DAG.
        return _answer(dag_id, decided, partial(original, dag_id, dag), controls=1)

    return resolve


def _answer(
    name: str,
    decided: Callable[[], Decisions],
    ask_provider: Function,
    controls: int = len(PROVIDER_CONTROLS),
) -> EmissionPolicy:
    """The flags of the permit in force if that is this task's or DAG's, and otherwise a new decision."""
    permit = permits.in_force()
    try:
        if permit is None:
            patching.require_seams()  # or a listener's unpatched method may be asking
        flags = permit.flags if permit and permit.name == name else decided().flags(PROVIDER_CONTROLS)
        ours = _over_defaults(flags[:controls])
        # Controls that we do not know stay the provider's to decide.
        if len(vars(ours)) > len(PROVIDER_CONTROLS):
            return _with_flags(ask_provider(), flags[:controls])
        return ours
    except Exception as error:
        # A task that is only being listed in its DAG's event reports the fault with its own events.
        if permit is None or permit.name == name:
            audit.log_withheld(name, error)
        return _over_defaults(ALL_OFF)


@cache
def _over_defaults(flags: tuple[bool, ...]) -> EmissionPolicy:
    """The provider's answer for some flags. It is cached, as a DAG's START asks for each of its tasks."""
    return _with_flags(sys.modules[_RESOLVERS].EmissionPolicy.defaults(), flags)


def _with_flags(theirs: EmissionPolicy, flags: tuple[bool, ...]) -> EmissionPolicy:
    return dataclasses.replace(theirs, **dict(zip(PROVIDER_CONTROLS, flags, strict=False)))


def _on_lineage(original: Function) -> Function:
    from airflow.providers.openlineage.api.core import is_openlineage_active
    from airflow.providers.openlineage.utils import utils

    from ol_authoring._enforcement import issuer

    def permit_for(ti: TaskInstance | None) -> permits.Permit:
        try:
            if not is_openlineage_active():
                return permits.UNDECIDED
            if ti is None:
                ti = utils.get_task_instance_from_context()
            run, _, task = utils.get_dag_run_dag_and_task_from_ti(ti)
            return issuer.for_task(task, ti.dag_id, ti.task_id, run)
        except Exception:  # no task is found, which the provider reports itself
            return permits.UNDECIDED

    def emit_lineage(*args: object, **kwargs: Any) -> object:
        return permits.enter(permit_for(kwargs.get("task_instance")), original, *args, **kwargs)

    return emit_lineage


def _on_bare_event(original: Function) -> Function:
    """Issue the permit that the gate would, so that the event is withheld if the gate is missing."""
    from airflow.providers.openlineage.api.core import is_openlineage_active

    from ol_authoring._enforcement import issuer

    def emit(*args: object, **kwargs: object) -> object:
        if not is_openlineage_active():
            return original(*args, **kwargs)
        return permits.enter(permits.in_force() or issuer.for_bare_event(), original, *args, **kwargs)

    return emit


def _gate(original: Function) -> Function:
    from ol_authoring._enforcement import issuer, transport

    # A withheld event is returned all the same, as callers measure what they get back.
    def emit(self: OpenLineageAdapter, event: RunEvent) -> object:
        name = "an event"
        try:
            permit = permits.in_force()
            if permit in (None, permits.UNDECIDED):
                patching.require_seams()  # or a listener's unpatched method may have sent it
            if permit is None:
                permit = issuer.for_bare_event()
            name = permit.name
            if permit == permits.UNDECIDED:
                raise RuntimeError("the provider emitted an event without asking for a decision")
            if not permit.emit:
                return event
            if event.job.name != name and patching.missing_seam() and not current_task.current():
                patching.require_seams()  # a pool may have kept the permit that it was forked under
        except Exception as error:
            audit.log_withheld(name, error)
            return event
        return transport.emit(original, self, event, permit)

    return emit


def _copy_settings(original: Function, self: OpenLineageAdapter) -> object:
    """A client takes the names out of the provider's cached settings, so the next one would have none."""
    return copy.deepcopy(original(self))


def _mark_request(original: Function, request: Any, *args: object, **kwargs: object) -> object:
    from ol_authoring._enforcement import hand_offs  # not as the task runner is imported

    request.conf = hand_offs.conf_to_hand_on(request.conf, request.dag_run_id)
    return original(request, *args, **kwargs)


def _mark_arguments(original: Function, *args: object, conf: object = None, **kwargs: Any) -> object:
    from ol_authoring._enforcement import hand_offs

    return original(*args, conf=hand_offs.conf_to_hand_on(conf, kwargs.get("run_id")), **kwargs)


def _limit_spark(original: Function) -> Function:
    from ol_authoring._enforcement import hand_offs

    return lambda *args, **kwargs: hand_offs.limit_spark_properties(original(*args, **kwargs))


def _note_query_hooks(
    original: Function, task_instance: object, sql_extras: Sequence[Any], *args: object, **kwargs: object
) -> object:
    """A query's event does not say which hook has reported it."""
    permit = permits.in_force()
    if permit is None or permit.decisions is None:
        return original(task_instance, sql_extras, *args, **kwargs)
    hooks = tuple(objects.full_name(type(extra.context)) for extra in sql_extras)
    with permits.under(permit._replace(query_hooks=hooks)):
        return original(task_instance, sql_extras, *args, **kwargs)


def _skip_excluded(original: Function) -> Function:
    """Drop needless datasets at once: the collector holds 100 a side, and any displaces the outlets."""
    from ol_authoring._enforcement import hook_lineage

    store = "_inputs" if "input" in original.__name__ else "_outputs"

    def add(self: object, *args: object, **kwargs: object) -> None:
        collected = getattr(self, store, {})
        size = len(collected)
        original(self, *args, **kwargs)
        if len(collected) > size:
            newest = next(reversed(collected))
            if hook_lineage.is_excluded_or_merged_dataset(collected[newest], collected.values()):
                del collected[newest]

    return add
