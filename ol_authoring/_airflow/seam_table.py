"""Every patch that we make: its target in the installed Airflow, its wrapper, and why it is needed."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from ol_authoring._airflow import versions
from ol_authoring._airflow.versions import PROVIDER


class Seam(NamedTuple):
    module: str
    attribute: str
    #: `module.function` in this package. It takes the original and returns what replaces it.
    wrapper: str
    why: str
    #: Whether the target is in a package that need not be installed.
    optional: bool = False

    def __str__(self) -> str:
        return f"{self.module}.{self.attribute}"


@cache
def table() -> tuple[Seam, ...]:
    return (*_authoring(), *_transport_of_policy(), *_enforcement())


def _authoring() -> list[Seam]:
    at, version = versions.modules(), versions.airflow()
    made = "__init__" if version < (3, 0) else "__attrs_post_init__"
    keyword, blocks = "takes the keyword", "notes the open blocks"
    ships = "keeps our decorator out of source that is shipped to another interpreter"
    seams = [
        Seam(at.operator, "BaseOperator.__init__", "capture.operator_init", f"{keyword}, {blocks}"),
        Seam(at.operator, "BaseOperator.partial.class_method", "capture.operator_partial", keyword),
        Seam(at.mapped, "MappedOperator.__attrs_post_init__", "capture.mapped_made", blocks),
        Seam(at.task_decorator, "_TaskDecorator.__attrs_post_init__", "capture.decorator_made", keyword),
        Seam(at.task_decorator, "_TaskDecorator.override", "capture.decorator_override", keyword),
        Seam(at.task_decorator, "_TaskDecorator.partial", "capture.decorator_partial", keyword),
        Seam(at.task_decorator, "_TaskDecorator._expand", "capture.decorator_expand", "keeps default_args"),
        Seam(at.group, f"TaskGroup.{made}", "capture.group_made", blocks),
        Seam(at.group, "TaskGroup.__enter__", "capture.group_entered", "ranks a group among blocks"),
        Seam(at.group, "TaskGroup.__exit__", "capture.group_left", "ranks a group among blocks"),
        Seam(at.task_decorator, "DecoratedOperator.get_python_source", "shipped_source.without_ours", ships),
    ]
    for module, cls in (
        (at.mapped, "OperatorPartial"),
        (at.task_decorator, "_TaskDecorator"),
        (at.group_decorator, "_TaskGroupFactory"),
    ):
        for method in ("expand", "expand_kwargs"):
            seams.append(Seam(module, f"{cls}.{method}", "capture.expand", "refuses a mapped policy"))
    venv = "_BasePythonVirtualenvOperator.get_python_source", "shipped_source.without_ours", ships
    seams.append(Seam("airflow.providers.standard.operators.python", *venv, optional=True))
    if version < (3, 0):
        seams.append(Seam("airflow.operators.python", *venv))
        # The last step of DAG.__init__, which cannot be wrapped itself: it reads `fileloc` off the stack.
        seams.append(Seam(at.group, "TaskGroup.create_root", "capture.root_made", blocks))
    else:
        seams.append(Seam(at.dag, "DAG.__attrs_post_init__", "capture.dag_made", blocks))
    if version == (3, 0):
        seams.append(Seam("airflow.models.dag", "DAG.from_sdk_dag", "capture.dag_converted", "keeps layers"))
    return seams


def _transport_of_policy() -> list[Seam]:
    serializer = "SerializedDAG" if versions.airflow() < (3, 2) else "DagSerialization"
    return [
        Seam(
            "airflow.serialization.serialized_objects",
            f"{serializer}.serialize_dag",
            "recording.serialize_dag",
            "writes the record",
        ),
        Seam(
            f"{PROVIDER}.utils.utils",
            "TaskInfoComplete.excludes",
            "recording.not_in_task_info",
            "keeps a task's layers out of full task info",
        ),
        Seam(
            versions.modules().param,
            "process_params",
            "provider_flags.before_conf",
            "saves the provider's flags before a run's conf can change them",
        ),
    ]


def _enforcement() -> list[Seam]:
    resolver, listener = f"{PROVIDER}.utils.emission_policy", f"{PROVIDER}.plugins.listener"
    ours, owner = "gives our decision", "ties the decision to the events that follow"
    carry = "carries the decision to the fork, thread or pool that emits"
    seams = [
        Seam(resolver, "resolve_task_emission_policy", "resolvers.resolve_task", ours),
        Seam(resolver, "resolve_dag_emission_policy", "resolvers.resolve_dag", ours),
        Seam(f"{PROVIDER}.utils.utils", "get_airflow_job_facet", "resolvers.listing", "logs no decisions"),
        Seam(f"{PROVIDER}.plugins.adapter", "OpenLineageAdapter.emit", "gate.emit", "withholds and redacts"),
        Seam(f"{PROVIDER}.api.datasets", "emit_dataset_lineage", "listener.api_call", owner),
        Seam(f"{PROVIDER}.api.sql", "emit_query_lineage", "listener.api_call", owner),
        Seam(
            "airflow.providers.standard.utils.openlineage",
            "safe_inject_openlineage_properties_into_dagrun_conf",
            "listener.name_parent",
            "keeps a hidden task's name out of the run that it triggers",
            optional=True,
        ),
    ]
    for method, wrapper, why in (
        *(
            (f"_on_task_instance_{s}", "task_event", owner)
            for s in ("running", "success", "failed", "skipped")
        ),
        *((f"on_dag_run_{s}", "dag_event", owner) for s in ("running", "success", "failed")),
        ("_on_task_instance_manual_state_change", "state_change", "decides where no task object is at hand"),
        ("_execute", "carry", carry),
        ("submit_callable", "carry", carry),
    ):
        seams.append(Seam(listener, f"OpenLineageListener.{method}", f"listener.{wrapper}", why))
    asset = "dataset" if versions.airflow() < (3, 0) else "asset"
    for side in ("input", "output"):
        seams.append(
            Seam(
                versions.modules().hook_lineage,
                f"HookLineageCollector.add_{side}_{asset}",
                f"hook_lineage.add_{side}",
                "keeps excluded datasets from filling the collector",
            )
        )
    return seams
