"""The package is laid out as docs/architecture.md says."""

import ast
import graphlib
import json
import re
import subprocess
import sys

import pytest

from tests.support.home import ROOT

pytestmark = pytest.mark.once

PACKAGE = ROOT / "ol_authoring"
FILES = sorted(PACKAGE.rglob("*.py"))


def documented_order():
    """The row of each folder or top-level module in the manual's table of folders."""
    section = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE)
    return {name: number for number, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}


ORDER = documented_order()


def part_of(file):
    return file.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imports_of(file):
    """Also those inside functions, and those for type checkers alone."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_manual_lists_every_folder():
    assert set(ORDER) == set(map(part_of, FILES)) - {"__init__", "__main__"}


@pytest.mark.parametrize("part", ORDER)
def test_a_folder_imports_only_from_those_above_it(part):
    allowed = {part} | {other for other in ORDER if ORDER[other] < ORDER[part]}
    if ORDER[part] == max(ORDER.values()):  # a front end may use the public names
        allowed |= set(sys.modules["ol_authoring"].__all__) | {"__version__"}
    names = {name for file in FILES if part_of(file) == part for name in imports_of(file)}
    assert {name.split(".")[1] for name in names if name.startswith("ol_authoring.")} - allowed == set()
    if ORDER[part] < ORDER["_compat"]:
        assert [name for name in names if name.startswith("airflow")] == []


def module_of(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def test_no_modules_import_each_other():
    modules = {module_of(file): file for file in FILES}
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imports_of(file)} - {module}
        for module, file in modules.items()
    }
    order = list(graphlib.TopologicalSorter(graph).static_order())  # its error names a circle
    assert order.index("ol_authoring._decisions.sends") < order.index("ol_authoring._decisions.decision")


def test_only_one_file_knows_which_airflow_is_installed():
    knows = re.compile(r"\([23], \d+\)|airflow import __version__|\.since\b|AIRFLOW_\d")
    assert [file.name for file in FILES if knows.search(file.read_text())] == ["versions.py"]


def test_importing_airflow_loads_nothing_that_reads_rules_or_redacts():
    code = "import airflow, json, sys; print(json.dumps(list(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = json.loads(done.stdout.splitlines()[-1])
    assert "ol_authoring._enforcement.seams" in loaded
    heavy = ("ol_authoring._redaction", "ol_authoring._decisions.rulebook", "ol_authoring._cli")
    assert [name for name in loaded if name.startswith(heavy)] == []
