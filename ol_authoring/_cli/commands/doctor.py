"""`doctor`: versions, seams, and where the rules come from. People paste this into bug reports."""

from __future__ import annotations

import os
import platform
from argparse import Namespace
from collections.abc import Iterator
from importlib import metadata

from ol_authoring._cli import paths, reports, startup
from ol_authoring._cli.analysis import misplaced
from ol_authoring._cli.console import Console, Stream, counted
from ol_authoring._cli.survey import rulebook
from ol_authoring._compat import config, installation
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._rules.rule import OPTION
from ol_authoring._seams import all_seams

_PACKAGES = ("ol-authoring", "apache-airflow", "apache-airflow-providers-openlineage", "openlineage-python")
_VARIABLE = "AIRFLOW__OPENLINEAGE__EMISSION_POLICY"


def run(options: Namespace, console: Console) -> int:
    book, out = rulebook(options), console.out
    _show_versions(out)
    faults = _show_seams(out) + _show_rules(book, out, stand_in=options.rules is not None)
    if faults:
        out.line(f"Found {counted(faults, 'fault')}.", "red")
        return 1
    out.line("Found no faults.")
    return 0


def _show_versions(out: Stream) -> None:
    out.line("Versions", "bold")
    out.line(f"  Python {platform.python_version()}")
    for package in _PACKAGES:
        try:
            out.line(f"  {package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            out.line(f"  {package} is not installed", "red")


def _show_seams(out: Stream) -> int:
    """Returns the number of faults."""
    out.line("Seams", "bold")
    found = installation.inspect_seams(all_seams())
    for module in sorted({seam.module for seam in found}):
        out.line(f"  {module}")
        for seam in [seam for seam in found if seam.module == module]:
            if found[seam]:
                out.line(f"    MISSING  {seam.attribute}", "red")
            else:
                out.line(f"    ok       {seam.attribute}")
    faults = [fault for fault in dict.fromkeys([installation.first_fault(), *found.values()]) if fault]
    for fault in faults:
        out.paragraph(f"Policies cannot be enforced: {fault}", "red", indent=2, hang=2)
    return len(faults)


def _show_rules(book: Rulebook, out: Stream, *, stand_in: bool) -> int:
    """Returns the number of faults."""
    out.line("Rules", "bold")
    shorten = paths.from_here()
    for line in _sources(book, stand_in=stand_in):
        out.paragraph(shorten(line), indent=2, hang=2)
    if not installation.first_fault():  # the notes need the provider, which may be what is missing
        for note in config.notes(book):
            out.paragraph(f"note: {note}", indent=2, hang=6)
    unread = list(misplaced.options())
    reports.as_text(reports.shortened(book.findings + unread, shorten), out)
    return len(unread) + sum(finding.severity == "error" for finding in book.findings)


def _sources(book: Rulebook, *, stand_in: bool) -> Iterator[str]:
    yield f"Airflow's configuration: {_config_file()}"
    for option in book.legacy_options:
        yield f"{option} (legacy): {_rules_in(option, book)}"
    if stand_in:
        for path in (book.sources.path, *(path for path, _ in book.sources.later_files)):
            yield f"--rules {path}: {_rules_in(path, book)}"
    else:
        yield f"{OPTION}: {_about_option(book)}"
        yield f"[ol_authoring] rules_file: {_about_rules_file(book)}"
    yield f"[ol_authoring] strict: {book.sources.strict or 'False'}"
    if book.lenient:
        yield f"note: {OPTION} is not strict JSON, so an Airflow without ol-authoring would ignore it."


def _config_file() -> str:
    file = startup.config_file()
    if file.is_file():
        return str(file)
    return f"{file} (no such file)"


def _about_option(book: Rulebook) -> str:
    if not book.sources.text.strip("[] "):
        return "not set"
    if _VARIABLE in os.environ:
        return f"{_rules_in(OPTION, book)}, from {_VARIABLE}"
    return f"{_rules_in(OPTION, book)}, from the configuration"


def _about_rules_file(book: Rulebook) -> str:
    if not book.sources.path:
        return "not set"
    return f"{_rules_in(book.sources.path, book)}, from {book.sources.path}"


def _rules_in(holder: str, book: Rulebook) -> str:
    return counted(sum(rule.position.holder == holder for rule in book.rules), "rule")
