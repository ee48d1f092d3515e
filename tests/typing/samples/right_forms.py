"""Right uses of Policy, the decorator, the block and extend_…, and the types that they keep."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from airflow_names import (
    DAG,
    BaseOperator,
    BashOperator,
    MappedOperator,
    Task,
    TaskGroup,
    XComArg,
    dag,
    task,
    task_group,
)
from typing_extensions import assert_type

from ol_authoring import Controls, Policy, emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend

FACETS = ["sql", "schema"]
QUIET = Policy(emit=False, hook_lineage=None)
TYPED: Controls = {"emit": False, "exclude_facets": FACETS}
FLAGS = {"emit": False}
MIXED = {"emit": False, "exclude_facets": ["sql"]}
LOADED: dict[str, Any] = {"emit": False}
READ_ONLY: Mapping[str, bool] = FLAGS

assert_type(QUIET | Policy(include_sql=False), Policy)
Policy(exclude_facets=FACETS, exclude_datasets=[])
Policy(exclude_facets=("sql", "schema"), exclude_datasets=())
Policy(exclude_facets={"sql"}, exclude_datasets=frozenset({"s3://.*"}))
Policy(**TYPED)
Policy(**LOADED)

lineage_policy(QUIET, include_sql=False)
lineage_policy(None)
lineage_policy(TYPED)
lineage_policy(FLAGS)
lineage_policy(MIXED)
lineage_policy(LOADED)
lineage_policy(READ_ONLY)
lineage_policy({"emit": False, "exclude_facets": []})
lineage_policy({**FLAGS, "include_sql": False})
lineage_policy(dict(emit=False))  # noqa: C408
lineage_policy(*[FLAGS], **LOADED)
emission_policy(FLAGS)
emission_policy(MIXED, exclude_datasets=["s3://.*"])

private = lineage_policy(include_source_code=False)


@private
@task
def above(day: str) -> int:
    return len(day)


@task(retries=1)
@lineage_policy(QUIET)
def below(day: str, limit: int = 1) -> int:
    return len(day) + limit


@task
def undecorated(day: str) -> int:
    return len(day)


@private
def plain(day: str, *, limit: int) -> list[str]:
    return [day] * limit


@private
async def waits(day: str) -> int:
    return len(day)


async def awaits() -> None:
    assert_type(await waits("monday"), int)


@private
@task_group
def group_above(day: str) -> None:
    above(day)


@task_group(group_id="below")
@private
def group_below(day: str) -> None:
    above(day)


@private
class Export(BaseOperator):
    def __init__(self, *, table: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.table = table


class DailyExport(Export): ...


@private
@dag(schedule=None)
def factory_above(region: str = "eu") -> None: ...


@dag(schedule=None)
@private
def factory_below(region: str = "eu") -> None: ...


def keeps_a_task(decorated: "Task[[str], int]") -> None:
    assert_type(private(decorated), "Task[[str], int]")
    assert_type(private(decorated).partial(), "Task[[str], int]")
    assert_type(private(decorated).override(retries=1), "Task[[str], int]")


assert_type(factory_above(), DAG)
assert_type(factory_below(), DAG)
assert_type(plain("monday", limit=2), list[str])
assert_type(private(Export), type[Export])

forms = DAG("forms", schedule=None)
with forms, emission_policy(QUIET, include_sql=False):
    assert_type(above("monday"), XComArg)
    assert_type(above.function("monday"), int)
    assert_type(above.expand(day=["monday"]), XComArg)
    assert_type(above.override(task_id="other")(day="monday"), XComArg)
    assert_type(below("monday", limit=2), XComArg)
    assert_type(below.partial(limit=2).expand(day=["monday"]), XComArg)
    assert_type(private(undecorated).expand(day=["monday"]), XComArg)
    group_above("monday")
    group_above.override(group_id="other")(day="monday")
    group_below.expand(day=["monday"])
    assert_type(Export(task_id="export", table="orders").table, str)
    assert_type(DailyExport(task_id="daily", table="orders"), DailyExport)
    assert_type(Export.partial(task_id="exports").expand(table=["orders"]), MappedOperator)

    bash = BashOperator(task_id="bash", bash_command="true")
    assert_type(extend(bash, emit=False), BashOperator)
    partial(extend, bash)(emit=False)
    partial(extend, emit=False)(bash, FLAGS)
    assert_type(extend([bash], QUIET), list[BashOperator])
    assert_type(extend(above("monday"), FLAGS), XComArg)
    assert_type(extend(TaskGroup("group"), {"emit": False}), TaskGroup)

assert_type(extend(forms, MIXED, emit_dag_events=False), DAG)
assert_type(explain(bash)["emit"].locked, bool)
