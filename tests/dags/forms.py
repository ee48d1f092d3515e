"""Every authoring form on every kind of task. A task whose name starts with `on_` emits; `off_` does not."""

import sys

from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as providers_extend,
)

import ol_authoring as ol
from ol_authoring import Policy, emission_policy, extend_global_openlineage_emission_policy, lineage_policy
from tests.support.compat import (
    BashOperator,
    PythonOperator,
    PythonVirtualenvOperator,
    bash,
    dag,
    task,
    task_group,
)

OFF = Policy(emit=False)
silenced = lineage_policy(OFF)
VENV = {"system_site_packages": False, "expect_airflow": False}


@lineage_policy(emit=False)
class QuietOperator(BashOperator):
    pass


@silenced
def plain_function():
    return 1


@lineage_policy(include_source_code=False)
@dag(schedule=None, default_args={"retries": 3})
def forms():
    @task
    def work(x=0):
        return x

    bash("on_classic")
    bash("on_with_source", bash_command="echo visible-source", lineage_policy={"include_source_code": True})
    bash("off_keyword", lineage_policy=OFF)
    bash("off_default_args", default_args={"lineage_policy": OFF})
    QuietOperator(task_id="off_class", bash_command="true")
    PythonOperator(task_id="off_callable", python_callable=plain_function)
    extend_global_openlineage_emission_policy(bash("off_extend"), emit=False)
    providers_extend(bash("off_provider"), emit=False)

    @lineage_policy(emit=False)
    @task
    def off_above(): ...

    @task
    @lineage_policy(emit=False)
    def off_below(): ...

    @task.branch(lineage_policy={"emit": False})
    def off_branch():
        return "on_taskflow"

    off_above(), off_below()
    off_branch() >> work.override(task_id="on_taskflow")()
    work.override(task_id="off_override", lineage_policy=OFF)()

    BashOperator.partial(task_id="off_mapped", lineage_policy=OFF).expand(bash_command=["true"])
    silenced(work).override(task_id="off_mapped_taskflow").expand(x=[1])

    with emission_policy(OFF):
        bash("off_block")
        BashOperator.partial(task_id="on_mapped", lineage_policy={"emit": True}).expand(
            bash_command=["true"] * 2
        )

    @ol.lineage_policy(
        emit=False,
    )
    @task.virtualenv(**VENV)
    def off_virtualenv():
        return 1

    @task.external_python(python=sys.executable, expect_airflow=False, lineage_policy={"emit": True})
    @silenced
    def on_external():
        return 1

    off_virtualenv(), on_external()
    PythonVirtualenvOperator(task_id="off_classic_virtualenv", python_callable=plain_function, **VENV)

    @silenced
    @task_group
    def group():
        return work.override(task_id="off_last")(work.override(task_id="off_first")())

    @task_group
    @silenced
    def mapped_group(x):
        work.override(task_id="off_inner")(x)
        work.override(task_id="on_inner", lineage_policy={"emit": True})(x)

    group()
    mapped_group.expand(x=[1])

    bash("off_rule")
    bash("on_over_rule", lineage_policy={"emit": True})
    bash("off_locked", lineage_policy={"emit": True})


forms_dag = forms()
