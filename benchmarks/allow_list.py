"""The case that sends a DAG's events under `include_only=["lineage"]`, and on the stock side whole."""

import json
from functools import partial

from benchmarks import pipeline, worker, workloads
from benchmarks.measuring import Numbers, keep_to_one_core, least_by_turns

#: For each task, something that only its whole event has, and its numbers of inputs and outputs.
_EXPECTED = {"fetch": ("rsync", 1, 1), "tidy": ("DictReader", 1, 1), "total": ("Acme Corp", 5, 1)}


def events(repeats: int) -> Numbers:
    """The time and the bytes of each task's COMPLETE event, from the listener's hook to the file."""
    keep_to_one_core()
    dag = pipeline.nightly()
    if workloads.OURS:
        from ol_authoring import extend_global_openlineage_emission_policy as extend

        extend(dag, include_only=["lineage"])
    senders = {task_id: partial(worker.succeed, worker.instance(dag, task_id)) for task_id in _EXPECTED}
    workloads.take_events()
    numbers = least_by_turns(senders, repeats)
    lines = workloads.take_events()
    assert len(lines) == repeats * len(senders)
    for (task_id, (content, inputs, outputs)), line in zip(_EXPECTED.items(), lines, strict=False):
        event = json.loads(line)
        assert (len(event["inputs"]), len(event["outputs"])) == (inputs, outputs)
        assert (content in line) is not workloads.OURS
        numbers[f"{task_id} bytes"] = len(line.encode())
    assert "columnLineage" in lines[-1]
    numbers["time"] = sum(numbers[task_id] for task_id in _EXPECTED)
    return numbers
