"""The recipes of docs/architecture.md, applied to a copy of the package."""

import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from ol_authoring._core import record
from ol_authoring._core.controls import CONTROLS
from tests.support.docs import blocks
from tests.support.home import ROOT, copy_source

#: A control that is neither a flag nor a list, added as the manual says.
A_NUMBER = """\
--- _core/controls.py
+class Limit(ValueType[int]):
+    described = "a number"
+
+    def clean(self, name, written):
+        if type(written) is not int:
+            raise ValueError(f"{name!r} must be a number.")
+        return written
+
+    def is_strict(self, value):
+        return False
+
+    def tightened(self, asked, otherwise):
+        return min(asked, otherwise)
+
+
 _TABLE = (
+    Control("max_rows", Limit(), 100, record_format=3),
--- _core/policy.py
     hook_lineage: bool | None
+    max_rows: int | None
"""


def apply(diff, package):
    for part in diff.split("--- ")[1:]:
        name, *lines = part.splitlines(keepends=True)
        before, after = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        file = package / name.strip()
        assert file.read_text().count(before) == 1, f"{name} does not have {before!r} once"
        file.write_text(file.read_text().replace(before, after))


@pytest.mark.once
def test_a_control_a_scope_key_and_a_seam_need_only_what_the_manual_shows(tmp_path, pytestconfig):
    package = copy_source(ROOT / "ol_authoring", tmp_path / "ol_authoring")
    recipes = [block.text for block in blocks("docs/architecture.md", "recipe")]
    assert len(recipes) == 3
    for diff in (*recipes, A_NUMBER):
        apply(diff, package)
    shutil.copy(ROOT / "tests/recipes/with_recipes.py", tmp_path)
    cache = pytestconfig.cache.mkdir("ol_authoring").parents[1]  # it has a migrated database
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-o", f"cache_dir={cache}", "with_recipes.py"],
        cwd=tmp_path,
        env={**inherited, "PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"},
        capture_output=True,
        text=True,
    )
    assert "7 passed" in done.stdout, done.stdout[-6000:] + done.stderr[-2000:]
    # This process stands for a component that has not been upgraded yet.
    with pytest.raises(record.RecordError, match="has format 3, and this release reads up to 2"):
        record.decode((tmp_path / "record.json").read_text())


def test_each_control_since_format_2_needs_a_later_format():
    formats = Counter(control.record_format for control in CONTROLS.values())
    assert (formats[1], formats[2]) == (11, 6), "Give the new control a record_format of its own."
