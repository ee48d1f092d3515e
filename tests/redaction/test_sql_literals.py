"""The mask `sql_literals`, on a corpus of statements that a model wrote and labelled.

In `statements`, a blank line ends a statement. Each literal stands in «», and each comment in ⟦⟧.
All that must not leave has 7731 in it.
"""

import random
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pytest
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import Dataset

from ol_authoring._redaction import sql_literals
from tests.support.redaction import error, plan, redacted, source, task_info

pytestmark = pytest.mark.every_version
MASKED = plan(mask=["sql_literals"])


class Statement(NamedTuple):
    database: str
    labelled: str

    @property
    def text(self):
        return re.sub("[«»⟦⟧]", "", self.labelled)

    @property
    def expected(self):
        return re.sub("⟦[^⟧]*⟧", " ", re.sub("«[^»]*»", "?", self.labelled)).split()


CORPUS = [
    Statement(file.stem, text)
    for file in sorted((Path(__file__).parent / "statements").iterdir())
    for text in file.read_text(encoding="utf-8").strip().split("\n\n")
]


def sent(text, database=None, dialect=None):
    inputs = [Dataset(f"{database}://db", "staff")] if database else []
    event = redacted(MASKED, job={"sql": {"query": text, "dialect": dialect}}, inputs=inputs)
    return event["job"]["facets"]["sql"]["query"]


@pytest.mark.skipif(int(version("sqlglot").split(".")[0]) < 30, reason="it takes more for a comment")
@pytest.mark.parametrize("statement", CORPUS, ids=lambda statement: statement.text[:40])
def test_a_statement_loses_its_literals_and_comments_and_nothing_else(statement):
    masked = sent(statement.text, statement.database)
    assert masked.split() in (statement.expected, ["[redacted]"])
    assert sent(masked, statement.database) == masked


def test_no_literal_leaves_and_nearly_all_statements_stay():
    assert len(CORPUS) >= 100 and len({statement.database for statement in CORPUS}) == 6
    masked = [sent(statement.text, statement.database) for statement in CORPUS]
    assert [text for text in masked if "7731" in text] == []
    assert masked.count("[redacted]") <= 0.05 * len(CORPUS)


def test_no_literal_leaves_where_the_database_is_not_known():
    masked = [sent(statement.text) for statement in CORPUS]
    assert [text for text in masked if "7731" in text] == []
    assert masked.count("[redacted]") < len(CORPUS) / 2


def test_no_literal_leaves_a_statement_that_is_cut_off():
    for statement in CORPUS:
        for end in random.Random(statement.text).sample(range(len(statement.text)), 12):
            assert "773" not in sent(statement.text[:end], statement.database), statement.text[:end]


def test_the_facets_dialect_counts_before_a_namespace():
    text = 'SELECT "Name" FROM staff'
    assert sent(text, "postgres") == text
    assert sent(text, "postgres", dialect="mysql") == sent(text) == "SELECT ? FROM staff"


@pytest.mark.parametrize(
    "text",
    [
        "SELECT 'never closed x7731",
        "SELECT 1 /* never closed x7731",
        "x7731 is no statement",
        '{"find": "staff", "filter": {"pin": x7731}}',
        "COPY staff FROM stdin;\nx7731\tZoe\n",
        "SELECT 1;\n\\set pin x7731",
        "SELECT 1; CONNECT etl/x7731@db",
        f"SELECT {'a, ' * sql_literals.MAX_CHARACTERS} x7731",
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_read_safely_is_withheld(text):
    assert sent(text, "postgres") == "[redacted]"


@pytest.mark.parametrize(
    ("database", "labelled"),
    [
        ("snowflake", 'CREATE SCHEMA "S" COMMENT = «"for Ann"»'),
        ("snowflake", 'ALTER SESSION SET QUERY_TAG = «"for Ann"»'),
        ("snowflake", 'CREATE TABLE t (a int COMMENT «"for Ann"») AS SELECT a FROM s WHERE "A" = "B"'),
        ("snowflake", 'COMMENT ON TABLE t IS «"for Ann"»'),
        *(("mssql", f"UPDATE pay SET total = «{sign}100»") for sign in "￡₹$£"),
        ("mssql", ";WITH c AS (SELECT «1» AS a) SELECT a FROM c"),
        ("hive", "FROM s INSERT OVERWRITE TABLE t SELECT a WHERE b = «'x'»"),
        ("spark", "CACHE TABLE t AS SELECT a FROM s WHERE b = «'x'»"),
        ("spark", "SET fs.s3a.secret.key=«wJalr/K7+x»; SELECT a FROM s"),
        ("teradata", "LOCKING ROW FOR ACCESS SELECT a FROM s WHERE b = «'x'»"),
        (None, 'select a from "db"."s"."t" where b = «\'x\'»'),
        ("bigquery", 'SELECT «"x"».upper() FROM t'),
        ("awsathena", "EXPLAIN SELECT \"A\" FROM s WHERE b = «'x'»"),
        ("awsathena", 'ALTER TABLE `t` SET LOCATION «"s3://x"»'),
    ],
)
def test_a_dialects_own_statement_stays_without_its_literals(database, labelled):
    statement = Statement(database, labelled)
    assert sent(statement.text, database).split() == statement.expected


def test_an_operators_statements_stay_and_its_parameters_go():
    task = {
        "sql": str(["DELETE FROM pay WHERE id = 7731", "SELECT 'x7731'"]),
        "op_kwargs": {"query": "SELECT 'x7731'", "region": "eu"},
        "parameters": {"pin": "x7731"},
    }
    assert task_info(MASKED, **task) == {
        "sql": str(["DELETE FROM pay WHERE id = ?", "SELECT ?"]),
        "op_kwargs": {"query": "SELECT ?", "region": "eu"},
    }


def test_a_columns_transformation_is_masked():
    columns = facets.column_lineage_dataset
    step = columns.Transformation("DIRECT", "TRANSFORMATION", "concat(id, 'x7731')")
    lineage = columns.ColumnLineageDatasetFacet(
        {"id": columns.Fields([columns.InputField("a", "b", "id", [step])])}
    )
    event = redacted(MASKED, inputs=[Dataset("postgres://db", "pay", facets={"columnLineage": lineage})])
    (origin,) = event["inputs"][0]["facets"]["columnLineage"]["fields"]["id"]["inputFields"]
    assert origin["transformations"][0]["description"] == "concat(id, ?)"


def test_outside_its_fields_sql_is_withheld():
    assert source(MASKED, "run(\"SELECT 1 FROM t WHERE pin = 'x7731'\")") == "[redacted]"
    assert source(MASKED, "print(7731)") == "print(7731)"
    assert error(MASKED, "failed: SELECT a FROM t WHERE pin = 'x7731'")["message"] == "[redacted]"
    assert error(MASKED, "disk 7731 is full")["message"] == "disk 7731 is full"


def test_withholding_sql_beats_masking_it():
    both = plan(mask=["sql_literals"], include_sql=False)
    assert redacted(both, job={"sql": facets.sql_job.SQLJobFacet("SELECT 1")})["job"]["facets"] == {}


START_TASKS = """
import sys
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator as Query
from ol_authoring._enforcement import issuer
from tests.support.compat import DAG, bash

MASKED = {"mask": ["sql_literals"]}
with DAG("d", schedule=None):
    tasks = [
        Query(task_id="unmasked", sql="SELECT 1"),
        bash("without_sql", lineage_policy=MASKED),
        Query(task_id="masked", sql="SELECT 1", lineage_policy=MASKED),
    ]
loaded = []
for task in tasks:
    assert issuer.for_task(task, "d", task.task_id, None).emit
    loaded.append("sqlglot" in sys.modules)
print(loaded)
"""


def test_a_task_with_sql_to_mask_imports_sqlglot_before_the_provider_forks():
    done = subprocess.run([sys.executable, "-c", START_TASKS], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[False, False, True]"
