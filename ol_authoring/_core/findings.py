"""Faults in rules and DAGs, as data. The log, the command line and the UI render them."""

from __future__ import annotations

from typing import Literal, NamedTuple

ERRORS = frozenset({"unreadable-policy", "invalid-rule", "import-error", "blocked-override"})


class Finding(NamedTuple):
    code: str
    #: `file:line`, or the option and the rule's position.
    where: str
    message: str

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "error" if self.code in ERRORS else "warning"

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"
