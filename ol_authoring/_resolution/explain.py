"""`explain()`: the decisions for one task or DAG, for the backend that is asked about, and why."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from ol_authoring._answers import why
from ol_authoring._answers.model import DagAnswer, answer_for, as_lines, row_for
from ol_authoring._compat import config, objects, transports
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._core.errors import Finding, PolicyError, author_place, brief, did_you_mean
from ol_authoring._core.text import counted
from ol_authoring._decisions import backends
from ol_authoring._decisions.decision import Decision, Decisions
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._decisions.sends import Sends
from ol_authoring._resolution import audit, decide
from ol_authoring._rules.rule import Rule
from ol_authoring._rules.scopes import HOOK


class BackendChoice:
    """Without a name, it stands for the common decision. It tells of no rules but those that it is given."""

    def __init__(self, rules: Collection[Rule], name: str | None) -> None:
        if name is not None and not (isinstance(name, str) and name):
            raise PolicyError(f"the backend must be the name of a transport, not {brief(name)}.")
        self.name = name
        self._rules = rules
        self.configured = transports.configured() if rules or name else []
        self.backend = None if name is None else backends.backend_named(name, self.configured)
        named = [backend._replace(in_use=None) for backend in self.configured if backend.names]
        names = [backend.names[-1] for backend in named]
        names += [str(rule.backend) for rule in rules if not any(each.gets(rule) for each in named)]
        #: By name, the backends that are configured here, and what else the rules name.
        self.choices = {name: backends.backend_named(name, self.configured) for name in sorted(names)}

    def tighten(self, decisions: Decisions) -> Decisions:
        return backends.tightened(decisions, self.backend)

    def getting_less(self, common: Collection[Decisions]) -> list[str]:
        """Those of the choices for which a rule changes one of these decisions."""
        return [
            name
            for name, backend in self.choices.items()
            if any(backends.tightened(each, backend).values != each.values for each in common)
        ]

    def notes(self, common: Collection[Decisions], how_to_ask: str) -> Iterator[str]:
        """`how_to_ask` has {} for a backend's name."""
        if self.backend is None and (less := self.getting_less(common)):
            yield (
                f"This is the common decision. These backends get less: {', '.join(less)}. "
                f"Ask about one with {how_to_ask.format(less[0])}."
            )
        yield from self.warnings()

    def about_unknown_name(self) -> str:
        if not self.backend or self.backend.in_use is not None or any(map(self.backend.gets, self._rules)):
            return ""
        known = f"The known names are: {', '.join(self.choices)}." if self.choices else "None is known."
        return f"No rule or transport here names {self.backend}, so this is the common decision. {known}"

    def warnings(self) -> Iterator[str]:
        """On a name that nothing has, and on transports that get more rules than name them."""
        yield from filter(None, [self.about_unknown_name()])
        if self._rules and any(not backend.names for backend in self.configured):
            yield "A transport that is configured here has no name, so it gets the rules of every backend."
        yield from dict.fromkeys(finding.message for finding in self.dead_rules())

    def dead_rules(self) -> Iterator[Finding]:
        """One for each valid rule that names none of the transports here. Nothing, if none has a name."""
        if any(backend.names for backend in self.configured):
            for rule, warning in backends.unknown_backend_warnings(self._rules, self.configured):
                if not rule.fault:
                    yield rule.finding("dead-rule", warning)


class Explanation(Mapping[str, Decision]):
    """What a task or a DAG sends, and a mapping from each control to its `Decision`. `explain()` makes these.

    It is about the object's own events: a task's, or a DAG run's. Only `sends_with_tasks` covers both.

    Attributes:
        sends: For each kind of content, "sent", "masked" or "withheld". A withheld kind is in none of
            these events. The other two mean that it may be.
        sends_with_tasks: The same for a DAG's own events together with those of all its tasks.
            For a task it equals `sends`.
        subject: The DAG's id, or `dag_id.task_id`.
        notes: What bears on the events without being a decision, such as a missing transport.

    Example:
        >>> explanation = explain(DAG("payroll", schedule=None))
        >>> explanation.subject, explanation["emit"].source
        ('payroll', 'default')
        >>> explanation.sends["conf"]
        'sent'
    """

    def __init__(
        self, subject: str, decisions: Decisions, notes: Sequence[str], whole: Callable[[], DagAnswer]
    ) -> None:
        self.subject = subject
        self.notes = tuple(notes)
        self._decisions = decisions
        #: A large DAG's tasks are decided only if they are asked about.
        self._whole = whole

    @property
    def sends(self) -> Sends:
        return dict(self._decisions.sends)

    @property
    def sends_with_tasks(self) -> Sends:
        return self._whole().sends

    def why(self, kind: str) -> str:
        """Plain sentences about one kind: its fate, who decided that, and who asked for the opposite.

        They are for people, and their wording may change.

        Args:
            kind: A key of `sends`, such as "sql".

        Raises:
            PolicyError: There is no such kind.

        Example:
            >>> explain(DAG("payroll", schedule=None)).why("conf")
            'Run conf may be sent, because no rule or policy withholds it.'
        """
        text, fate = why.sentences_for(self._decisions, why.checked_kind(kind)), self._decisions.sends[kind]
        whole = self._whole()
        if others := sum(len(ids) for each, ids in whole.tasks.items() if each.decisions.sends[kind] != fate):
            share = f"{others} of {counted(whole.senders[kind].all_tasks, 'task')}"
            text += f" That is about the DAG's own events. The answer differs for {share}."
        return text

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
        whole = self._whole()
        lines = whole.own.summary()
        if self._decisions.events == DAG_EVENTS:
            lines = [*whole.summary(), "", "The DAG's own events", *lines]
        rows = [row_for(name, self[name]) for name in sorted(self, key=lambda name: not self[name].origins)]
        lines += ["", *(" " * indent + text for indent, text in as_lines(rows)), *whole.own.rules.values()]
        return "\n".join([self.subject, *lines, *(f"note: {note}" for note in self.notes)])


def explain(
    obj: object,
    *,
    rules: Sequence[Mapping[str, object]] | str | os.PathLike[str] | None = None,
    backend: str | None = None,
) -> Explanation:
    """What a task or a DAG sends, and who decided that.

    Args:
        obj: A DAG, a task, or the XComArg of one task. An `@asset` stands for its DAG.
        rules: Admin rules to use in place of the configured ones, as a list or the path of a rules file.
            Legacy options still apply.
        backend: The name of a transport, to answer for what that gets. Without it the answer is the
            common decision, and a note names the backends that get less.

    Returns:
        Its `sends` says which kinds of content leave, and it maps each control to its `Decision`.
        Print it to see both.

    Raises:
        PolicyError: `obj` is none of those, `rules` is neither a list nor a file, or `backend` is no name.

    Example:
        >>> load = BashOperator(task_id="load", bash_command="./load")
        >>> rule = {"scope": {}, "controls": {"include_sql": False}}
        >>> explain(load, rules=[rule]).sends["sql"]
        'withheld'
        >>> explain(load, rules=[rule])["include_sql"].where
        'rule 1: {"scope": {}, "controls": {"include_sql": false}}'
    """
    if rules is None:
        book = config.rulebook(fresh=True)
    elif isinstance(rules, (list, tuple)):
        book = config.stand_in(entries=rules)
    elif isinstance(rules, (str, os.PathLike)) and os.path.isfile(rules):  # noqa: PTH113
        book = config.stand_in(paths=[os.fspath(rules)])
    else:
        raise PolicyError(
            f"{author_place()}: `rules` must be a list of rules or the path of a file, not {brief(rules)}."
        )
    obj = objects.dag_of(obj) or obj
    if not objects.is_dag(obj) and len(objects.tasks_of(obj)) != 1:
        raise PolicyError(
            f"{author_place()}: explain() takes a DAG, a task, or the XComArg of one task, not {brief(obj)}. "
            "For a decorated function, pass what calling it returns."
        )
    audit.log_findings(book)
    asked = BackendChoice(book.backend_rules, backend)
    name, common = _named_decisions(book, obj)

    def of_tasks() -> dict[str, Decisions]:
        tasks = obj.task_dict if objects.is_dag(obj) else {}
        return {task_id: decide.for_task(book, task, name, task_id) for task_id, task in tasks.items()}

    def whole() -> DagAnswer:
        return DagAnswer(
            asked.tighten(common), ((id_, asked.tighten(each)) for id_, each in of_tasks().items())
        )

    notes = [str(book.with_consequence(finding)) for finding in book.findings]
    notes += [*map(str, common.contradictions), *config.notes(book)]
    if common.lacks_bases or any(HOOK in rule.scope for rule in book.rules):
        notes += dict.fromkeys(note for each in whole().decided for note in answer_for(each).notes)
    if book.backend_rules or backend:
        notes += asked.notes({common, *of_tasks().values()}, "backend={!r}")
    return Explanation(name, asked.tighten(common), notes, whole)


def _named_decisions(book: Rulebook, obj: object) -> tuple[str, Decisions]:
    if objects.is_dag(obj):
        return obj.dag_id, decide.for_dag(book, obj, obj.dag_id)
    (task,) = objects.tasks_of(obj)
    dag = task.get_dag()
    if dag is None:
        return task.task_id, decide.for_task(book, task, "", task.task_id)
    return f"{dag.dag_id}.{task.task_id}", decide.for_task(book, task, dag.dag_id, task.task_id)
