"""Right kinds and paths, and items that are not known before the code runs."""

# ruff: noqa: C408, RUF005

from typing import Final

from airflow_names import DAG, EmptyOperator, task

from ol_authoring import Controls, Policy, emission_policy, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend

FIELDS: list[str] = ["people", "run.facets.airflow.task.op_kwargs"]
INFERRED = ["people", "docs"]
AS_TUPLE = ("people", "outputs.facets.schema")
AS_SET = {"lineage", "people"}
PEOPLE: Final = "people"
FACET = "schema"
TYPED: Controls = {"include_only": ["lineage", "outputs.facets.schema"], "exclude_fields": FIELDS}


def spelt(words: list[str]) -> list[str]:
    return [word.lower() for word in words]


Policy(include_only=["lineage", "people"], exclude_fields=["people", "docs"])
Policy(include_only=["everything"], exclude_fields=None)
Policy(include_only=[], exclude_fields=[])
Policy(include_only=(), exclude_fields=set())
Policy(include_only=["outputs.facets.schema"], exclude_fields=["*.facets.documentation"])
Policy(include_only=["people", "outputs.facets.schema"], exclude_fields=["sql", "run.facets.our_own"])
Policy(include_only=("people", "outputs.facets.schema"), exclude_fields=("sql",))
Policy(include_only={"people", "outputs.facets.schema"}, exclude_fields={"sql"})
Policy(include_only=frozenset({"people"}), exclude_fields=frozenset(["sql", "run.facets.our_own"]))
Policy(include_only=FIELDS, exclude_fields=FIELDS)
Policy(include_only=INFERRED, exclude_fields=AS_TUPLE)
Policy(include_only=AS_SET | {"docs"}, exclude_fields=AS_SET - {"lineage"})
Policy(include_only=[*FIELDS, "docs"], exclude_fields=FIELDS + ["docs"])
Policy(include_only=["docs"] + FIELDS, exclude_fields=["sql"] if FIELDS else [])
Policy(include_only=sorted(AS_SET), exclude_fields=list(AS_TUPLE))
Policy(include_only=[PEOPLE, FIELDS[1], f"outputs.facets.{FACET}", "outputs.facets." + FACET])
Policy(include_only=spelt(["PEOPLE"]), exclude_fields=["PEOPLE".lower()])
Policy(exclude_fields=[kind for kind in ["lineage", "people"] if kind != "lineage"])
Policy(exclude_facets=["lineage"], exclude_datasets=[r"s3://vault/\d+/.*"])
Policy(**TYPED)

lineage_policy(include_only=["people", "outputs.facets.schema"], exclude_fields=FIELDS)
lineage_policy({"include_only": ["people", "outputs.facets.schema"], "exclude_fields": FIELDS})
emission_policy(TYPED, include_only=FIELDS, exclude_fields=["run.facets.airflow.task.op_kwargs"])
task(lineage_policy={"include_only": ["lineage"], "exclude_fields": FIELDS})

with DAG("items", schedule=None, default_args={"lineage_policy": Policy(include_only=["people"])}):
    EmptyOperator(task_id="kinds", lineage_policy={"include_only": ["lineage"], "exclude_fields": ["sql"]})
    EmptyOperator(task_id="paths", lineage_policy={"include_only": ["people", "outputs.facets.schema"]})
    EmptyOperator(task_id="empty", lineage_policy={"include_only": [], "exclude_fields": ()})
    EmptyOperator(task_id="variable", lineage_policy={"include_only": FIELDS, "exclude_fields": INFERRED})
    EmptyOperator(task_id="mixed", lineage_policy={"exclude_fields": [*FIELDS, f"outputs.facets.{FACET}"]})
    EmptyOperator(task_id="call", lineage_policy=dict(include_only={"docs"}, exclude_fields=AS_TUPLE))
    extend(EmptyOperator(task_id="extended"), include_only=FIELDS, exclude_fields=["outputs.facets.schema"])

MASKS = ["secrets", "emails"]
RENAMES = {r"s3://lake/(\w+)/dt=.*": r"s3://lake/\1"}

Policy(mask=["secrets", "sql_literals"], mask_patterns=[r"E-\d{5}"], max_event_bytes=300_000)
Policy(mask=MASKS, rename_datasets=RENAMES, max_event_bytes=None)
Policy(rename_datasets={**RENAMES, "a/(.*)": r"b/\1", f"a/{FACET}": "a/b"}, max_event_bytes=300 * 1000)
task(lineage_policy={"mask": MASKS, "rename_datasets": RENAMES, "max_event_bytes": 300_000})
task(lineage_policy={"mask": ["cards"], "rename_datasets": {"a/(.*)": r"b/\1"}, "mask_patterns": ()})
