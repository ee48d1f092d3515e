"""Whatever is mistyped in a floor, no real event holds more than it did with the floor intact."""

import json
import random

import pytest

from tests.support.typos import each_typo

pytestmark = pytest.mark.once

FLOOR = {
    "description": "Personal data stays in Airflow",
    "controls": {"include_source_code": False, "exclude_fields": ["conf"], "mask": ["secrets"]},
    "locked": "floor",
}
DAG = """
from tests.support.compat import DAG, bash

with DAG("typos", schedule=None) as dag:  # airflow
    for task_id in {task_ids}:
        bash(task_id, bash_command="echo mk_source_x")
"""


def test_each_mistyped_floor_withholds_its_own_task_and_no_other(new_home):
    """A typo in `scope` or `controls` withholds everything, so the rules' own tests have those."""
    wrong = [floor for floor in each_typo(FLOOR, random.Random(22)) if "controls" in floor]
    floors = {"intact": FLOOR, **{f"mistyped_{number}": floor for number, floor in enumerate(wrong)}}
    rules = [{**floor, "scope": {"dag_id": "typos", "task_id": name}} for name, floor in floors.items()]
    home = new_home(openlineage__emission_policy=rules)
    (home.dags / "typos.py").write_text(DAG.format(task_ids=["open", *floors]))
    home.airflow("dags", "test", "typos", "--conf", '{"id": "mk_conf_x"}')

    sent = {}
    for event in home.events():
        sent[event["job"]["name"]] = sent.get(event["job"]["name"], "") + json.dumps(event)
    assert len(wrong) == 9
    assert sent.keys() - {"typos"} == {"typos.open", "typos.intact"}
    assert "mistyped" not in "".join(sent.values())
    for marker in ("mk_source_x", "mk_conf_x"):
        assert marker in sent["typos.open"] and marker not in sent["typos.intact"]
