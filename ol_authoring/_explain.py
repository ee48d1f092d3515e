"""`explain()`: the decisions for one task or DAG, and why."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence

from ol_authoring._airflow import audit, decide, objects, settings
from ol_authoring._core import controls as table
from ol_authoring._core.errors import PolicyError, brief, did_you_mean
from ol_authoring._core.merge import Decision, Outcome
from ol_authoring._core.places import caller, place_of


class Explanation(Mapping[str, Decision]):
    """A mapping from control to decision, which prints as a table."""

    def __init__(self, subject: str, outcome: Outcome, notes: Sequence[str] = ()) -> None:
        #: The DAG's id, or `dag_id.task_id`.
        self.subject = subject
        #: What bears on the events without being a decision, such as a missing transport.
        self.notes = tuple(notes)
        self._outcome = outcome

    def __getitem__(self, control: str) -> Decision:
        try:
            return self._outcome.decisions["emit" if control == self._outcome.events else control]
        except KeyError:
            raise KeyError(f"no decision {control!r}. {did_you_mean(control, self)}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._outcome.decisions)

    def __len__(self) -> int:
        return len(self._outcome.decisions)

    def __repr__(self) -> str:
        rows = [("control", "value", "source", "where")]
        for name, decision in sorted(self.items(), key=lambda item: item[1].source == "default"):
            source = decision.source + (", locked" if decision.locked else "")
            rows.append((name, table.spell(decision.value), source, decision.where or ""))
            for lost in decision.overruled:
                verb = "blocked by the lock" if lost in decision.blocked else "overruled"
                rows.append((f"  {verb}", table.spell(lost.value), lost.source, lost.where))
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        lines = ["  ".join([*map(str.ljust, row, widths), row[3]]).rstrip() for row in rows]
        return "\n".join([self.subject, *lines, *(f"note: {note}" for note in self.notes)])


def explain(obj: object, *, rules: Sequence[Mapping[str, object]] | None = None) -> Explanation:
    """What a task, an XComArg's task or a DAG sends, and who decided that.

    `rules` stands in for the configured rules.
    """
    where = place_of(caller(sys._getframe(1)))
    if rules is not None and not isinstance(rules, (list, tuple)):
        raise PolicyError(f"{where}: `rules` must be a list of rules, not {brief(rules)}.")
    tasks = objects.tasks_behind(obj)
    if not objects.is_dag(obj) and len(tasks) != 1:
        raise PolicyError(
            f"{where}: explain() takes a DAG, a task, or the XComArg of one task, not {brief(obj)}. "
            "For a decorated function, pass what calling it returns."
        )
    book = settings.rulebook(fresh=True) if rules is None else settings.stand_in(entries=rules)
    audit.announce(book)
    if objects.is_dag(obj):
        subject, outcome = obj.dag_id, decide.dag(book, obj, obj.dag_id)
    else:
        task, dag = tasks[0], objects.dag_of(tasks[0])
        subject = f"{dag.dag_id}.{task.task_id}" if dag else task.task_id
        outcome = decide.task(book, task, dag.dag_id if dag else "", task.task_id)
    notes = [*map(str, book.findings), *map(str, outcome.contradictions), *settings.notes(book)]
    return Explanation(subject, outcome, notes)
