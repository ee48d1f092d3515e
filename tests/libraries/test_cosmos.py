"""Each form on the real Cosmos, whose operators pass on only the keywords that they know."""

import shutil
import sys
from pathlib import Path

import pytest
from airflow.sdk import DAG, dag
from cosmos import DbtDag, DbtTaskGroup, ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig, settings
from cosmos.constants import LoadMode, TestBehavior
from cosmos.operators.local import DbtBuildLocalOperator, DbtRunLocalOperator

from ol_authoring import Policy, PolicyError, emission_policy, explain, lineage_policy
from ol_authoring import extend_global_openlineage_emission_policy as extend
from tests.support.compat import round_trip
from tests.support.docs import blocks
from tests.support.twins import assert_withheld, twins

OFF = Policy(emit=False)
DBT = str(Path(sys.executable).with_name("dbt"))
TestBehavior.__test__ = False


@pytest.fixture(scope="module")
def dbt(tmp_path_factory):
    assert not settings.enable_telemetry
    project = shutil.copytree(Path(__file__).with_name("shop"), tmp_path_factory.mktemp("dbt") / "shop")
    return {
        "project_config": ProjectConfig(project),
        "profile_config": ProfileConfig("shop", "test", profiles_yml_filepath=project / "profiles.yml"),
        "execution_config": ExecutionConfig(dbt_executable_path=DBT),
        "render_config": RenderConfig(load_method=LoadMode.CUSTOM, test_behavior=TestBehavior.NONE),
    }


@pytest.fixture(scope="module")
def run(dbt):
    """The arguments of a single operator."""
    project = str(dbt["project_config"].dbt_project_path)
    return {"project_dir": project, "profile_config": dbt["profile_config"], "dbt_executable_path": DBT}


def silent(built):
    return {each.task_id for each in built.tasks if not explain(each, rules=[])["emit"].value}


def test_each_form_covers_what_cosmos_builds(dbt, run):
    with DAG("d", schedule=None) as built:
        DbtTaskGroup("on_group", **dbt)
        DbtRunLocalOperator(task_id="on_operator", **run)
        DbtRunLocalOperator(task_id="off_keyword", lineage_policy=OFF, **run)
        DbtRunLocalOperator(task_id="off_defaults", default_args={"lineage_policy": OFF}, **run)
        DbtRunLocalOperator.partial(task_id="off_mapped", lineage_policy=OFF, **run).expand(select=["orders"])
        lineage_policy(OFF)(DbtRunLocalOperator)(task_id="off_class", **run)
        DbtTaskGroup("off_operator_args", operator_args={"lineage_policy": {"emit": False}}, **dbt)
        DbtTaskGroup("off_group_defaults", default_args={"lineage_policy": OFF}, **dbt)
        extend(DbtTaskGroup("off_extend", **dbt), OFF)
        with emission_policy(OFF):
            DbtTaskGroup("off_block", **dbt)
    off = {task_id for task_id in built.task_dict if task_id.startswith("off_")}
    assert (len(off), len(built.tasks)) == (8, 10)
    assert silent(built) == silent(round_trip(built)) == off
    assert {explain(built.get_task(each), rules=[])["emit"].where.split(":")[0] for each in off} == {__file__}


def test_each_form_covers_a_whole_dag_of_cosmos(dbt):
    @lineage_policy(OFF)
    @dag(schedule=None)
    def decorated():
        DbtTaskGroup("g", **dbt)

    def made(**arguments):
        return DbtDag(dag_id="d", schedule=None, **arguments, **dbt)

    with emission_policy(OFF):
        in_block = made()
    assert silent(made()) == set()
    for built in (decorated(), in_block, made(default_args={"lineage_policy": OFF}), extend(made(), OFF)):
        assert silent(built) == set(built.task_dict) != set()
        assert not explain(built, rules=[])["emit"].value


def test_a_misspelt_control_is_an_error_at_the_authors_line(dbt, run):
    with DAG("d", schedule=None):
        with pytest.raises(PolicyError, match=r"test_cosmos\.py:\d+: .*Did you mean 'emit'"):
            DbtRunLocalOperator(task_id="t", lineage_policy={"emitt": False}, **run)
        with pytest.raises(PolicyError, match=r"test_cosmos\.py:\d+: .*Did you mean 'emit'"):
            DbtTaskGroup("g", operator_args={"lineage_policy": {"emitt": False}}, **dbt)


def test_the_manuals_example_holds(dbt):
    (block,) = (block for block in blocks("docs/libraries.md", "libraries") if block.language == "python")
    namespace = {"dbt": dbt}
    exec(block.text, namespace)
    staging, payroll, marts = (
        explain(each) for name in ("warehouse", "marts") for each in namespace[name].tasks
    )
    assert (staging["include_sql"].value, marts["include_sql"].value) == (False, False)
    assert payroll["include_only"].value == ("lineage",)


def test_dbt_runs_and_its_events_follow_the_policy(dbt, lineage_events):
    policies = {"twin": {}, "no_sql": {"include_sql": False}, "listed": {"include_only": []}, "off": OFF}
    with DAG("shop", schedule=None) as built:
        for name, policy in policies.items():
            DbtTaskGroup(name, operator_args={"lineage_policy": policy, "install_deps": False}, **dbt)
    events = lineage_events(built)
    twin, no_sql, listed, off = (events.for_task(f"{name}.orders_run") for name in policies)

    assert twin.find("k-7731")
    assert off == []
    for sent in (no_sql, listed):
        assert sent.types == twin.types == ["START", "COMPLETE"]
        sent.assert_absent("k-7731")
        assert (
            [each["name"] for each in sent[-1]["outputs"]]
            == [each["name"] for each in twin[-1]["outputs"]]
            != []
        )


def test_dbts_expressions_and_accepted_values_are_in_no_name(dbt, lineage_events, tmp_path):
    profiles = tmp_path / "profiles.yml"
    written = dbt["profile_config"].profiles_yml_filepath.read_text()
    profiles.write_text(written.replace(":memory:", str(tmp_path / "shop.duckdb")))
    in_file = {
        "project_dir": str(dbt["project_config"].dbt_project_path),
        "profile_config": ProfileConfig("shop", "test", profiles_yml_filepath=profiles),
        "dbt_executable_path": DBT,
        "install_deps": False,
    }
    with DAG("shop", schedule=None) as built:
        twins("build", DbtBuildLocalOperator, {"include_only": ["lineage"]}, **in_file)
    events = lineage_events(built)
    assert_withheld(events, "build", "u7731", "e7731", "v7731")
    assert events.for_task("build").find("not_null_orders_id")
