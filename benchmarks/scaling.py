"""Each control on a small and a large event, by turns. Each cell checks what went and what stayed."""

import logging
from collections.abc import Callable
from statistics import median
from typing import Any

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from openlineage.client.facet_v2 import source_code_job, sql_job

from benchmarks import pipeline, worker, workloads
from benchmarks.measuring import Numbers, by_turns

Sizes = dict[str, int]
#: The size of all that does not grow. It is small, so that a ratio shows the growth.
_LEAST = dict.fromkeys(workloads.SIZES, 2)
#: It closes a long text in a facet. If it arrives, that was searched to its end.
_END = "That is the last line."


def _more(sizes: Sizes, form: str) -> list[str]:
    return [form.format(number) for number in range(sizes["lists"])]


#: The value of each control, and a text that it takes out. Those that take a list grow with `lists`.
_CONTROLS: dict[str, tuple[Callable[[Sizes], Any], str]] = {
    "include_only": (lambda s: ["lineage", "errors", *_more(s, "run.facets.acme_{}.rows")], "Customer 0'"),
    "exclude_fields": (lambda s: ["people", *_more(s, "run.facets.acme_{}.note")], "note_0"),
    "exclude_facets": (lambda s: _more(s, "acme_{}"), "note_0"),
    "exclude_datasets": (lambda s: [r".*\.tmp_\w+", "s3://acme-lake/.*", *_more(s, r".*\.old{}")], "tmp_0"),
    "rename_datasets": (
        lambda s: dict.fromkeys([*_more(s, r".*\.old{}"), r".*\.(?:tmp|shop)_\w+"], "postgres://db:5432/all"),
        '"sales.tmp_0"',
    ),
    "mask_patterns": (lambda s: [r"Customer \d+", r"part-\d+", *_more(s, r"E{}-\d+")], "Customer 0"),
    "hide_silenced_tasks": (lambda s: True, "silent_0"),
    "include_source_code": (lambda s: False, "export.py"),
    "include_sql": (lambda s: False, "THEN 0"),
    "include_error_details": (lambda s: False, "differs"),
    "include_run_conf": (lambda s: False, "part-0"),
    "mask=secrets": (lambda s: ["secrets"], "hunter0"),
    "mask=emails": (lambda s: ["emails"], "zoe0@"),
    "mask=cards": (lambda s: ["cards"], "4111111111111111"),
    "mask=sql_literals": (lambda s: ["sql_literals"], "THEN 0"),
    "max_event_bytes": (lambda s: None, ""),
}
_WITHHOLDING_FACETS = ("include_only", "include_run_conf")
_WITH_LISTS = list(_CONTROLS)[:7]


def _finds(number: int) -> str:
    """Something for each control to find."""
    return f"Customer {number} zoe{number}@example.org 4111111111111111 password=hunter{number} silent_0"


def _instance(sizes: Sizes) -> Any:
    """A query whose statement is rendered from the conf. Every fifth of its inputs is to be excluded."""
    names = [f"sales.{'shop' if number % 5 else 'tmp'}_{number}" for number in range(sizes["datasets"])]
    found = workloads.lineage(names, output_columns=sizes["columns"])
    lines = range(sizes["text"])
    branches = "".join(f"  WHEN name = 'Customer {number}' THEN {number % 7}\n" for number in lines)
    sql = f"INSERT INTO sales.daily SELECT CASE\n{branches}END FROM sales.tmp_0 WHERE file IN ('PATHS')"
    conf = {"paths": workloads.paths(sizes["conf"])}
    script = "".join(f"python export.py {_finds(number)} s3://acme-lake/{number}\n" for number in lines)
    found.job_facets["sql"] = sql_job.SQLJobFacet(sql.replace("PATHS", "', '".join(conf["paths"])))
    found.job_facets["sourceCode"] = source_code_job.SourceCodeJobFacet("bash", script)
    found.run_facets["harmless"] = {"text": "".join(f"Step {number} went well.\n" for number in lines) + _END}
    for number in range(sizes["facets"]):
        found.run_facets[f"acme_{number}"] = {"rows": number, "note": f"note_{number} {_finds(number)}"}

    with DAG("grid", default_args={"lineage_policy": {"include_full_task_info": True}}) as dag:
        template = sql.replace("PATHS", "{{ dag_run.conf.paths | join(\"', '\") }}")
        task = pipeline.Query(task_id="load", sql=template, found=found)
        for number in range(sizes["lists"]):
            (
                BashOperator(task_id=f"silent_{number}", bash_command="true", lineage_policy={"emit": False})
                >> task
            )
    vars(task).update({f"option_{number}": _finds(number) for number in range(sizes["attributes"])})
    return worker.instance(dag, "load", conf)


def _error(sizes: Sizes) -> str:
    """It is no database's, and quotes each line's literal, each path of the conf and each input."""
    lines = [f"The total of {_finds(number)} differs" for number in range(sizes["text"])]
    lines += [f"No object at {path} for {_finds(n)}" for n, path in enumerate(workloads.paths(sizes["conf"]))]
    lines += [f"No rows in sales.tmp_{number}" for number in range(sizes["datasets"])]
    return "\n".join(lines)


def _checked_redactor(control: str, sizes: Sizes, event: Any) -> Callable[[], object]:
    from ol_authoring import extend_global_openlineage_emission_policy as extend

    before = worker.as_text(event)
    value_for, secret = _CONTROLS[control]
    ti, value = _instance(sizes), value_for(sizes) or False
    if control == "max_event_bytes":
        value = len(before) * 3 // 4
    extend(ti.task.dag, {control.partition("=")[0]: value})
    redact = worker.redactor(ti.task, worker.run_of(ti), event)
    after = worker.as_text(redact())
    if control == "max_event_bytes":
        assert len(after) <= value
    else:
        assert secret in before and secret not in after, control
        assert (_END in after) is (control not in _WITHHOLDING_FACETS), control
    return redact


def with_more(growing: str, repeats: int) -> Numbers:
    """For each control, its time on the large event, and the median ratio of that to the small one's."""
    logging.disable(logging.WARNING)
    both = [_LEAST | {growing: workloads.SIZES[growing] * factor} for factor in (1, 10)]
    events = [worker.event_of(_instance(sizes), _error(sizes)) for sizes in both]
    numbers = {}
    for control in _WITH_LISTS if growing == "lists" else _CONTROLS:
        small, large = (_checked_redactor(control, *each) for each in zip(both, events, strict=True))
        times = by_turns({"small": small, "large": large}, repeats)
        numbers[control] = min(times["large"])
        numbers[f"{control} ratio"] = median(b / a for a, b in zip(*times.values(), strict=True))
    return numbers
