"""One measurement a function. Each runs in a process of its own, in either environment, and gives numbers."""

import gc
import itertools
import json
import logging
import multiprocessing
import operator
import os
import pkgutil
import statistics
import sys
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks import workloads
from benchmarks.measuring import Numbers, cpu, peak_memory

_numbers = itertools.count()


def configure(rules: int, regexes: int) -> Callable[..., Any]:
    """Sets the rules, and gives the provider's resolver with all its modules loaded."""
    import airflow.providers.openlineage.plugins.listener as listener

    os.environ["AIRFLOW__OPENLINEAGE__EMISSION_POLICY"] = json.dumps(workloads.rules(rules, regexes))
    return listener.resolve_task_emission_policy


def serializer() -> Any:
    from airflow.serialization.serialized_objects import DagSerialization

    return DagSerialization


def stored_dags(tasks: int) -> Callable[[], Any]:
    """Gives a freshly deserialized DAG, with an id of its own, on each call."""
    text = serializer().to_json(workloads.dag(tasks))
    return lambda: serializer().from_json(text.replace('"big"', f'"big_{next(_numbers)}"'))


def job_facet(tasks: int, rules: int, regexes: int, repeats: int) -> Numbers:
    configure(rules, regexes)
    from airflow.providers.openlineage.utils.utils import get_airflow_job_facet

    def build(run: SimpleNamespace) -> None:
        assert len(get_airflow_job_facet(run)["airflow"].tasks) == len(run.dag.task_dict)

    build(SimpleNamespace(dag=stored_dags(1)()))
    fresh = stored_dags(tasks)
    runs = (SimpleNamespace(dag=fresh()) for _ in range(repeats))
    return {"time": min(cpu(lambda run=run: build(run)) for run in runs)}


def job_facet_by_keys(tasks: int, repeats: int) -> Numbers:
    """Four sets of rules by turns in one process. Each DAG is stored under its rules, and has a new id."""
    configure(100, 20)
    from airflow.providers.openlineage.utils.utils import get_airflow_job_facet

    from ol_authoring._compat import config

    def build(run: SimpleNamespace) -> None:
        assert len(get_airflow_job_facet(run)["airflow"].tasks) == tasks

    rules = {
        f"new {count}": workloads.rules_with_new_keys(count, count // 5) for count in (100, 1000, 10_000)
    }
    rules["old 1000"] = workloads.rules(1000, 200)
    live, texts, numbers = workloads.team_dag(tasks), {}, Numbers()
    for name in [*rules] * repeats:
        os.environ["AIRFLOW__OPENLINEAGE__EMISSION_POLICY"] = json.dumps(rules[name])
        if name not in texts:
            texts[name] = serializer().to_json(live)
        run = SimpleNamespace(
            dag=serializer().from_json(texts[name].replace('"big"', f'"big_{next(_numbers)}"'))
        )
        book = config.rulebook(fresh=True)
        assert not book.findings and book.uses_subclasses == ("bases" in texts[name]) == name.startswith(
            "new"
        )
        took = cpu(lambda run=run: build(run))
        numbers[name] = min(took, numbers.get(name, took))
    return numbers


def rules_time(rules: int) -> Numbers:
    """A process reads the rules when it is first asked about a task."""
    resolve = configure(rules, rules // 5)
    task = workloads.dag(1).tasks[0]
    return {"time": cpu(lambda: resolve(task, "big_1", task.task_id))}


def rules_memory(rules: int) -> Numbers:
    resolve = configure(rules, rules // 5)
    task = workloads.dag(1).tasks[0]
    return {"memory": peak_memory(lambda: resolve(task, "big_1", task.task_id))}


def many_dags() -> Numbers:
    """The memory that is held after 10,000 and after 100,000 decisions, each on another DAG."""
    resolve = configure(1000, 200)
    task = stored_dags(1)().tasks[0]
    logging.disable(logging.INFO)
    tracemalloc.start()
    held = {}
    for n in range(1, 100_001):
        resolve(task, f"team_{n % 200}_{n}", "task")
        if n in (10_000, 100_000):
            gc.collect()
            held[str(n)] = float(tracemalloc.get_traced_memory()[0])
    return held


def parse(tasks: int, policy: str) -> Any:
    from airflow import settings

    made = workloads.dag(tasks, policy)
    settings.dag_policy(made)
    for task in made.tasks:
        settings.task_policy(task)
    return made


def parse_only(tasks: int, repeats: int) -> Numbers:
    parse(1, "none")
    gc.freeze()  # or collecting Airflow's own heap would be counted as parsing
    return {"time": min((cpu(lambda: parse(tasks, "none")) for _ in range(repeats)), default=0)}


def parse_and_serialize(tasks: int, repeats: int) -> Numbers:
    """Each time is compared with its neighbour without a policy, as the machine's speed drifts."""
    numbers: Numbers = {}
    times: dict[str, list[float]] = {"dag": [], "none": [], "each": []}
    for policy in [*times] * repeats:
        texts: list[str] = []
        times[policy].append(cpu(lambda: texts.append(serializer().to_json(parse(tasks, policy)))))  # noqa: B023
        numbers[f"{policy} bytes"] = len(texts[0])
    for policy, took in times.items():
        numbers[policy] = statistics.median(took)
        numbers[f"{policy} ratio"] = statistics.median(map(operator.truediv, took, times["none"]))
    return numbers


def growth_with_tasks(tasks: int) -> Numbers:
    """Our own share of the work for a DAG with a keyword on each task: its record, and every decision."""
    resolve = configure(1000, 200)
    from ol_authoring._authoring import layering
    from ol_authoring._core import record

    live = parse(tasks, "each")
    stored = serializer().from_json(serializer().to_json(live))
    logging.disable(logging.INFO)

    def work() -> None:
        record.decode(record.encode(layering.record_of(live)))
        for task in stored.tasks:
            resolve(task, "big_1", task.task_id)

    return {"time": min(cpu(work) for _ in range(7)), "memory": peak_memory(work)}


def import_airflow() -> Numbers:
    return {"time": cpu(lambda: __import__("airflow"))}


def first_task() -> Numbers:
    """As in a pod of its own. A task's process has parsed its DAG by then, which is not counted."""
    parse(1, "none")
    loading = cpu(lambda: __import__("airflow.providers.openlineage.plugins.listener"))
    from benchmarks import tasks

    return {"time": loading + tasks.without_policy(1)["time"]}


def load_folder(folder: str) -> Numbers:
    """This and the next two are timed from the outside, as whole processes."""
    from airflow.dag_processing.dagbag import DagBag

    return {"dags": len(DagBag(folder).dags)}


def load_each_in_a_fork(folder: str) -> Numbers:
    """As the DAG processor does, with the modules that the files import loaded first."""
    import airflow.dag_processing.dagbag
    import airflow.providers.standard.operators.bash  # noqa: F401

    first, *others = sorted(map(str, Path(folder).glob("*.py")))
    dags = _count_dags(first)  # Airflow imports more as it builds its first DAG
    gc.freeze()
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        return {"dags": dags + sum(pool.imap_unordered(_count_dags, others))}


def _count_dags(file: str) -> int:
    from airflow.dag_processing.dagbag import DagBag

    return len(DagBag(collect_dags=False).process_file(file))


def check_folder(folder: str, rules: str) -> Numbers:
    from ol_authoring._cli import run
    from ol_authoring._cli.arguments import parse

    assert run("check", parse(["check", "--strict", folder, "--rules", rules])) == 0
    return {}


def explain_file(file: str) -> Numbers:
    from ol_authoring._cli import run
    from ol_authoring._cli.arguments import parse

    assert run("explain", parse(["explain", file])) == 0
    return {}


if __name__ == "__main__":
    result, name, arguments = sys.argv[1:]
    # A case of another module is named `module.case`. Those import Airflow at once, which some here must not.
    case = globals().get(name) or pkgutil.resolve_name(f"benchmarks.{name}")
    Path(result).write_text(json.dumps(case(*json.loads(arguments))))
    os._exit(0)  # tearing the interpreter down is no part of any case
