"""Cases that send a DAG's events under a policy, and on the stock side whole."""

import json
from functools import partial
from typing import Any

from benchmarks import pipeline, worker, workloads
from benchmarks.measuring import Numbers, cpu, keep_to_one_core, least_by_turns

#: For each task, something that only its whole event has, and its numbers of inputs and outputs.
_EXPECTED = {"fetch": ("rsync", 1, 1), "tidy": ("DictReader", 1, 1), "total": ("Acme Corp", 5, 1)}
_ALL_MASKS = {"mask": ["secrets", "emails", "cards", "sql_literals"], "mask_patterns": [r"E-\d{5}"]}


def _send(policy: dict[str, Any], repeats: int) -> tuple[Numbers, dict[str, str]]:
    """The time, bytes and text of each task's COMPLETE event, from the listener's hook to the file."""
    keep_to_one_core()
    dag = pipeline.nightly()
    if workloads.OURS:
        from ol_authoring import extend_global_openlineage_emission_policy as extend

        extend(dag, policy)
    senders = {task_id: partial(worker.succeed, worker.instance(dag, task_id)) for task_id in _EXPECTED}
    for send in senders.values():
        send()  # what this imports would be walked by the collection before each measurement
    workloads.take_events()
    numbers = least_by_turns(senders, repeats)
    lines = workloads.take_events()
    assert len(lines) == repeats * len(senders)
    texts = dict(zip(_EXPECTED, lines, strict=False))
    for task_id, (_, inputs, outputs) in _EXPECTED.items():
        event = json.loads(texts[task_id])
        assert (len(event["inputs"]), len(event["outputs"])) == (inputs, outputs)
        numbers[f"{task_id} bytes"] = len(texts[task_id].encode())
    assert "columnLineage" in texts["total"]
    numbers["time"] = sum(numbers[task_id] for task_id in _EXPECTED)
    return numbers, texts


def allow_list(repeats: int) -> Numbers:
    numbers, texts = _send({"include_only": ["lineage"]}, repeats)
    for task_id, (content, _, _) in _EXPECTED.items():
        assert (content in texts[task_id]) is not workloads.OURS
    return numbers


def masked(repeats: int) -> Numbers:
    numbers, texts = _send(_ALL_MASKS, repeats)
    assert "rsync" in texts["fetch"] and "DictReader" in texts["tidy"]
    assert ("WHERE name = ? GROUP" in texts["total"]) is workloads.OURS
    return numbers


def first_statement() -> Numbers:
    """It imports sqlglot, in a process that has Airflow and the provider loaded."""
    from ol_authoring._redaction.guesses import sql_literals

    return {"time": cpu(partial(sql_literals.masked, workloads.SQL, ("postgres",)))}
