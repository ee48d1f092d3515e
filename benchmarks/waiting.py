"""A DAG of three tasks, run by tests under pytest: with the fixture, and with `dag.test()` alone."""

from pathlib import Path

import pytest

from benchmarks.measuring import Numbers

_TESTS = """
import runpy
import pytest

dag = runpy.run_path({file!r})["dag"]

@pytest.mark.parametrize("number", range(4))
def test_it(number, request):
    {body}
"""


class _Durations(list[float]):
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self.append(report.duration)


def with_fixture(file: str) -> Numbers:
    return _timed(file, "assert len(request.getfixturevalue('lineage_events')(dag)) == 7")


def with_dag_test(file: str) -> Numbers:
    return _timed(file, "assert dag.test().state == 'success'")


def _timed(file: str, body: str) -> Numbers:
    tests = Path(file).parent.with_name("test_nightly.py")
    tests.write_text(_TESTS.format(file=file, body=body))
    durations = _Durations()
    assert pytest.main([str(tests), "--rootdir", str(tests.parent)], plugins=[durations]) == 0
    first, *later = durations
    return {"first": first, "later": min(later)}
