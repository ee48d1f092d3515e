"""docs/fields.md says what the table of fields says, and its paths can be pasted into a policy."""

import re
import subprocess
import sys
import warnings

import pytest

from docs import write_fields as manual
from ol_authoring import Policy
from ol_authoring._fields.event import FACET_NAMES
from ol_authoring._fields.kinds import KINDS
from tests.support.home import ROOT

pytestmark = pytest.mark.once

PAGE = (ROOT / "docs/fields.md").read_text(encoding="utf-8")
CODE = re.compile(r"`([^`]+)`")
PATH = re.compile(r"(?:run|job|inputs|outputs|\*)(?:\.[\w*]+)*")


def paths_on_the_page():
    """Those that are written out, and each row's object joined with the names in that row."""
    found = set()
    for line in PAGE.splitlines():
        codes = CODE.findall(line)
        found.update(code for code in codes if PATH.fullmatch(code))
        if line.startswith("| (the event) |"):
            found.update(codes)
        elif line.startswith("| `") and PATH.fullmatch(codes[0]) and "| As in " not in line:
            found.update(f"{codes[0]}.{name}" for name in codes[1:] if "." not in name)
    return found


def warnings_about(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Policy(include_only=[path])
    return [str(warning.message) for warning in caught]


def test_the_page_is_up_to_date():
    is_current = manual.updated(PAGE) == PAGE
    assert is_current, f"docs/fields.md is out of date. Run: {manual.COMMAND}"


def test_the_command_on_the_page_mends_a_stale_one(tmp_path):
    assert f"`{manual.COMMAND}`" in PAGE
    _, script, argument = manual.COMMAND.split()
    page = tmp_path / "docs/fields.md"
    page.parent.mkdir()
    page.write_text(PAGE.replace("**links:**", "**stale:**"), encoding="utf-8")
    assert "**stale:**" in page.read_text(encoding="utf-8")
    subprocess.run([sys.executable, ROOT / script, argument], cwd=tmp_path, check=True)
    assert page.read_text(encoding="utf-8") == manual.updated(PAGE)


def test_a_page_without_a_place_for_a_list_is_refused():
    with pytest.raises(ValueError, match="job facets"):
        manual.updated(PAGE.replace("<!-- generated: job facets -->", ""))


def test_the_page_explains_every_kind():
    section = PAGE.split("\n## Kinds\n")[1].split("\n## ")[0]
    assert tuple(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == KINDS


def test_the_page_has_a_path_into_every_facet():
    steps = [path.split(".") for path in paths_on_the_page()]
    assert {path[2] for path in steps if len(path) > 2} == FACET_NAMES


def test_a_policy_accepts_every_path_on_the_page_without_a_warning():
    paths = paths_on_the_page()
    assert {"eventTime", "run.facets.airflow.dag.fileloc", "job.facets.airflow.tasks.*.ui_label"} <= paths
    assert warnings_about("run.facets.airflow.dag.filelok")
    assert [message for path in sorted(paths) for message in warnings_about(path)] == []
