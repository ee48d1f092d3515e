"""Each form on the real dag-factory."""

import pytest
import yaml
from dagfactory import load_yaml_dags, settings

from ol_authoring import PolicyError, PolicyWarning, emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend
from tests.support.compat import round_trip
from tests.support.docs import blocks

OFF = {"lineage_policy": {"emit": False}}
BASH = {"operator": "airflow.providers.standard.operators.bash.BashOperator"}
FUNCTIONS = """
from ol_authoring import lineage_policy

def plain(): ...

@lineage_policy(emit=False)
def quiet(): ...
"""


def bash(task_id, **keys):
    return {"task_id": task_id, **BASH, "bash_command": "true", **keys}


@pytest.fixture
def load(tmp_path):
    assert not settings.enable_telemetry

    def dags_of(config):
        file = tmp_path / "dags.yml"
        file.write_text(config if isinstance(config, str) else yaml.safe_dump(config))
        found = {}
        load_yaml_dags(globals_dict=found, config_filepath=str(file), defaults_config_path=str(tmp_path))
        return found

    return dags_of


def silent(built):
    return {
        name
        for name, each in {"DAG": built, **built.task_dict}.items()
        if not explain(each, rules=[])["emit"].value
    }


def test_each_form_on_a_task_or_a_group_applies(load, tmp_path):
    (tmp_path / "functions.py").write_text(FUNCTIONS)

    def flow(task_id, name, **keys):
        function = {"python_callable_name": name, "python_callable_file": str(tmp_path / "functions.py")}
        return {"task_id": task_id, "decorator": "airflow.sdk.task", **function, **keys}

    tasks = [
        bash("on_task"),
        flow("on_flow", "plain"),
        bash("off_keyword", **OFF),
        bash("off_defaults", default_args=OFF),
        bash("a", task_group_name="off_group"),
        {"task_id": "off_mapped", **BASH, "partial": OFF, "expand": {"bash_command": ["true"]}},
        flow("off_flow", "plain", **OFF),
        flow("off_function", "quiet"),
    ]
    groups = [{"group_name": "off_group", "default_args": OFF}]
    built = load({"d": {"schedule": None, "tasks": tasks, "task_groups": groups}})["d"]
    off = {task_id for task_id in built.task_dict if task_id.startswith("off_")}
    assert (len(off), silent(built), silent(round_trip(built))) == (6, off, off)
    files = {explain(built.get_task(each), rules=[])["emit"].where.split(":")[0] for each in off}
    assert files == {__file__, str(tmp_path / "functions.py")}


def test_each_form_on_a_dag_applies(load):
    def config(**keys):
        return {"d": {"schedule": None, "tasks": [bash("a")], **keys}}

    with emission_policy(emit=False):
        in_block = load(config())
    decorated = lineage_policy(emit=False)(load)(config())
    layered = load(config(default_args={"lineage_policy": {"emit": True, "include_sql": False}}, **OFF))
    assert silent(load(config())["d"]) == set()
    for dags in (
        load(config(**OFF)),
        load(config(default_args=OFF)),
        load({"default": OFF, **config()}),
        layered,
        in_block,
        decorated,
    ):
        assert silent(dags["d"]) == {"DAG", "a"}
        assert explain(dags["d"], rules=[])["emit"].where.startswith(f"{__file__}:")
    assert silent(extend(load(config())["d"], emit=False)) == {"DAG", "a"}
    assert explain(layered["d"], rules=[])["include_sql"].value is False


def test_a_misspelt_control_is_an_error_and_a_misspelt_keyword_warns(load):
    with pytest.raises(PolicyError, match=r"test_dag_factory\.py:\d+: .*Did you mean 'emit'"):
        load({"d": {"tasks": [bash("a")], "lineage_policy": {"emitt": False}}})
    with pytest.warns(PolicyWarning, match="'lineage_polcy' in the YAML of 'd'"):
        load({"d": {"tasks": [bash("a")], "lineage_polcy": {"emit": False}}})


def test_the_manuals_example_sends_nothing_of_its_yaml(load, lineage_events):
    (block,) = (block for block in blocks("docs/libraries.md", "libraries") if block.language == "yaml")
    events = lineage_events(load(block.text)["payroll"])
    twin, *others = (
        lineage_events(load(block.text.replace("include_only: [lineage]", control))["payroll"])
        for control in ("mask: [cards]", "include_source_code: false", "include_sql: false")
    )
    assert [each.for_dag().find("k-7731") for each in others] == [[], []]
    assert events.for_task("decrypt") == []
    assert events.for_task("publish").types == ["START", "COMPLETE"]
    assert twin.for_dag().find("k-7731")
    events.assert_absent("k-7731")
