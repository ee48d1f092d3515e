"""A report as one self-contained HTML page."""

from __future__ import annotations

import base64
import hashlib
from importlib import resources

import jinja2

from ol_authoring._core.controls import CONTROLS
from ol_authoring._ui.report import Report


def _text(name: str) -> str:
    return resources.files("ol_authoring._ui").joinpath(name).read_text(encoding="utf-8")


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


_STYLE, _SCRIPT = _text("page.css"), _text("page.js")
_TEMPLATE = jinja2.Environment(
    autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
).from_string(_text("page.html"))

HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def render(report: Report) -> str:
    return _TEMPLATE.render(report=report, controls=CONTROLS, style=_STYLE, script=_SCRIPT)
