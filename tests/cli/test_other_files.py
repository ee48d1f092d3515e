"""DAGs that are not plain Python files: zips, SubDAGs, YAML, and programs in other languages."""

import json
import zipfile

import pytest

from tests.cli.project import HEADER, rule, run_and_list_imports
from tests.support import native
from tests.support.compat import AIRFLOW, DAG, bash, serializer
from tests.support.docs import blocks

pytestmark = pytest.mark.every_version
needs_importers = pytest.mark.skipif(AIRFLOW < (3, 4), reason="these importers came with Airflow 3.4")
YAML_IMPORTER = ["airflow.sdk.importers.yaml_importer.YamlDagImporter"]


def decided(done, control):
    """The value and the `where` of a control, by task."""
    tasks = [(dag["dag_id"], task) for dag in done.json["dags"] for task in dag["tasks"]]
    decisions = {f"{dag_id}.{task['task_id']}": task["controls"][control] for dag_id, task in tasks}
    return {name: (decision["value"], decision["where"]) for name, decision in decisions.items()}


@pytest.mark.parametrize("path", ["dags", "dags/team.zip"])
def test_the_dags_of_a_zip_are_judged(project, path):
    with zipfile.ZipFile(project.path / "dags/team.zip", "w") as packed:
        packed.writestr("shared.py", "QUIET = {'emit': False}")
        for name in "ab":
            code = f"with DAG('{name}', schedule=None): Bash(task_id='t', lineage_policy=shared.QUIET)"
            packed.writestr(f"{name}.py", f"{HEADER}import shared\n{code}")
    done = project.run("explain", path, "--format=json")
    assert decided(done, "emit") == {f"{name}.t": (False, f"team.zip/{name}.py:3") for name in "ab"}
    (project.path / "old.json").write_text(done.out)
    assert project.run("diff", "old.json", path).status == 0
    assert project.run("check", "--strict", path) == (0, "Checked 2 DAGs and 2 tasks: no findings.\n", "")


def test_a_warning_from_a_module_that_a_dag_file_imports_names_that_module(project):
    (project.path / "dags/shared.py").write_text(
        "import ol_authoring as ol\nol.Policy(exclude_datasets=['s3://a/*'])"
    )
    project.dag("d", "import shared, warnings\nwarnings.warn('/tmp: not ours')\nd = DAG('d', schedule=None)")
    assert project.only_finding("no-effect")["where"] == "shared.py:2"


SUBDAGS = """
    from airflow.operators.subdag import SubDagOperator

    def child(name, **arguments):
        with DAG(f"parent.{name}", schedule=None, **arguments) as made:
            Bash(task_id="t")
        SubDagOperator(task_id=name, subdag=made)

    QUIET = {"lineage_policy": {"emit": False}}
    with DAG("parent", schedule=None, default_args=QUIET):
        child("plain")
        child("same_defaults", default_args=QUIET)
        with emission_policy(emit=False):
            child("in_block")
"""


@pytest.mark.skipif(AIRFLOW >= (3, 0), reason="Airflow 3 has no SubDagOperator")
def test_a_subdag_is_checked_once_and_follows_a_policy_of_its_own(project, environment):
    project.dag("d", SUBDAGS)
    done, _ = run_and_list_imports(environment, "check", "--strict", "dags")  # with no database
    assert (done.returncode, done.stdout) == (0, "Checked 4 DAGs and 6 tasks: no findings.\n")
    emit = decided(project.on_dags("explain", "--format=json"), "emit")
    assert [name for name, (value, _) in emit.items() if value] == ["parent.plain.t"]


@pytest.fixture
def importers(configure):
    """Sets options, and has Airflow choose its importers anew."""
    from airflow.sdk.importers import reset_importer_registry

    def set_options(**options):
        configure(**{name: json.dumps(value) for name, value in options.items()})
        reset_importer_registry()

    yield set_options
    reset_importer_registry()


def write_yaml(project, old="", new=""):
    (block,) = blocks("docs/libraries.md", "yaml")
    (project.path / "dags/payroll.yaml").write_text(block.text.replace(old, new))


@needs_importers
@pytest.mark.parametrize("path", ["dags", "dags/payroll.yaml"])
def test_a_yaml_dag_follows_rules_and_its_keyword_whose_place_is_its_file(project, importers, path):
    importers(dag_processor__dag_importer_configs=YAML_IMPORTER)
    write_yaml(project)
    project.rules(rule({"tag": "pii"}, hook_lineage=False))
    done = project.run("explain", path, "--rules", "rules.json", "--format=json")
    assert decided(done, "include_only") == {
        "payroll.decrypt": (["lineage"], "payroll.yaml"),
        "payroll.publish": (["everything"], None),
    }
    assert [value for value, _ in decided(done, "hook_lineage").values()] == [False, False]
    (project.path / "old.json").write_text(done.out)
    assert project.run("diff", "old.json", path, "--rules", "rules.json").status == 0


@needs_importers
@pytest.mark.parametrize(
    ("new", "code", "words"),
    [
        ("include_onyl: [lineage]", "import-error", "unknown control 'include_onyl'. Did you mean"),
        ("exclude_datasets: ['s3://a/*']", "no-effect", "not a glob"),
    ],
)
def test_a_mistake_in_a_yaml_dags_policy_names_its_file(project, importers, new, code, words):
    importers(dag_processor__dag_importer_configs=YAML_IMPORTER)
    write_yaml(project, "include_only: [lineage]", new)
    finding = project.only_finding(code)
    assert finding["where"] == "payroll.yaml"
    assert words in finding["message"]


@needs_importers
def test_a_file_that_no_importer_takes_or_a_wrong_importer_gets_one_line(project, importers):
    write_yaml(project)
    done = project.run("check", "dags/payroll.yaml")
    assert done.status == 2
    assert "For a DAG in YAML, turn its importer on in [dag_processor] dag_importer_configs" in done.err
    importers(dag_processor__dag_importer_configs=["not.installed.Importer"])
    done = project.run("check", "dags")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "not.installed.Importer" in done.err


@needs_importers
def test_a_bundles_own_importers_apply_and_a_cluster_policy_sees_its_name(project, importers, monkeypatch):
    from airflow import settings

    from ol_authoring import extend_global_openlineage_emission_policy as extend

    local = {"classpath": "airflow.dag_processing.bundles.local.LocalDagBundle"}
    hr = {"name": "hr", "kwargs": {"path": "dags"}, "importers": YAML_IMPORTER}
    importers(
        dag_processor__dag_bundle_config_list=[local | hr, local | {"name": "x", "kwargs": {"path": "x"}}]
    )
    monkeypatch.setattr(settings, "dag_policy", lambda dag: extend(dag, emit=dag.bundle_name != "hr"))
    write_yaml(project)
    emit = decided(project.run("explain", "dags", "--format=json"), "emit")
    assert [value for value, _ in emit.values()] == [False, False]


@needs_importers
def test_a_dag_in_another_language_follows_the_rules(project, importers):
    importers(sdk__coordinators=native.COORDINATORS)
    with DAG("orders", schedule=None, tags=["pii"]) as dag:
        bash("load")
    native.pack(project.path / "dags/orders", serializer().to_dict(dag))
    assert decided(project.on_dags("explain", "--format=json"), "emit") == {"orders.load": (True, None)}
    project.rules(rule({"tag": "pii"}, emit=False))
    ((value, _),) = decided(project.on_dags("explain", "--format=json"), "emit").values()
    assert value is False
    assert "orders (dags/orders)" in project.run("explain", "dags/orders", "--rules", "rules.json").out
