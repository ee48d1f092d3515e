"""`doctor`: a verdict, then versions, seams and the rules' sources. People paste this into bug reports.

It looks for other senders without loading a plugin, as one may connect.
"""

import importlib
import os
import platform
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ol_authoring._cli import paths
from ol_authoring._cli.console import Console, Stream
from ol_authoring._cli.survey import rulebook
from ol_authoring._compat import config, patching, transports
from ol_authoring._compat.patching import Seam
from ol_authoring._core.errors import Finding, Place, closest
from ol_authoring._core.text import counted, listed
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution.explain import BackendChoice
from ol_authoring._rules.rule import OPTION
from ol_authoring._seams import all_seams

_PACKAGES = ("ol-authoring", "apache-airflow", "apache-airflow-providers-openlineage", "openlineage-python")
_VARIABLE = "AIRFLOW__OPENLINEAGE__EMISSION_POLICY"


def run(options: Namespace, console: Console) -> int:
    book, out = rulebook(options), console.out
    seams = patching.inspect_seams(all_seams())
    first_fault = patching.first_fault()
    found = [first_fault, *seams.values(), *_sender_faults()]
    of_installation = [fault for fault in dict.fromkeys(found) if fault]
    unread = list(misplaced_options())
    if not first_fault:
        unread += BackendChoice(book.backend_rules, None).dead_rules()
    of_rules = unread + [finding for finding in book.findings if finding.severity == "error"]

    faults, others = len(of_installation) + len(of_rules), other_senders()
    if faults:
        out.line(f"Found {counted(faults, 'fault')}.", "red")
    elif others:
        out.line("Found no faults. Policies and rules are enforced on the provider's events alone.")
    else:
        out.line("Found no faults. Policies and rules are enforced here.")
    if others:
        out.paragraph(f"These can send events of their own: {', '.join(others)}.", indent=2, hang=2)
    in_place = sum(not fault for fault in seams.values())
    out.line(f"  {in_place} of {len(seams)} seams (patches of Airflow) are in place.")
    rules = (
        "The rules cannot be read, so no event is sent"
        if book.unreadable
        else f"The admin has set {counted(len(book.rules), 'rule')}"
    )
    out.line(f"  {rules}. See Rules below." if of_rules else f"  {rules}.")
    for fault in of_installation:
        out.paragraph(f"Policies cannot be enforced: {fault}", "red", indent=2, hang=2)
    out.notes(patching.untested_notes())
    if not first_fault:  # these notes need the provider, which may be what is missing
        out.notes([*config.notes(book), *_sender_notes()])

    _show_versions(out)
    if options.verbose or any(seams.values()):
        _show_seams(seams, out)
    out.line("Rules", "bold")
    shorten = paths.from_here()
    for line in _sources(book):
        out.paragraph(shorten(line), indent=2, hang=2)
    out.findings(paths.shortened([*map(book.with_consequence, book.findings), *unread], shorten))
    if book.backend_rules and not first_fault:
        _show_backends(book, out)
    return int(faults > 0)


def _show_versions(out: Stream) -> None:
    out.line()
    out.line("Versions", "bold")
    out.line(f"  Python {platform.python_version()}")
    for package in _PACKAGES:
        try:
            out.line(f"  {package} {metadata.version(package)}")
        except metadata.PackageNotFoundError:
            out.line(f"  {package} is not installed", "red")


def _show_seams(seams: Mapping[Seam, str | None], out: Stream) -> None:
    out.line("Seams", "bold")
    for seam, fault in seams.items():
        out.line(
            f"  {'MISSING' if fault else 'ok':8} {seam.attribute} ({seam.module})", "red" if fault else ""
        )


def _show_backends(book: Rulebook, out: Stream) -> None:
    """Names alone, as a transport's other settings can be secret."""
    out.line("Backends", "bold")
    asked = BackendChoice(book.backend_rules, None)
    if not asked.configured:
        out.line("  No transport is configured here. The rules name these:")
    for backend in asked.configured or asked.choices.values():
        own = dict.fromkeys(rule.label for rule in book.backend_rules if backend.gets(rule))
        gets = f"the common decision, tightened by {listed([*own])}" if own else "the common decision"
        out.paragraph(f"{' > '.join(backend.names) or '(no name)'}: {gets}", indent=2, hang=4)
    out.notes(asked.warnings())


def _sources(book: Rulebook) -> Iterator[str]:
    file = Path(importlib.import_module("airflow.configuration").AIRFLOW_CONFIG)
    yield f"Airflow's configuration: {file}{'' if file.is_file() else ' (no such file)'}"
    counts = Counter(rule.position.holder for rule in book.rules)
    for holder in (*book.legacy_options, OPTION, *book.sources.files):
        is_variable = holder == OPTION and counts[holder] and _VARIABLE in os.environ
        yield f"{holder}: {counted(counts[holder], 'rule')}{f', from {_VARIABLE}' if is_variable else ''}"
    if not book.sources.files:
        yield "[ol_authoring] rules_file: not set"
    yield f"[ol_authoring] strict: {book.sources.strict or 'False'}"
    yield f"[ol_authoring] receipts: {book.receipts}"
    if not book.unreadable:
        yield f"Fingerprint of the rules in force: {book.fingerprint}"
    if book.lenient:
        yield f"note: {OPTION} is not strict JSON, so an Airflow without ol-authoring would ignore it."


_SECTION_OF = {
    "emission_policy": "openlineage",
    "rules_file": "ol_authoring",
    "strict": "ol_authoring",
    "receipts": "ol_authoring",
}
#: By the module that shows it to be installed.
_SENDERS = {
    "openlineage.airflow": "the package openlineage-airflow",
    "openlineage.dbt": "dbt-ol",
    "airflow_provider_openmetadata": "OpenMetadata's plugin",
    "airflow.providers.apache.spark": "Spark",
}
_INTO_SPARK = ("spark_inject_parent_job_info", "spark_inject_transport_info")
_OFF = ("false", "f", "0")


def _sender_faults() -> Iterator[str]:
    if patching.find_module("datahub_airflow_plugin") and _option("datahub", "enabled").lower() not in _OFF:
        yield (
            "DataHub's Airflow plugin is installed. It sends SQL by itself, under no policy, and by default "
            "turns the provider's listener off. Uninstall it, or set [datahub] enabled to False."
        )


def other_senders() -> list[str]:
    """The senders that no policy reaches, as far as they show here."""
    found = {name for module, name in _SENDERS.items() if patching.find_module(module)}
    if any(_option("openlineage", option).lower() not in ("", *_OFF) for option in _INTO_SPARK):
        found.add("Spark")
    if backend := _option("lineage", "backend"):
        found.add(f"the [lineage] backend {backend}")
    return sorted(found)


def _sender_notes() -> Iterator[str]:
    with suppress(Exception):  # another note says that the settings cannot be read
        settings = transports.Settings().config
        if settings.filters:
            yield "The client has `filters`. They drop events that `explain` shows as sent."
        if any(name in str(settings.transport) for name in ("'async_http'", "AsyncHttpTransport")):
            yield "The transport async_http loses tasks' events, as the provider's forks end first. Use http."


def _option(section: str, option: str) -> str:
    return str(importlib.import_module("airflow.configuration").conf.get(section, option, fallback=""))


def misplaced_options() -> Iterator[Finding]:
    for section, option in sorted(set(_configured())):
        if not closest(section, _SECTION_OF.values(), cutoff=0.85):
            continue
        meant = closest(option, _SECTION_OF, cutoff=0.8)
        if meant and (section, option) != (_SECTION_OF[meant], meant):
            message = f"nothing reads this option. Did you mean [{_SECTION_OF[meant]}] {meant}?"
            yield Finding("no-effect", Place(f"[{section}] {option}"), message)


def _configured() -> Iterator[tuple[str, str]]:
    from airflow.configuration import conf

    for section in conf.sections():
        yield from ((section, option) for option in conf.options(section))
    for name in os.environ:
        if len(parts := name.lower().split("__")) == 3 and parts[0] == "airflow":
            yield parts[1], parts[2]
