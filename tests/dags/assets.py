"""Each form on `@asset`. An asset whose name starts with `on_` emits; `off_` does not."""

from airflow.sdk import Asset, asset

from ol_authoring import emission_policy, extend_global_openlineage_emission_policy, lineage_policy


@asset(schedule=None)
def on_plain() -> None: ...


@lineage_policy(emit=False)
@asset(schedule=None)
def off_above() -> None: ...


@asset(schedule=None)
@lineage_policy(emit=False)
def off_below() -> None: ...


@lineage_policy(emit=False)
@asset.multi(schedule=None, outlets=[Asset("a"), Asset("b")])
def off_multi_above() -> None: ...


@asset.multi(schedule=None, outlets=[Asset("c"), Asset("d")])
@lineage_policy(emit_task_events=False, emit_dag_events=False)
def off_multi_below() -> None: ...


@lineage_policy(emit=False)
@asset(schedule=None)
@lineage_policy(emit=True)
def on_nearest() -> None: ...


@asset(schedule=None)
def off_extended() -> None: ...


extend_global_openlineage_emission_policy(off_extended, emit=False)

with emission_policy(emit=False):

    @asset(schedule=None)
    def off_block() -> None: ...
