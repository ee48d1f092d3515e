"""A report, or a refusal, as one self-contained HTML page."""

from __future__ import annotations

import base64
import hashlib
import re
from importlib import resources

import jinja2
from markupsafe import Markup, escape

from ol_authoring._ui import words
from ol_authoring._ui.report import Report


def _text(name: str) -> str:
    return resources.files("ol_authoring._ui").joinpath(name).read_text(encoding="utf-8")


def _allowed(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _with_code(text: str) -> Markup:
    """Messages are written for terminals too, and put commands between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_STYLE, _SCRIPT = _text("page.css"), _text("page.js")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(_text),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["with_code"] = _with_code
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


def render_refusal(*, is_signed_out: bool, sign_in_url: str) -> str:
    template = _TEMPLATES.get_template("refusal.html")
    return template.render(is_signed_out=is_signed_out, sign_in_url=sign_in_url)
