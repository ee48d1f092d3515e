"""Cases that redact a small and a large event by turns. Each checks what went and what stayed."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from openlineage.client.facet_v2 import sql_job

from benchmarks import pipeline, worker, workloads
from benchmarks.measuring import Numbers, least_by_turns

_EXCLUDED = workloads.SEVEN_CONTROLS["exclude_datasets"]
#: It closes each long text. If it arrives, the text was not withheld whole at some first match.
_END = "That is the last line."


class Sample(NamedTuple):
    """A task that fails, and the policy that is to take `secret` out of its event."""

    task: Any
    error: str
    policy: dict[str, Any]
    secret: str
    conf: dict[str, Any] | None = None


def _conf(size: int) -> Sample:
    """A command is rendered from all the paths, and the error lists them again."""
    paths = workloads.paths(size)
    command = "aws s3 ls {{ dag_run.conf.paths | join(' ') }}"
    task = BashOperator(task_id="load", bash_command=command, dag=DAG("conf"))
    error = "".join(f"No object at {path}\n" for path in paths) + _END
    return Sample(task, error, {"include_run_conf": False}, "part-0", {"paths": paths})


def _sql(size: int) -> Sample:
    """The error is no database's, and quotes one literal from each line of the statement."""
    names = [f"Customer {n:05}" for n in range(size)]
    branches = "".join(f"  WHEN name = '{name}' THEN {n % 7}\n" for n, name in enumerate(names))
    sql = f"INSERT INTO sales.daily SELECT CASE\n{branches}END FROM sales.orders"
    found = OperatorLineage(job_facets={"sql": sql_job.SQLJobFacet(sql)})
    task = pipeline.Query(task_id="load", sql=sql, found=found, dag=DAG("sql"))
    error = "".join(f"The total of {name} differs from the ledger\n" for name in names) + _END
    return Sample(task, error, {"include_sql": False}, "Customer 0")


def _source(size: int) -> Sample:
    """The script is sent, so it is searched for SQL, which it lacks, and for excluded datasets."""
    lines = [f"python export.py --region {n} --to s3://lake/sales/{n}.csv || exit 1\n" for n in range(size)]
    script = "".join(lines) + f"python clean.py sales.tmp_stage  # {_END}"
    task = BashOperator(task_id="load", bash_command=script, dag=DAG("source"))
    policy = workloads.SEVEN_CONTROLS | {"include_source_code": True}
    return Sample(task, "The command returned exit code 1.", policy, "tmp_stage")


def _datasets(size: int) -> Sample:
    """Every fifth input is excluded. The output's columns come from all of them, and the error names all."""
    names = [f"sales.{'shop' if n % 5 else 'tmp'}_{n:05}" for n in range(size)]
    found = workloads.lineage(names, output_columns=size)
    task = pipeline.Query(task_id="load", sql=workloads.SQL, found=found, dag=DAG("datasets"))
    error = "".join(f"No rows in {name}\n" for name in names) + _END
    return Sample(task, error, {"exclude_datasets": _EXCLUDED}, "tmp_0")


#: The smaller size of each. Ten times the conf is the most that is still masked value by value.
SAMPLES: dict[str, tuple[Callable[[int], Sample], int]] = {
    "conf": (_conf, 100),
    "sql": (_sql, 200),
    "source": (_source, 200),
    "datasets": (_datasets, 50),
}


def _checked_redactor(sample: Sample) -> Callable[[], object]:
    from ol_authoring import extend_global_openlineage_emission_policy as extend

    ti = worker.instance(sample.task.dag, sample.task.task_id, sample.conf)
    event = worker.event_of(ti, sample.error)
    extend(sample.task.dag, sample.policy)
    redact = worker.redactor(ti.task, worker.run_of(ti), event)
    before, after = worker.as_text(event), worker.as_text(redact())
    assert sample.secret in before and sample.secret not in after
    assert after.count(_END) == before.count(_END) > 0
    return redact


def with_content(content: str) -> Numbers:
    logging.disable(logging.INFO)
    make, size = SAMPLES[content]
    small, large = _checked_redactor(make(size)), _checked_redactor(make(size * 10))
    return least_by_turns({"small": small, "large": large}, repeats=15)
