import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.compat import DAG, bash, round_trip, serializer
from tests.support.home import ROOT

SERIALIZE_EXAMPLES = """
import importlib, json, pathlib, re, sys
import airflow.example_dags
from airflow import settings
from tests.support.compat import serializer

if airflow.__version__ < "3":
    from airflow.models.dag import DagContext
else:
    from airflow.sdk.definitions._internal.contextmanager import DagContext

found = {"loaded us": "ol_authoring" in sys.modules}
for file in sorted(pathlib.Path(list(airflow.example_dags.__path__)[0]).glob("*.py")):
    name = DagContext.current_autoregister_module_name = f"airflow.example_dags.{file.stem}"
    try:
        importlib.import_module(name)
        for dag, _ in DagContext.autoregistered_dags:
            settings.dag_policy(dag)
            # Some examples start "now", and some hold the address of an object.
            found[dag.dag_id] = re.sub(r"\\d{10}\\.\\d+|0x[0-9a-f]+", "", serializer().to_json(dag))
    except Exception as error:
        found[file.name] = type(error).__name__
    DagContext.autoregistered_dags.clear()
pathlib.Path(sys.argv[1]).write_text(json.dumps(found))
"""

HASH = """
import runpy, sys
from airflow.models.serialized_dag import SerializedDagModel as Model
from tests.support.compat import AIRFLOW, serializer

path = sys.argv[1]
for top in ("", "# a comment\\n\\n"):
    open(path, "w").write(top + open(sys.argv[2]).read())
    dag = runpy.run_path(path)["dag"]
    assert "_ol_authoring" in serializer().to_json(dag)
    print("hash", Model.hash(serializer().to_dict(dag)) if AIRFLOW >= (3, 0) else Model(dag).dag_hash)
"""

DAG_FILE = """
from ol_authoring import emission_policy, lineage_policy
from tests.support.compat import DAG, BashOperator, TaskGroup, bash

with DAG("d", schedule=None, default_args={"lineage_policy": {"exclude_datasets": set("abcd")}}) as dag:
    with emission_policy(emit=False, hook_lineage=False), TaskGroup("g"):
        bash("a", lineage_policy={"include_sql": False}), bash("b"), bash("c")
    BashOperator.partial(task_id="m", lineage_policy={"emit": False}).expand(bash_command=["true"])
"""


def python(code, *arguments, flags=(), **environment):
    command = [sys.executable, *flags, "-c", code, *map(str, arguments)]
    done = subprocess.run(
        command, env={**os.environ, **environment}, cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_hash_depends_neither_on_the_hash_seed_nor_on_line_numbers(tmp_path):
    (tmp_path / "source.txt").write_text(DAG_FILE)
    output = "".join(
        python(HASH, tmp_path / "d.py", tmp_path / "source.txt", PYTHONHASHSEED=seed) for seed in "12"
    )
    hashes = [line for line in output.splitlines() if line.startswith("hash ")]
    assert (len(hashes), len(set(hashes))) == (4, 1)


def with_us_and_without(code, tmp_path):
    """What a script writes as JSON, here and in the same environment without this package."""
    stock = tmp_path / "site-packages"
    stock.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "ol_authoring" not in entry.name:
            (stock / entry.name).symlink_to(entry)
    python(code, tmp_path / "with", PYTHONHASHSEED="0")
    python(code, tmp_path / "without", flags=["-S"], PYTHONHASHSEED="0", PYTHONPATH=str(stock))
    (tmp_path / "without").write_text(
        (tmp_path / "without").read_text().replace(str(stock), sysconfig.get_path("purelib"))
    )
    ours, stock = (json.loads((tmp_path / side).read_text()) for side in ("with", "without"))
    assert (ours.pop("loaded us"), stock.pop("loaded us")) == (True, False)
    return ours, stock


def test_airflows_example_dags_serialize_the_same_with_us_as_without(tmp_path):
    ours, stock = with_us_and_without(SERIALIZE_EXAMPLES, tmp_path)
    assert sum(text.startswith("{") for text in stock.values()) > 25
    assert ours == stock


@pytest.mark.every_version
def test_random_dags_with_odd_arguments_build_and_serialize_the_same_with_us_as_without(tmp_path):
    ours, stock = with_us_and_without("from tests.dags import odd; odd.main()", tmp_path)
    assert sum("serialized" in result for result in stock.values()) > len(stock) / 2
    assert {seed: result for seed, result in ours.items() if result != stock[seed]} == {}


@pytest.mark.every_version
def test_the_record_stays_out_of_params_and_out_of_the_live_dag():
    with DAG("d", schedule=None, params={"day": 1}) as dag:
        bash("t", lineage_policy={"emit": False})
    stored = round_trip(dag)
    assert (set(stored.params), set(stored.get_task("t").params), dag.default_args) == ({"day"}, {"day"}, {})
    assert serializer().to_json(dag).count("emit") == 1
