import json
import re
import sys
from types import ModuleType

import airflow
import airflow.providers
import pytest

from ol_authoring._compat import patching
from ol_authoring._seams import all_seams
from tests.cli.project import rule
from tests.support.backends import composite


def test_it_leads_with_a_verdict_and_shows_versions_and_where_the_rules_come_from(project, configure):
    project.rules(rule(emit=False), rule(include_sql=False))
    configure(
        openlineage__emission_policy=json.dumps([rule(hook_lineage=False)]),
        openlineage__disable_source_code=True,
        ol_authoring__rules_file=project.path / "rules.json",
    )
    done = project.run("doctor")
    assert done.status == 0
    assert f"apache-airflow {airflow.__version__}" in done.out
    verdict = done.out.partition("\n\n")[0]
    assert verdict.startswith("Found no faults. Policies and rules are enforced here.\n")
    assert "seams (patches of Airflow) are in place" in verdict and "4 rules" in verdict
    assert len(done.out.splitlines()) < 30 and "BaseOperator" not in done.out
    assert "emission_policy: 1 rule, from AIRFLOW__OPENLINEAGE__EMISSION_POLICY" in done.words
    assert "rules.json: 2 rules" in done.words
    assert "disable_source_code: 1 rule" in done.words
    assert max(map(len, done.out.splitlines())) <= 80


def test_it_lists_each_seam_when_asked(project):
    done = project.run("doctor", "--verbose")
    assert all(f"ok {seam.attribute}" in done.words for seam in all_seams() if not seam.optional)


def test_it_never_prints_transport_settings(project, configure):
    transport = json.dumps({"type": "file", "log_file_path": "/secret-path"})
    for text in (transport, transport[:-1]):
        configure(openlineage__transport=text)
        assert "secret-path" not in project.run("doctor", "--verbose").words


@pytest.mark.parametrize(("enabled", "status"), [(None, 1), ("True", 1), ("False", 0)])
def test_datahubs_plugin_is_a_fault_unless_it_is_off(project, configure, monkeypatch, enabled, status):
    (project.path / "site/datahub_airflow_plugin").mkdir(parents=True)
    (project.path / "site/datahub_airflow_plugin/__init__.py").write_text("raise SystemExit('never loaded')")
    monkeypatch.syspath_prepend(project.path / "site")
    configure(**({"datahub__enabled": enabled} if enabled else {}))
    done = project.run("doctor")
    assert done.status == status
    assert ("DataHub's Airflow plugin is installed. It sends SQL by itself" in done.words) == bool(status)
    assert ("are enforced" in done.words) != bool(status)


def test_it_names_the_other_senders_beside_its_verdict(project, configure):
    configure(openlineage__spark_inject_transport_info=True, lineage__backend="acme.Backend")
    done = project.run("doctor")
    assert done.status == 0 and "enforced on the provider's events alone" in done.words
    assert "These can send events of their own: Spark, the [lineage] backend acme.Backend." in done.words


def test_it_says_what_the_client_drops_or_loses(project, configure, monkeypatch):
    http = {"type": "http", "url": "http://127.0.0.1:1"}
    configure(openlineage__transport=json.dumps(http))
    assert not re.search("filters|async_http", project.run("doctor").words)
    configure(openlineage__transport=json.dumps(composite({"fast": {**http, "type": "async_http"}})))
    monkeypatch.setenv("OPENLINEAGE__FILTERS", '[{"type": "exact", "match": "d.t"}]')
    words = project.run("doctor").words
    assert "The client has `filters`" in words and "async_http loses tasks' events" in words


def test_unreadable_rules_are_a_fault(project, configure):
    configure(ol_authoring__rules_file="missing.yaml")
    done = project.run("doctor")
    assert done.status == 1
    assert done.out.startswith("Found 1 fault.\n") and "so no event is sent" in done.out.partition("\n\n")[0]
    assert "missing.yaml: error: unreadable-policy" in done.out


def test_a_missing_seam_is_a_fault_and_keeps_other_commands_from_answering(project, monkeypatch):
    seam = all_seams()[0]
    monkeypatch.setitem(patching._faults, seam, "the seam has moved.")
    done = project.run("doctor")
    assert done.status == 1
    assert f"MISSING {seam.attribute}" in done.words
    assert "Policies cannot be enforced: the seam has moved." in done.out.partition("\n\n")[0]
    assert project.on_dags("check")[:2] == (2, "")


def test_an_optional_seam_that_failed_is_a_fault_but_refuses_no_policy(project, monkeypatch):
    seam = next(seam for seam in all_seams() if seam.module.startswith("dagfactory"))
    monkeypatch.setitem(sys.modules, seam.module, module := ModuleType(seam.module))  # without the target
    monkeypatch.setattr(patching, "_faults", {})
    patching._patch(seam, module)
    done = project.run("doctor")
    assert done.status == 1
    assert f"MISSING {seam.attribute}" in done.words
    assert patching.first_fault() is None


def test_an_optional_seam_is_left_out_only_if_its_module_is_not_installed(monkeypatch, tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0")
    monkeypatch.setattr(airflow.providers, "__path__", [*airflow.providers.__path__, str(tmp_path)])
    seam = next(seam for seam in all_seams() if seam.optional)
    absent = seam._replace(module="airflow.providers.not_installed.utils")
    broken = seam._replace(module="airflow.providers.broken")
    found = patching.inspect_seams([absent, broken])
    assert list(found) == [broken]
    assert "division by zero" in found[broken]
