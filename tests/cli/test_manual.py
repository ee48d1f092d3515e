"""Runs every code block of docs/cli.md against a copy of the examples."""

import json
import re
import shlex

import pytest
import yaml

from ol_authoring._cli.arguments import COMMANDS
from ol_authoring._core.errors import ERRORS
from tests.support import docs
from tests.support.compat import AIRFLOW
from tests.support.docs import is_part_of
from tests.support.home import ROOT, copy_source

pytestmark = [pytest.mark.once, pytest.mark.skipif(AIRFLOW < (3, 0), reason="the examples are for Airflow 3")]

PAGE = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^<!-- test: cli -->\n```(\w+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
#: Each YAML block names its file in its first line.
FILES = {text.splitlines()[0].removeprefix("# "): text for language, text in BLOCKS if language == "yaml"}
(SNAPSHOT,) = docs.blocks("docs/architecture.md", "cli")
(AUDIT,) = docs.blocks("docs/backends.md", "cli")


def blocks(wanted):
    return [pytest.param(text, id=text[:30]) for language, text in BLOCKS if language == wanted]


@pytest.fixture
def shell(project, configure):
    """Runs a line that may end in `> file`, and gives what a terminal would show."""
    configure(openlineage__transport='{"type": "console"}')
    copy_source(ROOT / "examples", project.path / "examples")
    (project.path / "proposed.yaml").write_text(FILES["proposed.yaml"])

    def run(line):
        command, _, target = line.partition(" > ")
        argv = command.removeprefix("ol-authoring ")
        done = project.run(*shlex.split(argv))
        if target:
            (project.path / target).write_text(done.out)
        return done._replace(out="") if target else done

    return run


def test_every_block_is_of_a_kind_that_is_tested():
    assert PAGE.count("```") == 2 * len(BLOCKS)
    assert {language for language, _ in BLOCKS} == {"console", "json", "yaml"}
    assert list(FILES) == ["proposed.yaml", ".pre-commit-config.yaml", ".github/workflows/lineage.yml"]


def test_every_command_flag_and_error_is_described():
    flags = {flag for command in COMMANDS.values() for flag in command.arguments if flag.startswith("-")}
    assert [name for name in (*COMMANDS, *flags) if not re.search(rf"[`\[]{name}\b", PAGE)] == []
    assert set(re.findall(r"^\| `([\w-]+)` \| error", PAGE, re.MULTILINE)) == ERRORS


@pytest.mark.parametrize("session", [*blocks("console"), pytest.param(AUDIT.text, id="audit")])
def test_commands_print_what_is_shown(shell, session):
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        done = shell(line)
        assert (done.out + done.err).strip() == shown.strip()


@pytest.mark.parametrize("text", [*blocks("json"), pytest.param(SNAPSHOT.text, id="snapshot")])
def test_json_samples_are_part_of_real_output(shell, text):
    sample = json.loads(text)
    if "blocks" in sample:
        command = "snapshot examples --rules proposed.yaml"
    elif "events" in sample:
        command = "scan examples/events.jsonl --format json"
    else:
        command = "explain examples --rules proposed.yaml --format json"
    assert is_part_of(sample, shell(f"ol-authoring {command}").json)


def test_the_pre_commit_hook_passes_the_examples_and_fails_a_broken_dag(shell, project):
    (defined,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (used,) = yaml.safe_load(FILES[".pre-commit-config.yaml"])["repos"][0]["hooks"]
    assert (used["id"], defined["pass_filenames"]) == (defined["id"], False)
    assert all(re.search(defined["files"], file) for file in ("examples/payroll.py", "examples/rules.yaml"))
    line = f"{defined['entry']} {shlex.join(used['args'])}"
    assert shell(line).status == 0
    (project.path / "examples" / "broken.py").write_text("raise ValueError  # airflow dag")
    assert shell(line).status == 1


def test_the_github_workflow_annotates_a_line(shell, project):
    steps = yaml.safe_load(FILES[".github/workflows/lineage.yml"])["jobs"]["lineage"]["steps"]
    line, diff = (step["run"] for step in steps[-2:])
    shell("ol-authoring snapshot examples --rules examples/rules.yaml > lineage.json")
    assert shell(line).status == shell(diff).status == 0
    (project.path / "examples" / "broken.py").write_text("raise ValueError  # airflow dag")
    assert shell(line).out.startswith("::error file=examples/broken.py,line=1,title=import-error::")
