"""The plugin, which every Airflow process loads."""

import json
import subprocess
import sys

import pytest

from ol_authoring._ui.plugin import LineagePolicyPlugin
from tests.support.compat import AIRFLOW

LOAD = """
import json, sys
from importlib.metadata import entry_points
import airflow.plugins_manager

(entry,) = entry_points(group="airflow.plugins", name="ol_authoring")
before = set(sys.modules)
plugin = entry.load()()
print(json.dumps([sorted(set(sys.modules) - before), sorted(vars(plugin))]))
"""


@pytest.mark.every_version
def test_loading_the_plugin_imports_nothing_else_and_adds_nothing_before_3_1():
    done = subprocess.run([sys.executable, "-c", LOAD], capture_output=True, text=True, check=True)
    imported, added = json.loads(done.stdout.splitlines()[-1])
    assert imported == ["ol_authoring._ui", "ol_authoring._ui.plugin"]
    assert added == (["external_views", "fastapi_apps"] if AIRFLOW >= (3, 1) else [])


@pytest.mark.skipif(AIRFLOW < (3, 1), reason="Airflow shows a plugin's tabs from 3.1 on")
@pytest.mark.parametrize(
    ("base_url", "root"),
    [("", ""), ("http://localhost:8080/", ""), ("http://localhost/a/b", "/a/b"), ("/a/", "/a")],
)
def test_the_links_lie_under_the_base_url(configure, base_url, root):
    configure(api__base_url=base_url)
    links = [view["href"] for view in LineagePolicyPlugin().external_views]
    assert links == [root + "/lineage-policy/dags/{DAG_ID}", root + "/lineage-policy/"]
