"""DAGs for a real scheduler. Each silenced `off_` task has an `on_` twin that differs in nothing else."""

import os
import signal
import time
from datetime import timedelta
from pathlib import Path

from airflow.providers.common.compat.sdk import AirflowSkipException
from airflow.providers.openlineage.api.emission_policy import (
    extend_global_openlineage_emission_policy as providers_extend,
)
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.providers.standard.triggers.file import FileTrigger
from pendulum import datetime

from ol_authoring import emission_policy
from tests.support.compat import DAG, Asset, BaseOperator, BashOperator, bash

ENDINGS = ("succeed", "fail", "retry", "skip", "defer", "die")
TABLE = Asset("file:///shared/table")
PRIVATE = Asset("file:///shared/private")


class Ends(BaseOperator):
    def execute(self, context):
        ending = self.task_id.partition("_")[2]
        if ending == "fail" or (ending == "retry" and context["ti"].try_number == 1):
            raise ValueError("as planned")
        if ending == "skip":
            raise AirflowSkipException
        if ending == "defer":
            self.defer(
                trigger=FileTrigger(f"{os.environ['AIRFLOW_HOME']}/resume", poke_interval=1),
                method_name="resume",
            )
        if ending == "die":
            os.kill(os.getpid(), signal.SIGKILL)

    def resume(self, context, event=None):
        pass


class HangingExtractor(BashOperator):
    def get_openlineage_facets_on_start(self):
        Path(os.environ["AIRFLOW_HOME"], f"extracted-{self.task_id}").touch()
        time.sleep(600 if self.task_id == "extraction_off" else 0)


with DAG("endings", schedule=None, default_args={"retry_delay": timedelta(0)}):
    for ending in ENDINGS:
        Ends(task_id=f"on_{ending}", retries=int(ending == "retry"))
        Ends(task_id=f"off_{ending}", retries=int(ending == "retry"), lineage_policy={"emit": False})
    HangingExtractor(task_id="extraction_on", bash_command="true")
    HangingExtractor(
        task_id="extraction_off", bash_command="true", lineage_policy={"extract_operator_metadata": False}
    )

with DAG("producer", schedule=None), emission_policy(emit=False, hide_silenced_tasks=True):
    bash("secret_writer", outlets=[TABLE])
    TriggerDagRunOperator(task_id="secret_trigger", trigger_dag_id="triggered")


def add_extra(context, result):
    context["outlet_events"][TABLE].extra = {"customer": "c-7731", "contact": "zoe@example.org"}


def add_private_extra(context, result):
    context["outlet_events"][PRIVATE].extra = {"customer": "p-7731"}


with DAG("listed_producer", schedule=None, default_args={"lineage_policy": {"include_only": ["lineage"]}}):
    bash("writer", outlets=[PRIVATE], post_execute=add_private_extra)


def add_conf(context, result):
    context["outlet_events"][PRIVATE].extra = {"for": context["dag_run"].conf["who"], "stays": "s-7731"}


for dag_id, is_sent in [("conf_producer", False), ("conf_producer_twin", True)]:
    with DAG(dag_id, schedule=None, default_args={"lineage_policy": {"include_run_conf": is_sent}}) as dag:
        bash("writer", outlets=[PRIVATE], post_execute=add_conf)
    globals()[dag_id] = dag

with DAG("subscriber", schedule=[PRIVATE], start_date=datetime(2024, 1, 1)):
    EmptyOperator(task_id="read")

with DAG("open_producer", schedule=None):
    bash("open_writer", outlets=[TABLE], post_execute=add_extra, lineage_policy={"mask": ["emails"]})
    TriggerDagRunOperator(task_id="open_trigger", trigger_dag_id="triggered")

# Empty tasks end in the scheduler, which keeps these runs short.
with DAG("consumer", schedule=[TABLE], start_date=datetime(2024, 1, 1)):
    EmptyOperator(task_id="read")

with (
    emission_policy(include_only=["lineage"]),
    DAG("listed_consumer", schedule=[TABLE], start_date=datetime(2024, 1, 1)),
):
    EmptyOperator(task_id="read")

with DAG("triggered", schedule=None):
    EmptyOperator(task_id="read")

with DAG("off_dag", schedule=None, default_args={"lineage_policy": {"emit_dag_events": False}}):
    bash("on_task")

with DAG("form", schedule=None) as form:
    providers_extend(form, emit=True)  # this puts the provider's flags into the trigger form
    bash("on_task")
    providers_extend(bash("off_flag"), emit=False)

with DAG("by_cluster_policy", schedule=None):
    bash("on_task")
    BashOperator.partial(task_id="off_mapped").expand(bash_command=["true"])


class Vault(BashOperator):
    pass


class TeamVault(Vault):
    pass


with DAG("by_class", schedule=None):
    TeamVault(task_id="off_subclass", bash_command="true")
    TeamVault.partial(task_id="off_mapped").expand(bash_command=["true"])
    bash("on_task")

with DAG("hot", schedule=None):
    EmptyOperator(task_id="nothing")
