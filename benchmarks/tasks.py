"""A task's whole lineage as a worker runs it: START and COMPLETE, each in a fork that the provider makes.

This process stands for a long-lived worker, which has loaded the listener and forks for each task.
"""

import gc
import importlib
import json
import multiprocessing
import os
import statistics
from pathlib import Path
from typing import Any

import yaml
from airflow.providers.openlineage.plugins.listener import get_openlineage_listener

from benchmarks import pipeline, worker, workloads
from benchmarks.measuring import Numbers, cpu_with_children, keep_to_one_core

#: For each task, something that only its whole event has, and its numbers of inputs and outputs.
_EXPECTED = {"fetch": ("rsync", 1, 1), "tidy": ("DictReader", 1, 1), "total": ("Acme Corp", 5, 1)}
_ALL_MASKS = {"mask": ["secrets", "emails", "cards", "sql_literals"], "mask_patterns": [r"E-\d{5}"]}


def without_policy(repeats: int) -> Numbers:
    return _measure({}, repeats, withheld=[])


def allow_list(repeats: int) -> Numbers:
    return _measure({"include_only": ["lineage"]}, repeats, withheld=list(_EXPECTED))


def masked_sql(repeats: int, preloads: bool) -> Numbers:
    if preloads and workloads.OURS:
        importlib.import_module("sqlglot.dialects.postgres")
    return _measure(_ALL_MASKS, repeats, withheld=["total"], task_ids=["total"])


def two_backends(repeats: int) -> Numbers:
    """Both write to a file. `_check` reads the company's, and this function the vendor's."""
    company = json.loads(os.environ["AIRFLOW__OPENLINEAGE__TRANSPORT"])
    file = Path(f"{company['log_file_path']}_of_vendor")
    file.unlink(missing_ok=True)
    transports = {"company": company, "vendor": {**company, "log_file_path": str(file)}}
    os.environ["AIRFLOW__OPENLINEAGE__TRANSPORT"] = json.dumps(
        {"type": "composite", "transports": transports}
    )
    if workloads.OURS:
        rule = {"scope": {"backend": "vendor"}, "controls": {"include_only": ["lineage"]}}
        os.environ["AIRFLOW__OPENLINEAGE__EMISSION_POLICY"] = json.dumps([rule])
    numbers = _measure({}, repeats, withheld=[])
    sent = file.read_text()
    assert sent.count("\n") == 2 * len(_EXPECTED) * repeats
    assert all((content not in sent) is workloads.OURS for content, _, _ in _EXPECTED.values())
    return numbers


def with_receipts(repeats: int) -> Numbers:
    """Tasks without a policy, by turns without a receipt and with one."""
    keep_to_one_core()
    get_openlineage_listener()
    dag = pipeline.nightly({}, 0)
    instances = [worker.instance(dag, task_id) for task_id in _EXPECTED]
    gc.freeze()
    ratios, times, added = [], [], 0.0
    for ti in instances * repeats:
        took, sizes = {}, {}
        for is_on in (False, True):
            os.environ["AIRFLOW__OL_AUTHORING__RECEIPTS"] = str(is_on)
            took[is_on] = _in_a_fork(ti)
            lines = workloads.take_events()
            assert [("olAuthoring_receipt" in line) for line in lines] == [is_on] * 2
            sizes[is_on] = sum(map(len, lines)) / len(lines)
        ratios.append(took[True] / took[False])
        times.append(took[True])
        added = max(added, sizes[True] - sizes[False])
    return {"time": statistics.median(times), "ratio": statistics.median(ratios), "bytes": added}


def under_rules(repeats: int, rules: int, in_yaml: bool) -> Numbers:
    """Both sides read the same rules, none of which is about this DAG. Stock can read only its option."""
    entries = workloads.rules(rules, rules // 5)[2:]
    if in_yaml and workloads.OURS:
        file = Path(os.environ["AIRFLOW_HOME"], "many_rules.yaml")
        file.write_text(yaml.safe_dump(entries))
        os.utime(file, (0, 0))  # or the first task would wait for it
        os.environ["AIRFLOW__OL_AUTHORING__RULES_FILE"] = str(file)
    else:
        os.environ["AIRFLOW__OPENLINEAGE__EMISSION_POLICY"] = json.dumps(entries)
    return _measure({}, repeats, withheld=[])


def in_large_dag(repeats: int, tasks: int, hides: bool) -> Numbers:
    """With `hides`, every tenth task is silent, by a keyword of its own."""
    policy = {"hide_silenced_tasks": True} if hides else {}
    return _measure(policy, repeats, withheld=[], task_ids=["fetch"], more_tasks=tasks)


def _measure(
    policy: dict[str, Any],
    repeats: int,
    withheld: list[str],
    task_ids: list[str] | None = None,
    more_tasks: int = 0,
) -> Numbers:
    """The mean of the tasks' median times. `withheld` has the tasks whose content the policy takes out."""
    keep_to_one_core()
    get_openlineage_listener()
    policy = policy if workloads.OURS else {}
    dag = pipeline.nightly(policy, more_tasks, silences="hide_silenced_tasks" in policy)
    instances = {task_id: worker.instance(dag, task_id) for task_id in task_ids or _EXPECTED}
    gc.freeze()
    times: dict[str, list[float]] = {task_id: [] for task_id in instances}
    for _ in range(repeats):
        for task_id, ti in instances.items():
            times[task_id].append(_in_a_fork(ti))
            _check(task_id, is_withheld=workloads.OURS and task_id in withheld)
    return {"time": statistics.mean(map(statistics.median, times.values()))}


def _in_a_fork(ti: Any) -> float:
    """The CPU time of one task's two events, in a process that has sent none before."""

    def start_and_succeed() -> None:
        worker.start(ti)
        worker.succeed(ti)

    context = multiprocessing.get_context("fork")
    took = context.Value("d", 0.0)
    process = context.Process(target=lambda: setattr(took, "value", cpu_with_children(start_and_succeed)))
    process.start()
    process.join()
    assert process.exitcode == 0
    return took.value


def _check(task_id: str, *, is_withheld: bool) -> None:
    content, inputs, outputs = _EXPECTED[task_id]
    lines = workloads.take_events()
    events = [json.loads(line) for line in lines]
    assert [event["eventType"] for event in events] == ["START", "COMPLETE"]
    for line, event in zip(lines, events, strict=True):
        assert (len(event["inputs"]), len(event["outputs"])) == (inputs, outputs)
        assert (content not in line) is is_withheld
