"""What all DAGs may send, as data. Airflow's page and `ol-authoring report` both show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import cache, partial
from typing import NamedTuple

from ol_authoring._answers import summary
from ol_authoring._core.target import Target
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.sends import Fate
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules.rule import Rule
from ol_authoring._ui.notices import Notice

_BROKEN = "A broken rule withholds events of this DAG."


class DecidedDag(NamedTuple):
    target: Target
    #: None if its policy is not known.
    own: Decisions | None
    #: Those of its tasks, each with the number that share it.
    tasks: tuple[tuple[Decisions, int], ...] = ()
    #: What kept a decision from being made.
    fault: str = ""


class Cell(NamedTuple):
    fate: Fate
    #: Who may send the kind.
    words: str


class Profile(NamedTuple):
    """What a DAG may send. Many DAGs share one."""

    cells: Mapping[str, Cell]
    tasks: int = 0
    silent_tasks: int = 0
    exceptions: tuple[Rule, ...] = ()
    next_expiry: date | None = None
    fault: str = ""


class DagRow(NamedTuple):
    target: Target
    profile: Profile


class Overview(NamedTuple):
    rows: Sequence[DagRow] = ()
    notices: Sequence[Notice] = ()
    #: The backend that it is about, and for each that can be chosen, whether it gets less than others may.
    backend: str | None = None
    backends: Mapping[str, bool] = {}
    #: False while the rules are unreadable. "Withheld" would then pass a fault off as a protection.
    has_answer: bool = True

    def sending(self, kind: str) -> int:
        return sum(row.profile.cells[kind].fate != "withheld" for row in self.rows)

    @property
    def owners(self) -> list[str]:
        return sorted({owner for row in self.rows for owner in row.target.owners})

    @property
    def tags(self) -> list[str]:
        return sorted({tag for row in self.rows for tag in row.target.tags})

    @property
    def exceptions(self) -> list[tuple[Rule, list[str]]]:
        """Each with the ids of the DAGs that it covers. The first to end comes first."""
        covered: dict[Rule, list[str]] = {}
        for target, profile in self.rows:
            for rule in profile.exceptions:
                covered.setdefault(rule, []).append(target.dag_id)
        return sorted(covered.items(), key=lambda item: (item[0].expires or date.max, item[0].position))


def rows_of(dags: Iterable[DecidedDag], tighten: Callable[[Decisions], Decisions]) -> list[DagRow]:
    """`tighten` makes one backend's decisions of the common ones."""
    profile_of = cache(partial(_profile, tighten))
    rows = [DagRow(dag.target, profile_of(dag.own, dag.tasks, dag.fault)) for dag in dags]
    return sorted(rows, key=lambda row: row.target.dag_id)


def _profile(
    tighten: Callable[[Decisions], Decisions],
    common: Decisions | None,
    common_of_tasks: tuple[tuple[Decisions, int], ...],
    fault: str,
) -> Profile:
    if common is None:  # in doubt, a kind is sent
        return Profile(dict.fromkeys(KINDS, Cell("sent", "not known")), fault=fault)
    own = tighten(common)
    tasks: Counter[Decisions] = Counter()
    for decisions, number in common_of_tasks:
        tasks[tighten(decisions)] += number
    senders = summary.senders_among(own, tasks)
    fates = summary.most_sent([each.sends for each in (own, *tasks)])
    rules = dict.fromkeys(rule for each in (own, *tasks) for rule in each.rules if not rule.fault)
    if any(each.fault for each in (own, *tasks)):
        fault = _BROKEN
    return Profile(
        {kind: Cell(fates[kind], str(senders[kind])) for kind in KINDS},
        tasks.total(),
        tasks.total() - senders["lineage"].tasks,
        tuple(sorted((rule for rule in rules if rule.exception), key=lambda rule: rule.position)),
        min((rule.expires for rule in rules if rule.expires), default=None),
        fault,
    )
