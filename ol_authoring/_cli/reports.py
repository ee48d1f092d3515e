"""Findings for people, for programs and for GitHub."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from ol_authoring._cli.console import RED, YELLOW, Stream
from ol_authoring._core import lint
from ol_authoring._core.findings import Finding

_VERSION = 1
_GITHUB_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY = {**_GITHUB_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def shortened(findings: Iterable[Finding], shorten: Callable[[str], str]) -> list[Finding]:
    return lint.in_order(Finding(f.code, shorten(f.where), shorten(f.message)) for f in findings)


def as_text(findings: Iterable[Finding], stream: Stream) -> None:
    for finding in findings:
        colour = RED if finding.severity == "error" else YELLOW
        # Never wrapped, so that an editor can follow the place.
        stream.line(f"{finding.where}: {finding.severity}: {finding.code}", colour)
        stream.paragraph(finding.message, indent=4)


def as_json(findings: Iterable[Finding], stream: Stream) -> None:
    listed = [
        {"code": f.code, "severity": f.severity, "where": f.where, "message": f.message} for f in findings
    ]
    stream.raw(json.dumps({"version": _VERSION, "findings": listed}, indent=2) + "\n")


def as_annotations(findings: Iterable[Finding], stream: Stream) -> None:
    for finding in findings:
        file, line = lint.file_and_line(finding.where)
        properties, message = {"title": finding.code}, str(finding)
        if line or Path(file).is_file():
            properties, message = {"file": file, "line": str(line or 1), **properties}, finding.message
        listed = ",".join(f"{key}={value.translate(_GITHUB_PROPERTY)}" for key, value in properties.items())
        stream.line(f"::{finding.severity} {listed}::{message.translate(_GITHUB_MESSAGE)}")
