import os
import sys

import pytest

from tests.cli.project import Project
from tests.support.home import ROOT


@pytest.fixture
def new_project(tmp_path, capfd, monkeypatch):
    # A file that is rewritten within a second, at the same size, would be taken from its old bytecode.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def make(name):
        project = Project(tmp_path / name, capfd)
        monkeypatch.chdir(project.path)
        return project

    return make


@pytest.fixture
def project(new_project):
    return new_project("checkout")


@pytest.fixture
def environment(tmp_path):
    """For a process of its own, whose Airflow home does not exist."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    return {**inherited, "AIRFLOW_HOME": str(tmp_path / "home"), "PYTHONPATH": str(ROOT)}


@pytest.fixture
def scan(project):
    def run(content, *flags):
        data = content if isinstance(content, bytes) else content.encode()
        (project.path / "events").write_bytes(data)
        return project.run("scan", "events", *flags)

    return run


@pytest.fixture
def report(scan):
    return lambda content, *flags: scan(content, "--format", "json", *flags).json
