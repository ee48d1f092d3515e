"""Follows docs/tutorial.md in an empty folder, with a real shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.docs import blocks

pytestmark = [pytest.mark.slow, pytest.mark.once]


def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    environment = {
        name: os.environ[name] for name in os.environ if not name.startswith(("AIRFLOW", "PYTEST"))
    }
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    exports, failed = [], []
    for block in blocks("docs/tutorial.md"):
        if block.language == "diff":  # its last line says where the others go
            _, *added, before = [line[1:] for line in block.text.splitlines()]
            file = tmp_path / block.file
            file.write_text(file.read_text().replace(before, "\n".join([*added, before])))
            continue
        if block.file:
            (tmp_path / block.file).write_text(block.text)
            continue
        for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            if command.startswith("export "):
                exports.append(command)
                continue
            script = "\n".join([*exports, command])
            done = subprocess.run(
                ["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n", shown)))
            assert re.match(pattern, done.stdout, re.DOTALL), f"{command}\n{done.stdout}{done.stderr}"
            if done.returncode:
                failed.append(command)
    assert failed == ["ol-authoring scan events.jsonl", "ol-authoring diff lineage.json dags"]
