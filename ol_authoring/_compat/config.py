"""The admin's configuration, read from Airflow and followed as it changes."""

import configparser
import importlib
import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ol_authoring._compat import versions
from ol_authoring._core.errors import UnreadableError
from ol_authoring._decisions.rulebook import Rulebook, Sources
from ol_authoring._rules import legacy, parsing

#: How long the last reading is reused, unless the caller asks for a fresh one.
_MAX_AGE_SECONDS = 1.0
_ELSEWHERE = "Workers and schedulers that have a transport send what is shown."
_ENV_TRUE = ("true", "t", "1")


#: The last rulebook, and by `time.monotonic` when it was read. It is replaced whole, so threads need no lock.
_last: tuple[Rulebook, float] | None = None


def rulebook(*, fresh: bool = False) -> Rulebook:
    """The configured rules. They are parsed again only when their text has changed."""
    global _last
    book, read_at = _last or (None, 0.0)
    if book is None or fresh or time.monotonic() - read_at > _MAX_AGE_SECONDS:
        sources = _options(with_rules=True)
        if book is None or book.sources != sources:
            book = Rulebook(sources, provider_controls)
        _last = book, time.monotonic()
    return book


def stand_in(*, entries: Sequence[object] = (), paths: Sequence[str] = ()) -> Rulebook:
    """The configuration with the given rules, or those of some files, in place of the configured ones."""
    sources = replace(_options(with_rules=False), entries=entries)
    return Rulebook(_with_files(sources, paths), provider_controls)


def provider_controls() -> Collection[str]:
    resolver = importlib.import_module(f"{versions.PROVIDER}.utils.emission_policy")
    return getattr(resolver, "_ALLOWED_CONTROL_KEYS", ())


def secret_names() -> tuple[str, ...]:
    """What the admin has added to the names whose values Airflow hides."""
    from airflow.providers.common.compat.sdk import conf

    names = str(conf.get("core", "sensitive_var_conn_names", fallback="") or "").lower().split(",")
    return tuple(filter(None, map(str.strip, names)))


def notes(book: Rulebook, here: str = "here") -> list[str]:
    """Why this process sends no event whatever is decided: OpenLineage is off, or has no transport."""
    from airflow.providers.openlineage import conf

    if book.sources.disabled:
        return [f"OpenLineage is switched off by {book.sources.disabled}, which beats every rule and policy."]
    try:
        inactive = conf.is_disabled()
    except Exception:  # the provider's message could quote transport settings
        return [f"The provider cannot read its transport settings {here}. {_ELSEWHERE}"]
    if inactive:
        return [f"No OpenLineage transport is configured {here}. {_ELSEWHERE}"]
    return []


def _options(*, with_rules: bool) -> Sources:
    """The options as the provider's own `conf` has them, with the fault of each that cannot be read."""
    from airflow.configuration import AIRFLOW_HOME
    from airflow.providers.common.compat.sdk import conf

    faults = []

    def read(section: str, option: str) -> str:
        try:
            return str(conf.get(section, option, fallback="") or "")
        except configparser.InterpolationError:
            cause = "airflow.cfg gives a bare % a meaning of its own. Write %% for each %."
            faults.append((f"[{section}] {option}", cause))
            return ""

    options = {option: read("openlineage", option) for option in legacy.OPTIONS}
    if _env_is_true("OPENLINEAGE_AIRFLOW_DISABLE_SOURCE_CODE"):
        options["disable_source_code"] = "true"
    sources = Sources(
        legacy=options,
        strict=read("ol_authoring", "strict"),
        receipts=read("ol_authoring", "receipts"),
        disabled=_kill_switch(conf.getboolean),
    )
    paths = []
    if with_rules:
        sources = replace(sources, text=read("openlineage", "emission_policy"))
        if path := read("ol_authoring", "rules_file").strip():
            # Each component has a working directory of its own, so a relative path starts at Airflow's home.
            paths = [str(Path(AIRFLOW_HOME, os.path.expanduser(path)))]  # noqa: PTH111
    return _with_files(replace(sources, faults=tuple(faults)), paths)


def _with_files(sources: Sources, paths: Sequence[str]) -> Sources:
    files: dict[str, bytes | None] = dict.fromkeys(paths)
    faults = list(sources.faults)
    for path in paths:
        try:
            files[path] = parsing.load_file(path)
        except UnreadableError as error:
            faults.append((path, str(error)))
    return replace(sources, files=files, faults=tuple(faults))


def _kill_switch(read_flag: Callable[..., object]) -> str:
    """The option or variable that switches the provider off, if one does."""
    try:
        if read_flag("openlineage", "disabled", fallback="False"):
            return "[openlineage] disabled"
    except Exception:  # the provider fails on the same value, and then loads no listener
        return "[openlineage] disabled (the provider reads only True or False there)"
    if _env_is_true("OPENLINEAGE_DISABLED"):
        return "OPENLINEAGE_DISABLED"
    return ""


def _env_is_true(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() in _ENV_TRUE
