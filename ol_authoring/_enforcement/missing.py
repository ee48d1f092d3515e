"""Which events cannot do without a seam that is missing. Each check raises MissingSeamError for those."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from ol_authoring._authoring import marks
from ol_authoring._compat import installation, versions, written
from ol_authoring._compat.patching import MissingSeamError
from ol_authoring._enforcement import permits, running
from ol_authoring._enforcement.permits import PROVIDER_CONTROLS, Permit
from ol_authoring._redaction.plan import NOTHING, RedactionPlan
from ol_authoring._resolution import provider_flags
from ol_authoring._resolution.hidden import HiddenIds

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun

    from ol_authoring._compat.objects import Task
    from ol_authoring._decisions.decision import Decisions

_GATE = "OpenLineageAdapter.emit"
_TO_THREAD = "OpenLineageListener._execute"
_TO_POOL = "OpenLineageListener.submit_callable"
_LISTENER_CALLS = (
    "OpenLineageListener._on_task_instance_running",
    "OpenLineageListener._on_task_instance_success",
    "OpenLineageListener._on_task_instance_failed",
    "OpenLineageListener._on_task_instance_skipped",
    "OpenLineageListener._on_task_instance_manual_state_change",
    "OpenLineageListener.on_dag_run_running",
    "OpenLineageListener.on_dag_run_success",
    "OpenLineageListener.on_dag_run_failed",
)
_API_CALLS = ("emit_dataset_lineage", "emit_query_lineage")
_STARTED_BY_ASSETS = ("asset_triggered", "dataset_triggered")


def check_task(permit: Permit, decisions: Decisions, task: Task, run: DagRun | None, *, pooled: bool) -> None:
    """For a task's event. `pooled` says whether the provider builds it in its process pool."""
    if not permit.emit or not installation.missing_seams():
        return
    if _takes_anything_out(permit.plan):
        _require([_GATE, _TO_POOL if pooled else _TO_THREAD])
    if _conf_sets_flags(run):
        _require(["process_params", "resolve_task_emission_policy"])
    if any(_is_switched_off(decisions, control) for control in PROVIDER_CONTROLS):
        _require(["resolve_task_emission_policy"])
    if decisions.flag("include_full_task_info") and marks.ATTRIBUTE in written.attributes_of(task):
        _require(["TaskInfoComplete.excludes"])


def check_dag(permit: Permit, run: DagRun) -> None:
    """For a DAG's event. If assets started the run, the gate also applies the policies of other DAGs."""
    if not permit.emit or not installation.missing_seams():
        return
    if permit.plan is not None or run.run_type in _STARTED_BY_ASSETS:
        _require([_GATE, _TO_POOL])
    if _conf_sets_flags(run):
        _require(["process_params"])


def check_unowned(permit: Permit) -> None:
    """For an event of no task. Without the seams that tell a call's task, it may be a task's after all."""
    if not permit.emit or not installation.missing_seams():
        return
    if permit.plan is not None:
        _require([_GATE])
    _require([*_API_CALLS, *(seam.attribute for seam in running.seams(versions.release()))])


def check_without_permit() -> None:
    """For a call into the provider that has no permit: it may come from a listener's unpatched method."""
    _require(_LISTENER_CALLS)


def check_has_permit() -> None:
    if permits.in_force() is None:
        check_without_permit()


def check_permit_is_own() -> None:
    """A pool's process keeps the permit that it was forked under, unless each event brings its own."""
    if _TO_POOL in installation.missing_seams():
        check_without_permit()


def check_gate() -> None:
    _require([_GATE])


def _require(attributes: Iterable[str]) -> None:
    faults = installation.missing_seams()
    for attribute in attributes:
        if attribute in faults:
            raise MissingSeamError(faults[attribute])


def _takes_anything_out(plan: RedactionPlan | None) -> bool:
    """Where any DAG may hide tasks, each task has a plan, which looks for hidden ids only when asked."""
    if plan is None:
        return False
    if isinstance(plan.hidden, HiddenIds) and not plan.hidden.all():
        return replace(plan, dag_id="", hidden=frozenset()) != NOTHING
    return True


def _conf_sets_flags(run: DagRun | None) -> bool:
    return run is not None and provider_flags.are_in(run.conf or {})


def _is_switched_off(decisions: Decisions, control: str) -> bool:
    """Whether a rule or a policy turns the control off, which the provider by itself may not know."""
    decision = decisions.by_control[control]
    return not decision.value and decision.source != "default"
