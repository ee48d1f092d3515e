import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.cluster import free_port, wait_for


@pytest.fixture(scope="module")
def postgres():
    """The URL of a new server's only database."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    assert any(found), "install PostgreSQL, or run `make test`, which does not need it"
    programs, port = Path(next(filter(None, found))).resolve().parent, str(free_port())
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, "nobody")
        run = {"cwd": data, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **user}
        subprocess.run(
            [programs / "initdb", "-A", "trust", "-U", "airflow", "-E", "UTF8", "-N", data], check=True, **run
        )
        address = ["-h", "127.0.0.1", "-p", port]
        server = subprocess.Popen([programs / "postgres", "-D", data, "-F", "-k", "", *address], **run)
        try:
            wait_for(lambda: not subprocess.call([programs / "pg_isready", *address], **run), "PostgreSQL")
            yield f"airflow@127.0.0.1:{port}/postgres"
        finally:
            server.send_signal(3)  # its immediate shutdown, which also frees its shared memory
            server.wait()
