"""The admin's configuration, read from Airflow and followed as it changes."""

from __future__ import annotations

import configparser
import importlib
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ol_authoring._compat import versions
from ol_authoring._core.errors import UnreadableError
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules import legacy, rules_file

#: How long a decision that sends no event itself may use the configuration last read.
_MAX_AGE_SECONDS = 1.0
_ENV_TRUE = ("true", "t", "1")

_current: Rulebook | None = None
_read_at = 0.0


def rulebook(*, fresh: bool = False) -> Rulebook:
    """The configured rules. They are parsed again only when their text has changed."""
    global _current, _read_at
    book = _current
    if book is not None and not fresh and time.monotonic() - _read_at <= _MAX_AGE_SECONDS:
        return book
    last_content = book.sources.content if book else None
    sources = _with_rules(_other_options(), last_content)
    if book is None or sources != book.sources:
        book = _current = Rulebook(sources, provider_controls)
    _read_at = time.monotonic()
    return book


def stand_in(*, entries: Sequence[object] = (), path: str = "") -> Rulebook:
    """The configuration with the given rules, or those of a file, in place of the configured ones."""
    sources = replace(_other_options(), entries=entries)
    return Rulebook(_with_file(sources, path), provider_controls)


def provider_controls() -> Collection[str]:
    resolver = importlib.import_module(f"{versions.PROVIDER}.utils.emission_policy")
    return getattr(resolver, "_ALLOWED_CONTROL_KEYS", ())


def notes(book: Rulebook) -> list[str]:
    """What keeps events from leaving although no decision does."""
    from airflow.providers.openlineage import conf

    if book.sources.disabled:
        return [f"OpenLineage is switched off by {book.sources.disabled}, which beats every rule and policy."]
    try:
        inactive = conf.is_disabled()
    except Exception:  # the provider's message could quote transport settings
        return ["The provider cannot read its transport settings, so nothing is sent from here."]
    if inactive:
        return ["No OpenLineage transport is configured here, so nothing is sent from here."]
    return []


class _Reader:
    """Reads options from the provider's own `conf`, and keeps the fault of each that cannot be read."""

    def __init__(self) -> None:
        self.faults: tuple[tuple[str, str], ...] = ()

    def get(self, section: str, option: str) -> str:
        from airflow.providers.common.compat.sdk import conf

        try:
            return str(conf.get(section, option, fallback="") or "")
        except configparser.InterpolationError:
            cause = "airflow.cfg gives a bare % a meaning of its own. Write %% for each %."
            self.faults += ((f"[{section}] {option}", cause),)
            return ""


def _other_options() -> Sources:
    reader = _Reader()
    options = {option: reader.get("openlineage", option) for option in legacy.OPTIONS}
    if _env_is_true("OPENLINEAGE_AIRFLOW_DISABLE_SOURCE_CODE"):
        options["disable_source_code"] = "true"
    strict = reader.get("ol_authoring", "strict")
    return Sources(legacy=options, strict=strict, disabled=_kill_switch(), faults=reader.faults)


def _with_rules(sources: Sources, known: bytes | None) -> Sources:
    reader = _Reader()
    text = reader.get("openlineage", "emission_policy")
    path = reader.get("ol_authoring", "rules_file")
    sources = replace(sources, text=text, faults=sources.faults + reader.faults)
    return _with_file(sources, _from_home(path.strip()), known)


def _from_home(path: str) -> str:
    """Each component has a working directory of its own, so a relative path starts at Airflow's home."""
    from airflow.configuration import AIRFLOW_HOME

    if not path:
        return ""
    return str(Path(AIRFLOW_HOME, os.path.expanduser(path)))  # noqa: PTH111


def _with_file(sources: Sources, path: str, known: bytes | None = None) -> Sources:
    if not path:
        return sources
    try:
        return replace(sources, path=path, content=rules_file.load(path, known))
    except UnreadableError as error:
        return replace(sources, path=path, faults=(*sources.faults, (path, str(error))))


def _kill_switch() -> str:
    """The option or variable that switches the provider off, if one does."""
    from airflow.providers.common.compat.sdk import conf

    try:
        if conf.getboolean("openlineage", "disabled", fallback="False"):
            return "[openlineage] disabled"
    except Exception:  # the provider fails on the same value, and then loads no listener
        return "[openlineage] disabled (the provider reads only True or False there)"
    if _env_is_true("OPENLINEAGE_DISABLED"):
        return "OPENLINEAGE_DISABLED"
    return ""


def _env_is_true(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() in _ENV_TRUE
