"""Options that were meant for us, but stand under a name that nothing reads."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ol_authoring._core.errors import closest
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place

_SECTION_OF = {
    "emission_policy": "openlineage",
    "rules_file": "ol_authoring",
    "strict": "ol_authoring",
    "receipts": "ol_authoring",
}


def options() -> Iterator[Finding]:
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
