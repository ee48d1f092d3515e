"""Wrong kinds, paths and regexes. Each statement that is marked raises PolicyError when it runs."""

from airflow_names import DAG, BashOperator, EmptyOperator, task

import ol_authoring
from ol_authoring import Controls, Policy, emission_policy, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend

FIELDS = ["people"]
operator = EmptyOperator(task_id="a")


def load() -> None: ...


Policy(include_only="lineage")  # wrong
Policy(exclude_fields="people")  # wrong
Policy(include_only=[1])  # wrong
Policy(exclude_fields=True)  # wrong
Policy(**Controls(include_only="lineage"))  # wrong
lineage_policy(include_only="lineage")  # wrong
emission_policy(exclude_fields="people")  # wrong
extend(operator, include_only="lineage")  # wrong
lineage_policy({"include_only": "lineage"})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"include_only": "lineage"})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"exclude_fields": "people"})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"exclude_fields": [1]})  # wrong: plugin

Policy(include_only=["peple"])  # wrong: plugin
Policy(include_only=["schema"])  # wrong: plugin
Policy(include_only=[""])  # wrong: plugin
Policy(include_only=["run..facets"])  # wrong: plugin
Policy(include_only=["outputs[0].facets"])  # wrong: plugin
Policy(include_only=["facets.airflow"])  # wrong: plugin
Policy(exclude_fields=["peple"])  # wrong: plugin
Policy(exclude_fields=["lineage"])  # wrong: plugin
Policy(exclude_fields=["everything"])  # wrong: plugin
Policy(exclude_fields=["run.facts.airflow"])  # wrong: plugin
Policy(exclude_fields=["job.name"])  # wrong: plugin
Policy(exclude_datasets=["*.csv"])  # wrong: plugin
Policy(exclude_facets=[""])  # wrong: plugin

Policy(include_only=("docs", "peple"))  # wrong: plugin
Policy(include_only={"docs", "peple"})  # wrong: plugin
Policy(include_only=[FIELDS[0], *FIELDS, "peple"])  # wrong: plugin
Policy(
    include_only=[
        "peple",  # wrong: plugin
        "docs",
        "tgas",  # wrong: plugin
    ],
)

ol_authoring.Policy(include_only=["peple"])  # wrong: plugin
ol_authoring.lineage_policy(include_only=["peple"])  # wrong: plugin
lineage_policy(exclude_fields=["lineage"])  # wrong: plugin
lineage_policy({"include_only": ["peple"]})  # wrong: plugin
emission_policy(Policy(), include_only=["peple"])  # wrong: plugin
emission_policy(Policy(include_only=["peple"]))  # wrong: plugin
emission_policy({"exclude_fields": ["run..facets"]})  # wrong: plugin
extend(operator, include_only=["peple"])  # wrong: plugin
extend(operator, {"exclude_fields": ["lineage"]})  # wrong: plugin
DAG("a", schedule=None, default_args={"lineage_policy": Policy(include_only=["peple"])})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"include_only": ["peple"]})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"exclude_fields": ("lineage",)})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"exclude_fields": {"run..facets"}})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy=Policy(include_only=["peple"]))  # wrong: plugin
BashOperator.partial(task_id="a", lineage_policy={"include_only": ["peple"]})  # wrong: plugin
task(lineage_policy={"include_only": ["peple"]})(load)  # wrong: plugin
task(lineage_policy=Policy(include_only=["peple"]))(load)  # wrong: plugin

Policy(mask="secrets")  # wrong
Policy(mask_patterns="E-1")  # wrong
Policy(rename_datasets=["a/b"])  # wrong
Policy(rename_datasets={"a/b": None})  # wrong
Policy(max_event_bytes="300000")  # wrong
Policy(max_event_bytes=3e5)  # wrong
Policy(mask=["secret"])  # wrong: plugin
Policy(mask_patterns=["E-("])  # wrong: plugin
Policy(rename_datasets={"a/.*": r"a/\1"})  # wrong: plugin
Policy(rename_datasets={"a/(": "a/b"})  # wrong: plugin
Policy(max_event_bytes=0)  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"mask": ["passwords"]})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"rename_datasets": {"a/.*": r"a/\1"}})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"rename_datasets": ["a/b"]})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy={"max_event_bytes": "300 KB"})  # wrong: plugin
