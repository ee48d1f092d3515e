"""`rename_datasets`: new names, where they apply, and how datasets merge."""

import json

import pytest
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import Dataset, InputDataset

from ol_authoring import redact
from tests.support.redaction import error, plan, redacted, task_info

pytestmark = pytest.mark.once
columns = facets.column_lineage_dataset
BY_TABLE = plan(rename_datasets={r"s3://lake/(\w+)/dt=.*": r"s3://lake/\1"})


def names(datasets):
    return [(dataset["namespace"], dataset["name"]) for dataset in datasets]


def inputs(plan, *datasets):
    return redacted(plan, inputs=datasets)["inputs"]


@pytest.mark.parametrize(
    ("old", "renames", "new"),
    [
        (("s3://lake", "a/dt=1"), {"s3://lake/a/.*": "s3://lake/a"}, ("s3://lake", "a")),
        (("s3://lake", "a/dt=1"), {"s3://lake/a": "s3://lake/b"}, ("s3://lake", "a/dt=1")),
        (
            ("pg://10.0.0.7:5432", "hr.pay"),
            {"pg://[^/]*/(.*)": r"pg://db:5432/\1"},
            ("pg://db:5432", "hr.pay"),
        ),
        (("arn:glue/eu", "table/a_1"), {r"(.*)_\d": r"\1"}, ("arn:glue/eu", "table/a")),
        (("bigquery", "p.tmp.a"), {r"bigquery/p\.tmp\.(?P<t>.*)": r"scratch/x/\g<t>"}, ("scratch", "x/a")),
        (("file", "/in/a_1.csv"), {r"file//in/a_\d\.csv": "file//in/a"}, ("file", "/in/a")),
        (("file", "/in/a_1.csv"), {r"file:///in/a_\d\.csv": "file:///in/a"}, ("file", "/in/a")),
        (("db", "a"), {"db/.": "db/first", "db/a": "db/second"}, ("db", "first")),
        (("db", "a"), {"db/a": "db/b", "db/b": "db/c"}, ("db", "b")),
        (("db", "a"), {"db/(.*)": r"db/old_\1"}, ("db", "old_a")),
    ],
)
def test_the_first_full_match_gives_the_new_name(old, renames, new):
    assert names(inputs(plan(rename_datasets=renames), Dataset(*old))) == [new]


def test_column_lineage_follows_and_origins_that_become_one_are_listed_once():
    origins = [columns.InputField("s3://lake", f"clicks/dt={day}", "id") for day in (1, 2)]
    lineage = {"columnLineage": columns.ColumnLineageDatasetFacet({"id": columns.Fields(origins)})}
    (dataset,) = inputs(BY_TABLE, Dataset("db", "daily", facets=lineage))
    assert names(dataset["facets"]["columnLineage"]["fields"]["id"]["inputFields"]) == [
        ("s3://lake", "clicks")
    ]


def test_inlets_and_outlets_follow_and_free_text_stays():
    assets = [{"uri": f"s3://lake/clicks/dt={day}", "name": f"clicks of day {day}"} for day in (1, 2)]
    renamed = str([{"uri": "s3://lake/clicks", "name": "s3://lake/clicks"}])
    assert task_info(BY_TABLE, inlets=str(assets), outlets="[]") == {"inlets": renamed, "outlets": "[]"}
    assert error(BY_TABLE, "no s3://lake/clicks/dt=1")["message"] == "no s3://lake/clicks/dt=1"


def test_aliases_and_locations_go_if_they_give_the_old_name_away():
    aliases = [
        facets.symlinks_dataset.Identifier("hive", name, "TABLE") for name in ("tmp_layoffs", "staging")
    ]
    described = {
        "symlinks": facets.symlinks_dataset.SymlinksDatasetFacet(aliases),
        "dataSource": facets.datasource_dataset.DatasourceDatasetFacet("hr", "pg://db/hr/tmp_layoffs"),
        "storage": facets.storage_dataset.StorageDatasetFacet("iceberg"),
    }
    secret = plan(rename_datasets={"pg://db/hr.tmp_layoffs": "pg://db/hr.tmp"})
    (dataset,) = inputs(secret, Dataset("pg://db", "hr.tmp_layoffs", facets=described))
    assert "layoffs" not in json.dumps(dataset)
    assert set(dataset["facets"]) == {"storage", "symlinks"}
    assert names(dataset["facets"]["symlinks"]["identifiers"]) == [("hive", "staging")]


def partition(day, column_names, rows):
    fields = [facets.schema_dataset.SchemaDatasetFacetFields(name) for name in column_names]
    described = {
        "schema": facets.schema_dataset.SchemaDatasetFacet(fields),
        "version": facets.dataset_version_dataset.DatasetVersionDatasetFacet(f"v{day}"),
        "storage": facets.storage_dataset.StorageDatasetFacet("iceberg"),
    }
    counts = {"inputStatistics": facets.input_statistics_input_dataset.InputStatisticsInputDatasetFacet(rows)}
    return InputDataset("s3://lake", f"clicks/dt={day}", facets=described, inputFacets=counts)


def test_datasets_with_one_name_merge():
    merged, other = inputs(BY_TABLE, partition(1, "ab", 10), Dataset("db", "users"), partition(2, "bc", 5))
    assert names([merged, other]) == [("s3://lake", "clicks"), ("db", "users")]
    assert [column["name"] for column in merged["facets"]["schema"]["fields"]] == ["a", "b", "c"]
    assert merged["inputFacets"]["inputStatistics"]["rowCount"] == 15
    assert list(merged["facets"]) == ["schema", "storage"]


def test_equal_counts_of_partitions_add_up_and_a_dataset_that_is_listed_twice_counts_once():
    def counted(day):
        described = {"inputStatistics": {"rowCount": 100}, "dataQualityMetrics": {"rowCount": 100}}
        return {"namespace": "s3://lake", "name": f"clicks/dt={day}", "inputFacets": described}

    (merged,) = inputs(BY_TABLE, *map(counted, (1, 2, 3, 3)))
    assert [facet["rowCount"] for facet in merged["inputFacets"].values()] == [300, 300]


def test_a_count_is_not_sent_for_a_dataset_of_which_a_part_was_not_counted():
    (merged,) = inputs(BY_TABLE, Dataset("s3://lake", "clicks"), partition(1, "a", 10))
    assert (merged["inputFacets"], "schema" in merged["facets"]) == ({}, True)


@pytest.mark.parametrize("excluded", ["s3://lake/clicks", "s3://lake/clicks/dt=1"])
def test_an_exclusion_is_tried_on_both_names(excluded):
    both = plan(rename_datasets=BY_TABLE.plan.renames, exclude_datasets=[excluded])
    datasets = [Dataset("s3://lake", f"{table}/dt=1") for table in ("clicks", "views")]
    assert names(inputs(both, *datasets)) == [("s3://lake", "views")]


def test_the_namespace_that_ran_a_query_follows_its_datasets():
    query = {"externalQuery": facets.external_query_run.ExternalQueryRunFacet("q1", "pg://10.0.0.7")}
    one_host = plan(rename_datasets={"pg://[^/]*/(.*)": r"pg://db/\1"})
    event = redacted(one_host, run=query, inputs=[Dataset("pg://10.0.0.7", "pay")])
    assert event["run"]["facets"]["externalQuery"]["source"] == "pg://db"


def test_a_regex_for_an_assets_uri_renames_the_asset_and_its_dataset():
    by_uri = plan(rename_datasets={"postgres://db:5432/hr/public/layoffs": "postgres://db:5432/tmp"})
    event = {
        "job": {"name": "d.t"},
        "run": {
            "facets": {"airflow": {"task": {"outlets": "[{'uri': 'postgres://db:5432/hr/public/layoffs'}]"}}}
        },
        "outputs": [{"namespace": "postgres://db:5432", "name": "hr.public.layoffs"}],
    }
    sent = redact(event, {"rename_datasets": by_uri.plan.renames})
    assert "layoffs" not in json.dumps(sent) and names(sent["outputs"]) == [("postgres://db:5432", "tmp")]


def test_an_asset_that_is_a_mere_name_is_renamed_and_masked():
    def sent(policy):
        return task_info(policy, inlets="[{'uri': 'layoffs'}]")["inlets"]

    assert sent(plan(rename_datasets={"layoffs": "s3://a/tmp"})) == "[{'uri': 's3://a/tmp'}]"
    assert sent(plan(mask_patterns=["offs"])) == "[{'uri': 'lay[redacted]'}]"
