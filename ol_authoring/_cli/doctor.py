"""`doctor`: versions, seams, and where the rules come from. People paste this into bug reports."""

from __future__ import annotations

import os
import platform
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from importlib import metadata

from ol_authoring._airflow import misplaced, seams, settings, startup
from ol_authoring._cli import paths, reports
from ol_authoring._cli.console import BOLD, RED, Console, Stream, counted
from ol_authoring._cli.survey import rulebook
from ol_authoring._core.rulebook import Rulebook
from ol_authoring._core.rules import OPTION

_PACKAGES = ("ol-authoring", "apache-airflow", "apache-airflow-providers-openlineage", "openlineage-python")
_VARIABLE = "AIRFLOW__OPENLINEAGE__EMISSION_POLICY"


def run(options: Namespace, console: Console) -> int:
    book, out = rulebook(options), console.out
    _show_versions(out)
    faults = _show_seams(out) + _show_rules(book, out, stand_in=options.rules is not None)
    out.line(f"Found {counted(faults, 'fault')}." if faults else "Found no faults.", RED if faults else "")
    return int(bool(faults))


def _show_versions(out: Stream) -> None:
    out.line("Versions", BOLD)
    out.line(f"  Python {platform.python_version()}")
    for package in _PACKAGES:
        try:
            out.line(f"  {package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            out.line(f"  {package} is not installed", RED)


def _show_seams(out: Stream) -> int:
    out.line("Seams", BOLD)
    found = seams.inspect_all()
    for module in sorted({seam.module for seam in found}):
        out.line(f"  {module}")
        for seam, fault in found.items():
            if seam.module == module:
                out.line(f"    {'MISSING' if fault else 'ok':7}  {seam.attribute}", RED if fault else "")
    faults = [fault for fault in dict.fromkeys([seams.first_fault(), *found.values()]) if fault]
    for fault in faults:
        out.paragraph(f"Policies cannot be enforced: {fault}", RED, indent=2, hang=2)
    return len(faults)


def _show_rules(book: Rulebook, out: Stream, *, stand_in: bool) -> int:
    out.line("Rules", BOLD)
    shorten = paths.from_here()
    for line in _origins(book, stand_in=stand_in):
        out.paragraph(shorten(line), indent=2, hang=2)
    # The notes need the provider, which may be what is missing.
    for note in () if seams.first_fault() else settings.notes(book):
        out.paragraph(f"note: {note}", indent=2, hang=6)
    unread = list(misplaced.options())
    reports.as_text(reports.shortened(book.findings + unread, shorten), out)
    return len(unread) + sum(finding.severity == "error" for finding in book.findings)


def _origins(book: Rulebook, *, stand_in: bool) -> Iterator[str]:
    counts, sources = Counter(rule.position.origin for rule in book.rules), book.sources
    config = startup.config_file()
    yield f"Airflow's configuration: {config}{'' if config.is_file() else ' (no such file)'}"
    for option in book.legacy_options:
        yield f"{option} (legacy): {counted(counts[option], 'rule')}"
    if stand_in:
        yield f"--rules {sources.path}: {counted(counts[sources.path], 'rule')}"
    else:
        origin = _VARIABLE if _VARIABLE in os.environ else "the configuration"
        found = f"{counted(counts[OPTION], 'rule')}, from {origin}"
        yield f"{OPTION}: {found if sources.text.strip('[] ') else 'not set'}"
        found = f"{counted(counts[sources.path], 'rule')}, from {sources.path}"
        yield f"[ol_authoring] rules_file: {found if sources.path else 'not set'}"
    yield f"[ol_authoring] strict: {sources.strict or 'False'}"
    if book.lenient:
        yield f"note: {OPTION} is not strict JSON, so an Airflow without ol-authoring would ignore it."
