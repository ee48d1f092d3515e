"""What leaves, in words: for one task or DAG, and for a DAG with all its tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, get_args

from ol_authoring._decisions.decision import Fate, Sends
from ol_authoring._fields.kinds import KINDS


class Senders(NamedTuple):
    """Who in one DAG may send one kind."""

    #: What the DAG's own events do with it.
    dag: Fate
    tasks: int
    #: Those among `tasks` that mask it.
    masking_tasks: int
    all_tasks: int

    def __bool__(self) -> bool:
        return self.dag != "withheld" or self.tasks > 0

    def __str__(self) -> str:
        if not self:
            return "never sent"
        senders = []
        if self.tasks:
            senders.append(f"{self.tasks} of {self.all_tasks} {'task' if self.all_tasks == 1 else 'tasks'}")
        if self.dag != "withheld":
            senders.append("the DAG itself")
        return f"may be sent by {' and '.join(senders)}{self._masks()}"

    def _masks(self) -> str:
        if self.dag != "sent" and self.masking_tasks == self.tasks:
            return ", with masks"
        if self.dag == "masked" or self.masking_tasks:
            return ", some with masks"
        return ""


def senders_by_kind(dag: Sends, tasks: Sequence[Sends]) -> dict[str, Senders]:
    found: dict[str, Senders] = {}
    for kind in KINDS:
        fates = [task[kind] for task in tasks]
        sending = len(fates) - fates.count("withheld")
        found[kind] = Senders(dag[kind], sending, fates.count("masked"), len(fates))
    return found


def kinds_by_fate(sends: Sends) -> dict[Fate, list[str]]:
    """What leaves comes first. A fate that no kind has is left out."""
    found = {fate: [kind for kind in sends if sends[kind] == fate] for fate in get_args(Fate)}
    return {fate: kinds for fate, kinds in found.items() if kinds}


def lines_for(sends: Sends) -> list[str]:
    by_fate = kinds_by_fate(sends)
    if list(by_fate) == ["withheld"]:
        return ["sends nothing"]
    if list(by_fate) == ["sent"]:
        return ["sent: every kind"]
    return [f"{fate}: {', '.join(kinds)}" for fate, kinds in by_fate.items()]
