import importlib.util
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ol_authoring._compat import patching, versions
from ol_authoring._seams import all_seams
from tests.support.compat import AIRFLOW
from tests.support.home import ROOT, copy_source

PROVIDER = Path(importlib.util.find_spec(versions.PROVIDER).origin).parent


@pytest.mark.every_version
def test_every_seam_is_in_place_and_installing_twice_is_harmless():
    found = patching.inspect_seams(all_seams())
    assert {str(seam): fault for seam, fault in found.items() if fault} == {}
    assert set(found) == {seam for seam in all_seams() if not seam.module.startswith("dagfactory.")}
    resolver = sys.modules[f"{versions.PROVIDER}.utils.emission_policy"]
    ours = resolver.resolve_task_emission_policy
    patching.install(all_seams())
    for seam in found:
        patching._patch(seam, sys.modules[seam.module])
    assert resolver.resolve_task_emission_policy is ours is not inspect.unwrap(ours)
    assert sys.modules[f"{versions.PROVIDER}.plugins.listener"].resolve_task_emission_policy is ours


#: The stubs declare no constructor and no metaclass, as we use none.
UNDECLARED = r"\.__(init|new)__ is inconsistent|metaclass differs"
ONLY_ON_AIRFLOW_3 = (
    r"|(DAG|TaskGroup)\.__attrs_post_init__|process_params is inconsistent|DAG.task_group is read-only"
    r"|DagModel.is_stale|SerializedDagModel.(id|dag_version_id) "
)


def exists(module):
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False


@pytest.mark.every_version
def test_the_stubs_describe_what_is_installed(tmp_path):
    """The stubs spell modules as Airflow 3 does. For Airflow 2 they are checked under its names."""
    stubs = copy_source(ROOT / "stubs", tmp_path / "stubs")
    declared = {
        ".".join(file.relative_to(stubs).with_suffix("").parts): file
        for file in stubs.rglob("*.pyi")
        if file.name != "__init__.pyi"
    }
    for newer, installed in zip(versions.AIRFLOW_3_0.modules, versions.modules(), strict=True):
        if newer in declared and AIRFLOW < (3, 0):
            file = stubs / f"{installed.replace('.', '/')}.pyi"
            file.parent.mkdir(exist_ok=True)
            (file.parent / "__init__.pyi").touch()
            text = declared.pop(newer).read_text()
            file.write_text((file.read_text() if file.exists() else "") + text)
            declared[installed] = file
    modules = [module for module in declared if AIRFLOW >= (3, 3) or exists(module)]
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {stubs}\nno_site_packages = True\nignore_errors = True\n"
    )
    command = [
        sys.executable,
        "-m",
        "mypy.stubtest",
        "--concise",
        "--ignore-missing-stub",
        "--ignore-positional-only",
    ]
    done = subprocess.run(
        [*command, "--mypy-config-file", "mypy.ini", *modules], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    ignored = UNDECLARED + (ONLY_ON_AIRFLOW_3 if AIRFLOW < (3, 0) else "")
    faults = [line for line in done.stdout.splitlines() if not re.search(ignored, line)]
    assert "\n".join(line for line in faults if line.startswith(("airflow.", "error"))) == ""
    assert len(modules) > 20


USE = """
from tests.support.compat import DAG, bash
bash("plain", dag=DAG("without_policy", schedule=None))
print("a DAG without a policy loads")
bash("quiet", dag=DAG("with_policy", schedule=None, default_args={"lineage_policy": {"emit": False}}))
"""


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


def with_changed_provider(tmp_path, file, old, new):
    """Code that puts a copy of the installed provider, with one change, in front of it."""
    copy = copy_source(PROVIDER, tmp_path / "airflow/providers/openlineage")
    assert old in (copy / file).read_text()
    (copy / file).write_text((copy / file).read_text().replace(old, new))
    return (
        "import sys, airflow.providers as p\n"
        f"p.__path__ = [{str(copy.parent)!r}, *p.__path__]\n"
        f"[sys.modules.pop(name) for name in list(sys.modules) if name.startswith({versions.PROVIDER!r})]\n"
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("__init__.py", '__version__ = "2.', '__version__ = "1.', "openlineage 2.19 or later, and found 1."),
        (
            "plugins/listener.py",
            "submit_callable",
            "hand_in",
            "OpenLineageListener.submit_callable is missing",
        ),
    ],
)
def test_only_a_dag_with_a_policy_fails_on_a_provider_that_does_not_fit(tmp_path, file, old, new, message):
    output = run(with_changed_provider(tmp_path, file, old, new) + USE)
    assert "a DAG without a policy loads" in output
    assert "PolicyError: <string>:" in output and message in output


ADMINS_RULE = """
import json, pathlib, sys
from ol_authoring.testing import _runner
from tests.support.compat import DAG, bash
dag = DAG("d", schedule=None)
bash("plain", dag=dag), bash("redacted", dag=dag)
rule = {"scope": {"dag_id": "d", "task_id": "redacted"}, "controls": {"exclude_fields": ["people"]}}
result = _runner.run(dag, pathlib.Path(HOME), pathlib.Path(DATABASES), [rule], None)
print("sent", sorted({event["job"]["name"] for event in result.events}), "failed", result.failed)
print(*result.errors)
"""


def test_on_a_provider_whose_adapter_has_changed_a_rule_is_not_lost(tmp_path, pytestconfig):
    code = with_changed_provider(tmp_path, "plugins/adapter.py", "self.emit(", "self.send(")
    adapter = tmp_path / "airflow/providers/openlineage/plugins/adapter.py"
    adapter.write_text(adapter.read_text().replace("def emit(", "def send("))
    (tmp_path / "home").mkdir()
    code += f"HOME, DATABASES = '{tmp_path / 'home'}', '{pytestconfig.cache.mkdir('ol_authoring')}'\n"
    output = run(code + ADMINS_RULE)
    assert "sent ['d', 'd.plain'] failed False" in output
    assert re.search(r"d.redacted: the event is withheld: the seam \S+Adapter.emit is missing", output)


@pytest.mark.once
def test_a_control_of_a_newer_provider_is_left_to_it(tmp_path):
    resolver = tmp_path / "airflow/providers/openlineage/utils/emission_policy.py"
    field = "    include_full_task_info: bool\n"
    code = with_changed_provider(
        tmp_path, "utils/emission_policy.py", field, field + "    newer: str = 'theirs'\n"
    )
    resolver.write_text(resolver.read_text() + "\n_ALLOWED_CONTROL_KEYS |= {'newer'}\n")
    code += (
        "from tests.support.compat import bash\n"
        f"from {versions.PROVIDER}.utils.emission_policy import resolve_task_emission_policy as resolve\n"
        "print(resolve(bash('t', lineage_policy={'emit': False}), 'd', 't'))"
    )
    rules = '[{"scope": {}, "controls": {"hook_lineage": false, "newer": false}}]'
    output = run(code, AIRFLOW__OPENLINEAGE__EMISSION_POLICY=rules)
    assert "emit=False" in output and "hook_lineage=False" in output and "newer='theirs'" in output


@pytest.mark.once
def test_a_policy_is_refused_where_airflow_did_not_load_our_entry_point():
    code = "import airflow, ol_authoring; ol_authoring.emission_policy(emit=False)"
    assert "did not load ol-authoring's `airflow.policy` entry point" in run(code, _AIRFLOW__AS_LIBRARY="1")


@pytest.mark.once
def test_importing_the_package_or_its_pytest_plugin_does_not_import_airflow():
    assert run("import sys, ol_authoring, ol_authoring.testing; print('airflow' in sys.modules)") == "False\n"
