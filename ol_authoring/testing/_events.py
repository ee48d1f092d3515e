"""The events of one run, with the questions that tests ask of them."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from typing import Any

from ol_authoring._core.errors import did_you_mean

Event = dict[str, Any]


class Events(list[Event]):
    """A list of OpenLineage events as plain dicts."""

    def __init__(self, events: Collection[Event], dag_id: str, task_ids: Collection[str]) -> None:
        super().__init__(events)
        self._dag_id = dag_id
        self._task_ids = task_ids

    def for_task(self, task_id: str) -> Events:
        """A task's events: its own, and those of its queries."""
        if task_id not in self._task_ids:  # a misspelt id must not pass as a silent task
            raise LookupError(f"DAG {self._dag_id!r} has no task {task_id!r}. " + self._hint(task_id))
        name = f"{self._dag_id}.{task_id}"
        return self._only([event for event in self if name in (event["job"]["name"], _parent(event))])

    def for_dag(self) -> Events:
        """The DAG run's own events."""
        return self._only([event for event in self if event["job"]["name"] == self._dag_id])

    @property
    def types(self) -> list[str]:
        """Each event's type, such as `["START", "COMPLETE"]`."""
        return [event["eventType"] for event in self]

    def find(self, text: str) -> list[str]:
        """Each place that holds `text` in a key or a value, as `TYPE job: path`."""
        return [f"{_title(event)}: {path}" for event in self for path in _paths(event, text, "event")]

    def assert_absent(self, text: str) -> None:
        """Fail if `text` is in any event."""
        __tracebackhide__ = True
        if places := self.find(text):
            first = next(event for event in self if any(_paths(event, text, "event")))
            shown = json.dumps(first, indent=1, ensure_ascii=False)
            listed = "\n".join(f"  {place}" for place in places)
            raise AssertionError(f"{text!r} was sent:\n{listed}\nThe first such event:\n{shown}")

    def _only(self, events: list[Event]) -> Events:
        return Events(events, self._dag_id, self._task_ids)

    def _hint(self, task_id: str) -> str:
        return did_you_mean(task_id, self._task_ids) if self._task_ids else ""


def _parent(event: Event) -> object:
    return event["run"].get("facets", {}).get("parent", {}).get("job", {}).get("name")


def _title(event: Event) -> str:
    return f"{event.get('eventType')} {event['job']['name']}"


def _paths(node: object, text: str, path: str) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            below = f"{path}.{key}"
            yield from [below] if text in key else _paths(value, text, below)
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from _paths(value, text, f"{path}[{index}]")
    # The provider turns some lists into text, in which Python has escaped the strings.
    elif text in str(node) or repr(text)[1:-1] in str(node):
        yield path
