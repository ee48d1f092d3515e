"""The events of one run, with the questions that tests ask of them."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ol_authoring._core.errors import did_you_mean

Event = dict[str, Any]
#: The rules that a run is under: a list of them, or the path of a rules file.
Rules = Sequence[Mapping[str, Any]] | str | os.PathLike[str]


class Events(list[Event]):
    """A list of OpenLineage events as plain dicts, as the `lineage_events` fixture returns it.

    Args:
        events: The events of one run, in the order in which they were sent.
        dag_id: The id of the DAG that ran.
        task_ids: The ids of its tasks, silent ones too.

    Example:
        >>> events[0]["job"]["name"]
        'payroll.publish'
    """

    def __init__(self, events: Collection[Event], dag_id: str, task_ids: Collection[str]) -> None:
        super().__init__(events)
        self._dag_id = dag_id
        self._task_ids = task_ids

    def for_task(self, task_id: str) -> Events:
        """A task's events: its own, and those of its queries.

        Args:
            task_id: The task's id, with those of its groups in front.

        Raises:
            LookupError: The DAG has no such task. A misspelt id must not pass as a silent task.

        Example:
            >>> events.for_task("decrypt")
            []
        """
        if task_id not in self._task_ids:
            hint = did_you_mean(task_id, self._task_ids) if self._task_ids else ""
            raise LookupError(f"DAG {self._dag_id!r} has no task {task_id!r}. {hint}")
        name = f"{self._dag_id}.{task_id}"
        return self._only([event for event in self if name in (event["job"]["name"], _parent(event))])

    def for_dag(self) -> Events:
        """The DAG run's own events.

        Example:
            >>> events.for_dag().types
            ['COMPLETE']
        """
        return self._only([event for event in self if event["job"]["name"] == self._dag_id])

    @property
    def types(self) -> list[str]:
        """Each event's type.

        Example:
            >>> events.for_task("publish").types
            ['START', 'COMPLETE']
        """
        return [event["eventType"] for event in self]

    @property
    def kinds(self) -> set[str]:
        """The kinds of content that the events hold. An empty field, or a stand-in, counts for none.

        Example:
            >>> "source" in events.for_task("publish").kinds
            True
            >>> events.for_task("decrypt").kinds
            set()
        """
        from ol_authoring._redaction import inventory  # pytest loads this file in every suite

        return {
            kind
            for event in self
            for kind in ("lineage", *inventory.bytes_by_kind(inventory.leaves_of(event)))
        }

    def find(self, text: str) -> list[str]:
        """Each place that holds a text, as `TYPE job: path`.

        Args:
            text: What to look for, in keys and in values.

        Example:
            >>> events.find("echo published")[0]
            'START payroll.publish: event.job.facets.sourceCode.sourceCode'
        """
        found = ((event, path) for event in self for path in _paths(event, text, "event"))
        return [f"{event.get('eventType')} {event['job']['name']}: {path}" for event, path in found]

    def assert_absent(self, text: str) -> None:
        """Fail if a text is in any event, and show where.

        Args:
            text: What must not have been sent, in keys or in values.

        Example:
            >>> events.assert_absent("k-7731")
        """
        __tracebackhide__ = True
        if places := self.find(text):
            first = next(event for event in self if any(_paths(event, text, "event")))
            shown = json.dumps(first, indent=1, ensure_ascii=False)
            listed = "\n".join(f"  {place}" for place in places)
            raise AssertionError(f"{text!r} was sent:\n{listed}\nThe first such event:\n{shown}")

    def _only(self, events: list[Event]) -> Events:
        return Events(events, self._dag_id, self._task_ids)


def _parent(event: Event) -> object:
    return event["run"].get("facets", {}).get("parent", {}).get("job", {}).get("name")


def _paths(node: object, text: str, path: str) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            if text in key:
                yield f"{path}.{key}"
            else:
                yield from _paths(value, text, f"{path}.{key}")
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from _paths(value, text, f"{path}[{index}]")
    # The provider turns some lists into text, in which Python has escaped the strings.
    elif text in str(node) or repr(text)[1:-1] in str(node):
        yield path
