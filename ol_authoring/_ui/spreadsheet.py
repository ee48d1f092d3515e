"""The overview as CSV."""

from __future__ import annotations

import csv
import io
import re

from ol_authoring._core.text import printable
from ol_authoring._fields.kinds import KINDS
from ol_authoring._ui.overview import Overview

#: The DAG's tags have the name `tags`, and a reader by name would lose one of two such columns.
_OF_KINDS = ["kind_tags" if kind == "tags" else kind for kind in KINDS]
_COLUMNS = ("dag_id", "owners", "tags", "tasks", "silent_tasks", *_OF_KINDS, "exceptions", "next_expiry")
#: In many countries a spreadsheet starts a cell after each semicolon. Some read full-width signs too.
_START_OF_A_FORMULA = re.compile(r'(^|;)(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def as_csv(overview: Overview) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for target, profile in overview.rows:
        cells = (
            target.dag_id,
            ", ".join(sorted(target.owners)),
            ", ".join(sorted(target.tags)),
            profile.tasks,
            profile.silent_tasks,
            *(profile.cells[kind].fate for kind in KINDS),
            "; ".join(rule.plain_description for rule in profile.exceptions),
            profile.next_expiry or "",
        )
        writer.writerow(_START_OF_A_FORMULA.sub(r"\1'", printable(str(cell))) for cell in cells)
    return text.getvalue()
