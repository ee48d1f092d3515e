"""Runs one DAG on real Airflow in a throwaway home, without its policy and with it, and scans both runs."""

import json
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ol_authoring import Explanation, explain

HERE = Path(__file__).resolve().parent
CONF = '{"employee": "zoe@example.org"}'


def configure(home: Path) -> None:
    for name in [name for name in os.environ if name.startswith(("AIRFLOW", "OPENLINEAGE"))]:
        del os.environ[name]
    transport = {"type": "file", "log_file_path": str(home / "events.jsonl"), "append": True}
    os.environ.update(
        AIRFLOW_HOME=str(home),
        AIRFLOW__CORE__DAGS_FOLDER=str(HERE / "dags"),
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AIRFLOW__LOGGING__LOGGING_LEVEL="ERROR",
        AIRFLOW__OPENLINEAGE__TRANSPORT=json.dumps(transport),
        AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT="60",
    )


def airflow(*arguments: str) -> None:
    print(f"$ airflow {shlex.join(arguments)}", flush=True)
    done = subprocess.run([sys.executable, "-m", "airflow", *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def run_and_scan(file: Path, rules: str) -> list[dict[str, Any]]:
    """Gives the run's events, which the transport writes to `file`."""
    file.unlink(missing_ok=True)
    os.environ["AIRFLOW__OL_AUTHORING__RULES_FILE"] = str(HERE / rules)
    airflow("dags", "test", "payroll", "--conf", CONF)
    print(f"$ ol-authoring scan {file.name}", flush=True)
    done = subprocess.run([sys.executable, "-m", "ol_authoring", "scan", file])
    if done.returncode > 1:  # 1 means findings
        sys.exit(done.returncode)
    return [json.loads(line) for line in file.read_text().splitlines()]


def sent(events: list[dict[str, Any]]) -> str:
    if not events:
        return "nothing"
    run, job = events[-1]["run"]["facets"], events[-1]["job"]["facets"]
    info = run.get("airflow") or run["airflowDagRun"]
    content = {
        "datasets": ", ".join(dataset["name"] for dataset in events[-1]["inputs"] + events[-1]["outputs"]),
        "source": job.get("sourceCode", {}).get("sourceCode"),
        "owner": info["dag"].get("owner"),
        "run conf": info["dagRun"].get("conf"),
    }
    types = ", ".join(event["eventType"] for event in events)
    return "; ".join([types, *(f"{name}: {value or 'none'}" for name, value in content.items())])


def reasons(explanation: Explanation) -> list[str]:
    lines = []
    for control, decision in explanation.items():
        if decision.source != "default":
            lines.append(f"{control}={decision.value} by {decision.source}, {decision.where}")
        lines += [f"BLOCKED by that lock: {control}={s.value} at {s.where}" for s in decision.blocked]
    return [line.replace(f"{HERE}{os.sep}", "") for line in lines] or ["the defaults"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        configure(Path(folder))
        airflow("db", "migrate")
        print("\n== Without a policy ==")
        run_and_scan(Path(folder, "events.jsonl"), "no_policy.yaml")
        print("\n== With the policy in demo/dags/payroll.py ==")
        events = run_and_scan(Path(folder, "events.jsonl"), "rules.yaml")
        dag = runpy.run_path(str(HERE / "dags" / "payroll.py"))["payroll_dag"]
        for explanation in map(explain, [*dag.topological_sort(), dag]):
            print(f"\n{explanation.subject}")
            print("  sent:", sent([event for event in events if event["job"]["name"] == explanation.subject]))
            print("  why: ", "\n        ".join(reasons(explanation)))


if __name__ == "__main__":
    main()
