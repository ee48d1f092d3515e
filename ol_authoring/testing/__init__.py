"""A pytest plugin. Its `lineage_events` fixture runs a DAG in real Airflow and returns what was sent.

pytest loads this module in every suite, so Airflow is imported only once the fixture is called.
"""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from ol_authoring._core.errors import PolicyWarning
from ol_authoring.testing._events import Event, Events, Rules

__all__ = ["Event", "Events", "LineageEvents", "lineage_events"]


class LineageEvents:
    """The type of the `lineage_events` fixture, for annotations. pytest makes it.

    Example:
        >>> def test_nothing_leaves(lineage_events: LineageEvents) -> None:
        ...     assert lineage_events(payroll).for_task("decrypt") == []
    """

    def __init__(self, folders: pytest.TempPathFactory, config: pytest.Config) -> None:
        self._folders = folders
        self._config = config

    def __call__(
        self,
        dag: object,
        *,
        rules: Rules | None = None,
        conf: Mapping[str, Any] | None = None,
        expect_failure: bool = False,
        backend: str | None = None,
    ) -> Events:
        """Run `dag` once and return its events, in the order in which they were sent.

        The test fails if a rule is invalid, or if a fault withholds an event.

        Args:
            dag: The DAG, or an `@asset`. For a `@dag` function, pass what calling it returns.
            rules: A list of admin rules, or the path of a rules file. Without it there are none.
            conf: The run's conf.
            expect_failure: Whether the run should fail. The test fails if it does otherwise.
            backend: The name that rules have for a backend, to get that one's events. Without it, the
                events are those of the common decision.

        Example:
            >>> lock = {"scope": {}, "controls": {"emit": True}, "locked": True}
            >>> lineage_events(payroll, rules=[lock]).for_task("decrypt").types
            ['START', 'COMPLETE']
        """
        __tracebackhide__ = True
        from ol_authoring._compat import objects
        from ol_authoring.testing import _runner

        dag = objects.dag_of(dag) or dag
        if not objects.is_dag(dag):
            pytest.fail(f"lineage_events() takes a DAG, not {dag!r}. For a @dag function, call it first.")
        if backend is not None and not (isinstance(backend, str) and backend):
            pytest.fail(f"`backend` must be the name of a transport, not {backend!r}.")
        result = _runner.run(dag, self._folders.mktemp("airflow"), self._databases(), rules, conf, backend)
        if result.warning:
            warnings.warn(result.warning, PolicyWarning, stacklevel=2)
        if result.errors:
            pytest.fail(f"the events of {dag.dag_id!r} cannot be judged:\n" + "\n".join(result.errors))
        if result.failed and not expect_failure:
            pytest.fail(
                f"the run of {dag.dag_id!r} failed, in: {', '.join(result.failed_tasks) or 'no task'}. "
                "Its log is in the captured output. If it should fail, pass expect_failure=True."
            )
        if expect_failure and not result.failed:
            pytest.fail(f"the run of {dag.dag_id!r} succeeded, but expect_failure=True.")
        return Events(result.events, dag.dag_id, list(dag.task_dict))

    def _databases(self) -> Path:
        """Where an empty, migrated database is kept. Making one takes longer than most runs."""
        if cache := getattr(self._config, "cache", None):
            return Path(cache.mkdir("ol_authoring"))
        return self._folders.getbasetemp()


@pytest.fixture(scope="session")
def lineage_events(tmp_path_factory: pytest.TempPathFactory, pytestconfig: pytest.Config) -> LineageEvents:
    """`lineage_events(dag, *, rules=None, conf=None, expect_failure=False, backend=None)` runs a DAG.

    Args:
        tmp_path_factory: Given by pytest. Each run has a throwaway Airflow home there.
        pytestconfig: Given by pytest. Its cache keeps an empty database from run to run.

    Example:
        >>> def test_the_key_is_withheld(lineage_events):
        ...     lineage_events(payroll).assert_absent("k-7731")
    """
    return LineageEvents(tmp_path_factory, pytestconfig)
