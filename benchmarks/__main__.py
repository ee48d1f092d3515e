"""Runs each case in both environments by turns, and prints the ratios against their targets."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.measuring import Numbers, peak_of_children, wall

TASKS = 1800
_VERDICTS = {True: "met", False: "MISSED", None: ""}


class Row(NamedTuple):
    work: str
    stock: str
    ours: str
    result: str
    target: str
    #: None for a figure that has no target.
    met: bool | None


class Bench:
    def __init__(self, stock: str, home: Path, rounds: int) -> None:
        self.pythons = {"stock": stock, "ours": sys.executable}
        self.home, self.rounds = home, rounds
        transport = {"type": "file", "log_file_path": str(home / "events"), "append": True}
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__LOGGING__LOGGING_LEVEL": "INFO",
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
            "PYTHONHASHSEED": "0",
        }

    def within(self, name: str) -> "Bench":
        """The same, with another home for Airflow and another file of events."""
        home = self.home / name
        home.mkdir(exist_ok=True)
        return Bench(self.pythons["stock"], home, self.rounds)

    def once(self, side: str, case: str, *arguments: object, under: tuple[str, ...] = ()) -> Numbers:
        result, log = self.home / f"{side}.json", self.home / f"{side}.log"
        command = [
            *under,
            self.pythons[side],
            "-m",
            "benchmarks.cases",
            str(result),
            case,
            json.dumps(arguments),
        ]
        with log.open("w") as output:
            if subprocess.call(command, env=self.env, stdout=output, stderr=output):
                sys.exit(f"{case} failed on the {side} side:\n{log.read_text()[-3000:]}")
        numbers: Numbers = json.loads(result.read_text())
        return numbers

    def by_turns(self, *runs: tuple[object, ...], rounds: int = 0) -> list[Numbers]:
        """The least of each number, for each `(side, case, *arguments)`."""
        results = [[self.once(*run) for run in runs] for _ in range(rounds or self.rounds)]
        return [{key: min(r[key] for r in each) for key in each[0]} for each in zip(*results, strict=True)]

    def times(self, case: str, *arguments: object, rounds: int = 0) -> list[float]:
        runs = [(side, case, *arguments) for side in self.pythons]
        return [numbers["time"] for numbers in self.by_turns(*runs, rounds=rounds)]

    def at_once(self, *case: object) -> list[Numbers]:
        """For each side, from the round with the median ratio of times. Both meet the same load."""
        with ThreadPoolExecutor() as pool:
            rounds = [
                list(pool.map(lambda side: self.within(side).once(side, *case), self.pythons))
                for _ in range(self.rounds)
            ]
        rounds.sort(key=lambda sides: sides[1]["time"] / sides[0]["time"])
        return rounds[len(rounds) // 2]

    def instructions(self, *case: object) -> list[float]:
        """For each side. Counts do not depend on the load, so both run at once."""

        def count(side: str) -> float:
            counts = self.home / f"{side}.counts"
            valgrind = ("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}")
            self.once(side, *case, under=valgrind)
            return float(re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[0])

        with ThreadPoolExecutor() as pool:
            return list(pool.map(count, self.pythons))


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def faster(work: str, stock: float, ours: float, times: float) -> Row:
    result = (
        f"{stock / ours:.3g} times faster" if stock / ours < 1000 else f"{stock / ours:,.0f} times faster"
    )
    return Row(work, duration(stock), duration(ours), result, f"at least {times}", stock / ours >= times)


def at_most(work: str, stock: str, ours: str, ratio: float, limit: float | None) -> Row:
    if limit is None:
        return Row(work, stock, ours, f"{ratio:.3f} times", "none", None)
    return Row(work, stock, ours, f"{ratio:.3f} times", f"at most {limit}", ratio <= limit)


def whole_tasks(bench: Bench) -> Iterator[Row]:
    for work, case, limit in (
        ("A task's START and COMPLETE, without a policy", ("without_policy", 15), 1.0),
        ('The same under `include_only=["lineage"]`', ("allow_list", 15), 0.9),
        ("The same for SQL under all masks", ("masked_sql", 25, False), 1.6),
        ("The same, where the worker has loaded sqlglot", ("masked_sql", 25, True), None),
        ("A task's START and COMPLETE under 1,000 rules", ("under_rules", 15, 1000, False), 1.3),
        ("The same with those rules in YAML", ("under_rules", 15, 1000, True), None),
        ("The same without rules, in a DAG of 1,800 tasks", ("in_large_dag", 25, TASKS, False), 1.1),
        ("The same with 180 of them hidden", ("in_large_dag", 25, TASKS, True), 1.25),
    ):
        name, *arguments = case
        stock, ours = (numbers["time"] for numbers in bench.at_once(f"tasks.{name}", *arguments))
        yield at_most(work, duration(stock), duration(ours), ours / stock, limit)
    stock, ours = bench.times("first_task", rounds=3 * bench.rounds)
    work = "A task without a policy, in a process that has yet to load the listener"
    yield at_most(work, duration(stock), duration(ours), ours / stock, None)


def backends(bench: Bench) -> Iterator[Row]:
    stock, ours = (numbers["time"] for numbers in bench.at_once("tasks.two_backends", 15))
    work = "A task's START and COMPLETE to two backends, one under the allow-list"
    yield at_most(work, duration(stock), duration(ours), ours / stock, 1.1)
    own = bench.once("ours", "tasks.with_receipts", 15 * bench.rounds)
    yield at_most(
        "The same to one backend with receipts, against none", "", duration(own["time"]), own["ratio"], 1.03
    )
    size = f"{own['bytes']:.0f} bytes"
    yield Row(
        "What a receipt adds to an event without a policy", "", size, size, "at most 400", own["bytes"] <= 400
    )


def large_conf(bench: Bench) -> Iterator[Row]:
    bench = bench.within("runs")  # no other case is to find a database or DAGs
    bench.once("stock", "runs.create_database")
    stock = bench.once("stock", "runs.large_conf", 10_000, bench.rounds)["none"]
    ours = bench.once("ours", "runs.large_conf", 10_000, bench.rounds, "withheld")["withheld"]
    yield at_most(
        "A run with 10,000 conf values, withheld", duration(stock), duration(ours), ours / stock, 1.1
    )


def job_facet(bench: Bench) -> Iterator[Row]:
    work = "Job facet of 1,800 tasks under 1,000 rules"
    yield faster(f"{work}, 200 of them regexes", *bench.times("job_facet", TASKS, 1000, 200, 3), times=35)
    stock, ours = bench.by_turns(
        ("stock", "job_facet", TASKS, 1000, 600, 1), ("ours", "job_facet", TASKS, 1000, 600, 3), rounds=1
    )
    yield faster("The same with 600 regexes", stock["time"], ours["time"], 300)
    (times,) = bench.by_turns(("ours", "job_facet_by_keys", TASKS, 5))
    work = "The same with half the rules by tag, owner, group or subclass, against none"
    yield at_most(work, "", duration(times["new 1000"]), times["new 1000"] / times["old 1000"], 1.2)
    work = "The same at 10,000 rules, against 100"
    yield at_most(work, "", duration(times["new 10000"]), times["new 10000"] / times["new 100"], 2)


def parsing(bench: Bench) -> Iterator[Row]:
    ours = bench.once("ours", "parse_and_serialize", TASKS, 7 * bench.rounds)
    for policy, text, limit in (("dag", "a DAG-wide policy", 1.1), ("each", "a keyword on each", 1.15)):
        work = f"Parsing and serializing 1,800 tasks with {text}, against none"
        yield at_most(work, "", duration(ours[policy]), ours[f"{policy} ratio"], limit)
    for policy, text, limit in (("dag", "a DAG-wide policy", 500), ("each", "a keyword on each", TASKS * 20)):
        added = ours[f"{policy} bytes"] - ours["none bytes"]
        work, size = f"What {text} adds to the serialized DAG", f"{added:,.0f} bytes"
        yield Row(work, "", size, size, f"at most {limit:,}", added <= limit)


def overhead(bench: Bench) -> Iterator[Row]:
    """What those pay who set no policy. A few percent drown in the noise of CPU time."""
    parse, boot = "Parsing 1,800 tasks without a policy", "`import airflow`"
    if shutil.which("valgrind"):
        with_dag, without = (bench.instructions("parse_only", TASKS, repeats) for repeats in (1, 0))
        parsed = [a - b for a, b in zip(with_dag, without, strict=True)]
        for work, (stock, ours) in ((parse, parsed), (boot, bench.instructions("import_airflow"))):
            yield at_most(
                work, f"{stock / 1e6:,.0f} M instr.", f"{ours / 1e6:,.0f} M instr.", ours / stock, 1.06
            )
    else:
        for work, case in ((parse, ("parse_only", TASKS, 15)), (boot, ("import_airflow",))):
            stock, ours = bench.times(*case, rounds=7)
            yield at_most(work, duration(stock), duration(ours), ours / stock, 1.06)


def scanning(bench: Bench) -> Iterator[Row]:
    files = {count: str(bench.home / f"captured_{count}") for count in (10_000, 100_000)}
    for count, file in files.items():
        bench.once("stock", "scanning.capture", file, count)

    def scan(count: int) -> None:
        bench.once("ours", "scanning.scan", files[count])
        assert f"Scanned {count} events of 200 DAGs" in (bench.home / "ours.log").read_text().replace(",", "")

    runs = [("stock", "scanning.parse", files[10_000]), ("ours", "scanning.scan", files[10_000])]
    parsed, scanned = (numbers["time"] for numbers in bench.by_turns(*runs))
    work = "`scan` on 10,000 events, against only parsing each line"
    yield at_most(work, duration(parsed), duration(scanned), scanned / parsed, 10)
    less, more = (peak_of_children(partial(scan, count)) for count in files)
    yield at_most(
        "`scan` on 100,000 events, against 10,000: memory", "", f"{more / 1e6:.0f} MB", more / less, 1.1
    )


def redacting(bench: Bench) -> Iterator[Row]:
    rules = bench.home / "allow_list.json"
    rules.write_text(json.dumps([{"scope": {}, "controls": {"include_only": ["lineage"]}}]))

    def peak(count: int) -> float:
        file = str(bench.home / f"to_redact_{count}")
        bench.once("stock", "scanning.capture", file, count)
        held = peak_of_children(lambda: bench.once("ours", "scanning.redact", file, str(rules)))
        assert (bench.home / "ours.log").read_text().count('"eventType"') == count
        return held

    less, more = peak(3000), peak(30_000)
    work = "`redact` on 30,000 events, against 3,000: memory"
    yield at_most(work, "", f"{more / 1e6:.0f} MB", more / less, 1.1)


def all_dags(bench: Bench) -> Iterator[Row]:
    bench = bench.within("overview")
    each = [{"scope": {"dag_id": f"big_{n}"}, "controls": {"hook_lineage": False}} for n in range(0, 500, 5)]
    bench.env["AIRFLOW__OPENLINEAGE__EMISSION_POLICY"] = json.dumps(each)
    bench.once("stock", "runs.create_database")
    bench.once("ours", "overview.store", 2000)
    stock, ours = bench.by_turns(("stock", "overview.deserialize", 2000), ("ours", "overview.load", 2000))
    for work, time, limit in (
        ("The page for 2,000 DAGs of 20 tasks, against deserializing them", ours["first"], 1.5),
        ("The same on a later load", ours["later"], 0.15),
    ):
        yield at_most(work, duration(stock["time"]), duration(time), time / stock["time"], limit)


def dag_folder(home: Path, files: int) -> tuple[str, str]:
    """A folder with a DAG of 20 tasks in each file, and a file of 102 rules for it."""
    folder, rules = home / f"dags_{files}", home / "rules.json"
    folder.mkdir()
    for number in range(files):
        (folder / f"dag_{number}.py").write_text(workloads.DAG_FILE.format(number=number))
    each = [{"scope": {"dag_id": f"big_{n}"}, "controls": {"hook_lineage": False}} for n in range(0, 500, 5)]
    rules.write_text(json.dumps(workloads.rules(2, 1) + each))
    return str(folder), str(rules)


def checking(bench: Bench) -> Iterator[Row]:
    def load(case: str, folder: str) -> None:
        assert bench.once("stock", case, folder)["dags"] == 500

    def check(folder: str, rules: str, summary: str) -> None:
        bench.once("ours", "check_folder", folder, rules)
        assert f"Checked {summary}: no findings." in (bench.home / "ours.log").read_text()

    folder, rules = dag_folder(bench.home, 500)
    sides = (
        lambda: load("load_folder", folder),
        lambda: load("load_each_in_a_fork", folder),
        lambda: check(folder, rules, "500 DAGs and 10000 tasks"),
    )
    rounds = [[wall(side) for side in sides] for _ in range(bench.rounds)]
    together, apart, ours = map(min, zip(*rounds, strict=True))
    work = "`check` on 500 DAGs and 10,000 tasks, against only loading them in one process: wall time"
    yield at_most(work, duration(together), duration(ours), ours / together, 1.25)
    work = "The same, against only loading each file in a process of its own"
    yield at_most(work, duration(apart), duration(ours), ours / apart, 1.25)

    peak = peak_of_children(lambda: check(*dag_folder(bench.home, 5000), "5000 DAGs and 100000 tasks"))
    work, held = (
        "`check` on 5,000 files and 100,000 tasks: memory of all its processes",
        f"{peak / 1e6:.0f} MB",
    )
    yield Row(work, "", held, held, "under 500 MB", peak < 500e6)


def waiting(bench: Bench) -> Iterator[Row]:
    """What an author waits for, by the clock."""
    bench = bench.within("waiting")
    (bench.home / "dags").mkdir()
    file = bench.home / "dags" / "nightly.py"
    file.write_text(workloads.SMALL_DAG_FILE)

    def load() -> None:
        assert bench.once("stock", "load_folder", str(file))["dags"] == 1

    def explain() -> None:
        bench.once("ours", "explain_file", str(file))
        assert "include_run_conf" in (bench.home / "ours.log").read_text()

    loaded, explained = map(
        min, zip(*[(wall(load), wall(explain)) for _ in range(bench.rounds)], strict=True)
    )
    work = "`explain` on one file, against only loading it"
    yield at_most(work, duration(loaded), duration(explained), explained / loaded, None)

    bench.once("stock", "runs.create_database")
    migrating = bench.once("ours", "waiting.with_fixture", str(file))["first"]
    stock, ours = bench.by_turns(
        ("stock", "waiting.with_dag_test", str(file)), ("ours", "waiting.with_fixture", str(file))
    )
    for work, theirs, time in (
        ("The first test with the fixture, against the first `dag.test()`", stock["first"], ours["first"]),
        ("The same with an empty pytest cache, so that it makes a database", stock["first"], migrating),
        ("A later test, against a later `dag.test()`", stock["later"], ours["later"]),
    ):
        yield at_most(work, duration(theirs), duration(time), time / theirs, None)


def growth(bench: Bench) -> Iterator[Row]:
    """Ten times the work may cost ten times as much, and a fifth more for noise and hash tables' steps."""
    by_tasks = bench.by_turns(*(("ours", "growth_with_tasks", n) for n in (TASKS, TASKS * 10)), rounds=1)
    times = bench.by_turns(*(("ours", "rules_time", n) for n in (1000, 10_000)))
    sizes = bench.by_turns(*(("ours", "rules_memory", n) for n in (1000, 10_000)), rounds=1)
    for work, (small, large), (less, more) in (
        ("Recording and deciding 18,000 tasks, against 1,800", by_tasks, by_tasks),
        ("Reading 10,000 rules, against 1,000", times, sizes),
    ):
        yield at_most(f"{work}: time", "", duration(large["time"]), large["time"] / small["time"], 12)
        yield at_most(
            f"{work}: memory", "", f"{more['memory'] / 1e6:.1f} MB", more["memory"] / less["memory"], 12
        )
    held = bench.once("ours", "many_dags")
    work = "Memory held after 100,000 distinct DAGs, against 10,000"
    yield at_most(work, "", f"{held['100000'] / 1e6:.1f} MB", held["100000"] / held["10000"], 1.05)


def large_content(bench: Bench) -> Iterator[Row]:
    """Prints the grid of each control against each thing that can grow, and gives its worst cell."""
    grid = {size: bench.once("ours", "scaling.with_more", size, bench.rounds + 2) for size in workloads.SIZES}
    cells = {
        (control, size): (times[control], times[f"{control} ratio"])
        for size, times in grid.items()
        for control in times
        if not control.endswith(" ratio")
    }
    for control in dict.fromkeys(control for control, _ in cells):
        ratios = ", ".join(
            f"{size} {ratio:.1f}" for (own, size), (_, ratio) in cells.items() if own == control
        )
        yield Row(f"`{control}`, on ten times the size", "", "", ratios, "", None)
    (control, size), (time, ratio) = max(cells.items(), key=lambda cell: cell[1][1])
    yield at_most(f"The worst of those {len(cells)}: `{control}` and {size}", "", duration(time), ratio, 13)
    times = bench.once("ours", "scanning.worst_growth", 1500)
    work = "The worst detector on the worst of 1,500 random texts: 20,000 characters, against 2,000"
    yield at_most(work, "", duration(times["large"]), times["large"] / times["small"], 20)


GROUPS = (
    whole_tasks,
    backends,
    large_conf,
    job_facet,
    parsing,
    overhead,
    scanning,
    redacting,
    all_dags,
    checking,
    waiting,
    growth,
    large_content,
)


def main() -> None:
    groups = {group.__name__: group for group in GROUPS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", required=True, help="the Python of an environment without ol-authoring")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    options = parser.parse_args()
    print("| Work | Stock | Ours | Result | Target | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(options.stock, Path(home), options.rounds)
        bench.times("tasks.allow_list", 1, rounds=1)  # compiles both sides' modules
        for name in options.only:
            for row in groups[name](bench):
                print(f"| {' | '.join(row[:5])} | {_VERDICTS[row.met]} |", flush=True)


if __name__ == "__main__":
    main()
