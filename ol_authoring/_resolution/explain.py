"""`explain()`: the decisions for one task or DAG, and why."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ol_authoring._compat import objects
from ol_authoring._core.concurrency import delaying_forks
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._core.errors import PolicyError, brief, did_you_mean
from ol_authoring._core.places import author_place
from ol_authoring._decisions.decision import LACKS_BASES, Decision, Decisions, Sends
from ol_authoring._decisions.rows import rows_of
from ol_authoring._resolution import decide, rule_warnings

if TYPE_CHECKING:
    from ol_authoring._decisions.rulebook import Rulebook


class Explanation(Mapping[str, Decision]):
    """What a task or a DAG sends, and a mapping from each control to its `Decision`. `explain()` makes these.

    It is about the object's own events: a task's, or a DAG run's. A DAG's says nothing about its tasks.

    Attributes:
        sends: For each kind of content, "sent", "masked" or "withheld". A withheld kind is in none of
            these events. The other two mean that it may be.
        subject: The DAG's id, or `dag_id.task_id`.
        notes: What bears on the events without being a decision, such as a missing transport.

    Example:
        >>> explanation = explain(DAG("payroll", schedule=None))
        >>> explanation.subject, explanation["emit"].source
        ('payroll', 'default')
        >>> explanation.sends["conf"]
        'sent'
    """

    def __init__(self, subject: str, decisions: Decisions, notes: Sequence[str] = ()) -> None:
        self.subject = subject
        self.notes = tuple(notes)
        self._decisions = decisions

    @property
    def sends(self) -> Sends:
        return self._decisions.sends

    def __getitem__(self, control: str) -> Decision:
        if control == self._decisions.events:
            control = "emit"
        try:
            return self._decisions[control]
        except KeyError:
            raise KeyError(f"no decision {control!r}. {did_you_mean(control, self)}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._decisions.by_control)

    def __len__(self) -> int:
        return len(self._decisions.by_control)

    def __repr__(self) -> str:
        with delaying_forks():
            from ol_authoring._decisions import summary  # every Airflow process loads this file

        lines = [self.subject, *summary.lines_for(self.sends)]
        if self._decisions.events == DAG_EVENTS:
            lines.append("That is for the DAG's own events. Each task has an answer of its own.")
        return "\n".join([*lines, "", *self._table(), *(f"note: {note}" for note in self.notes)])

    def _table(self) -> list[str]:
        table = [("control", "value", "source", "where")]
        for control in sorted(self, key=lambda control: self[control].source == "default"):
            for row in rows_of(control, self[control]):
                table.append((row.title, row.spelt, row.source_and_lock, row.where))
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]


def explain(obj: object, *, rules: Sequence[Mapping[str, object]] | None = None) -> Explanation:
    """What a task or a DAG sends, and who decided that.

    Args:
        obj: A DAG, a task, or the XComArg of one task. An `@asset` stands for its DAG.
        rules: Admin rules to use in place of the configured ones. Legacy options still apply.

    Returns:
        Its `sends` says which kinds of content leave, and it maps each control to its `Decision`.
        Print it to see both.

    Raises:
        PolicyError: `obj` is none of those, or `rules` is no list.

    Example:
        >>> load = BashOperator(task_id="load", bash_command="./load")
        >>> rule = {"scope": {}, "controls": {"include_sql": False}}
        >>> explain(load, rules=[rule]).sends["sql"]
        'withheld'
        >>> explain(load, rules=[rule])["include_sql"].where
        'rule 1: {"scope": {}, "controls": {"include_sql": false}}'
    """
    with delaying_forks():
        from ol_authoring._compat import config  # every Airflow process loads this file, and few read rules

    if rules is not None and not isinstance(rules, (list, tuple)):
        raise PolicyError(f"{author_place()}: `rules` must be a list of rules, not {brief(rules)}.")
    obj = objects.dag_behind(obj) or obj
    if not objects.is_dag(obj) and len(objects.tasks_behind(obj)) != 1:
        raise PolicyError(
            f"{author_place()}: explain() takes a DAG, a task, or the XComArg of one task, not {brief(obj)}. "
            "For a decorated function, pass what calling it returns."
        )
    book = config.rulebook(fresh=True) if rules is None else config.stand_in(entries=rules)
    rule_warnings.log_findings(book)
    name, decisions = _named_decisions(book, obj)
    notes = [*map(str, book.findings), *map(str, decisions.contradictions), *config.notes(book)]
    if decisions.lacks_bases:
        notes.append(LACKS_BASES)
    return Explanation(name, decisions, notes)


def _named_decisions(book: Rulebook, obj: object) -> tuple[str, Decisions]:
    if objects.is_dag(obj):
        return obj.dag_id, decide.for_dag(book, obj, obj.dag_id)
    (task,) = objects.tasks_behind(obj)
    dag = task.get_dag()
    if dag is None:
        return task.task_id, decide.for_task(book, task, "", task.task_id)
    return f"{dag.dag_id}.{task.task_id}", decide.for_task(book, task, dag.dag_id, task.task_id)
