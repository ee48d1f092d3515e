"""A report, the overview or a refusal, as one self-contained HTML page."""

from __future__ import annotations

import base64
import hashlib
from importlib import resources
from urllib.parse import urlencode

import jinja2

from ol_authoring._answers import words
from ol_authoring._core.text import counted, listed
from ol_authoring._ui import spreadsheet
from ol_authoring._ui.overview import Overview
from ol_authoring._ui.report import Report

CSV_NAME = "lineage-policy.csv"


def _text(name: str) -> str:
    return resources.files("ol_authoring._ui").joinpath(name).read_text(encoding="utf-8")


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


_STYLE = _text("page.css")
_SCRIPT = "".join(map(_text, ("page.js", "report.js", "overview.js")))
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(_text),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(counted=counted, listed=listed, capitalized=words.capitalized)
_TEMPLATES.globals.update(style=_STYLE, script=_SCRIPT, kinds=words.KINDS)

HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def render(report: Report) -> str:
    return _TEMPLATES.get_template("report.html").render(report=report)


def render_overview(overview: Overview, root: str | None = None) -> str:
    """`root` is the path of Airflow's base URL. Without it the page is a file, which holds its own CSV."""
    if root is None:
        csv_url = f"data:text/csv;base64,{base64.b64encode(spreadsheet.as_csv(overview).encode()).decode()}"
    else:
        csv_url = f"?{urlencode({'backend': overview.backend or '', 'format': 'csv'})}"
    template = _TEMPLATES.get_template("overview.html")
    return template.render(overview=overview, root=root, csv_url=csv_url, csv_name=CSV_NAME)


def render_refusal(*, is_signed_out: bool, subject: str, sign_in_url: str) -> str:
    template = _TEMPLATES.get_template("refusal.html")
    return template.render(is_signed_out=is_signed_out, subject=subject, sign_in_url=sign_in_url)
