"""The tab, the overview or a refusal as one self-contained HTML page, and the overview as CSV."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import re
from importlib import resources
from urllib.parse import urlencode

import jinja2

from ol_authoring._answers import why, words
from ol_authoring._core.text import counted, listed, printable
from ol_authoring._fields.kinds import KINDS
from ol_authoring._ui.views import Overview

#: The DAG's tags have the name `tags`, and a reader by name would lose one of two such columns.
_OF_KINDS = ["kind_tags" if kind == "tags" else kind for kind in KINDS]
_COLUMNS = ["dag_id", "owners", "tags", "tasks", "silent_tasks", *_OF_KINDS, "exceptions", "next_expiry"]
_COLUMNS += ["backend", "masks", "fault"]
#: Excel reads UTF-8 only after a byte order mark.
FOR_EXCEL = "utf-8-sig"
#: In many countries a spreadsheet starts a cell after each semicolon. Some read full-width signs too.
_START_OF_A_FORMULA = re.compile(r'(^|;)(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def _text(name: str) -> str:
    return resources.files("ol_authoring._ui").joinpath(name).read_text(encoding="utf-8")


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


_STYLE = _text("page.css")
_SCRIPT = "".join(map(_text, ("page.js", "tab.js", "overview.js")))
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(_text),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(counted=counted, listed=listed)
_TEMPLATES.globals.update(style=_STYLE, script=_SCRIPT, kinds=words.KINDS, words=words, why=why)

HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def render(template: str, **names: object) -> str:
    return _TEMPLATES.get_template(template).render(**names)


def render_overview(overview: Overview, root: str | None = None) -> str:
    """`root` is the path of Airflow's base URL. Without it the page is a file, which holds its own CSV."""
    url = f"?{urlencode({'backend': _backend_of(overview), 'format': 'csv'})}"
    if root is None:
        url = f"data:text/csv;base64,{base64.b64encode(as_csv(overview).encode(FOR_EXCEL)).decode()}"
    return render("overview.html", page=overview, root=root, csv_url=url, csv_name=csv_name(overview))


def csv_name(overview: Overview) -> str:
    return "-".join(["lineage-policy", *re.findall(r"\w+", _backend_of(overview), re.ASCII)]) + ".csv"


def as_csv(overview: Overview) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for row in overview.rows or ():
        target, answer = row.target, row.answer
        counts, fates, exceptions, ending, masks = (0, 0), ["sent"] * len(KINDS), "", None, ""
        if answer:
            lineage, fates, ending = answer.senders["lineage"], [*answer.sends.values()], answer.next_to_end
            counts = lineage.all_tasks, lineage.all_tasks - lineage.tasks
            exceptions = "; ".join(rule.plain_description for rule in answer.rules if rule.exception)
            masks = ", ".join(
                mask if by_all else f"{mask} (in part)" for mask, by_all in answer.masks.items()
            )
        cells = [target.dag_id, ", ".join(sorted(target.owners)), ", ".join(sorted(target.tags)), *counts]
        cells += [*fates, exceptions, ending.expires if ending else ""]
        cells += [_backend_of(overview), masks, row.fault]
        writer.writerow(_START_OF_A_FORMULA.sub(r"\1'", printable(str(cell))) for cell in cells)
    return text.getvalue()


def _backend_of(overview: Overview) -> str:
    return (overview.asked and overview.asked.name) or ""
