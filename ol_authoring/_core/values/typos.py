"""Items of a list that are valid, but unlikely to be what their writer meant."""

from __future__ import annotations

import re

from ol_authoring._core.errors import closest
from ol_authoring._fields.event import FACET_NAMES
from ol_authoring._fields.kinds import KINDS

_REGEX_SIGN = re.compile(r"[*+?|^$\\()\[\]]")
_GLOB_STAR = re.compile(r"(?<=[\w/=-])(?<!\\\w)\*")


def misspelt_facet(name: str) -> str | None:
    if name in FACET_NAMES:
        return None
    if name in KINDS:
        return f"takes names of facets, so the kind {name!r} withholds nothing. Give it to exclude_fields."
    is_path = name.partition(".")[0] in (*FACET_NAMES, "run", "job", "inputs", "outputs")
    if is_path or _REGEX_SIGN.search(name):
        return (
            f"takes whole names of facets, so {name!r} withholds nothing. For a part of a facet, give "
            "exclude_fields a path such as 'run.facets.airflow.task'. For all that is not lineage, "
            "set include_only to ['lineage']."
        )
    if known := closest(name, FACET_NAMES, cutoff=0.8):
        return f"names {name!r}, which is no known facet. Did you mean {known!r}?"
    return None


def glob_for_regex(text: str) -> str | None:
    if _GLOB_STAR.search(text):
        return f"reads {text!r} as a regex, not a glob. Did you mean {_GLOB_STAR.sub('.*', text)!r}?"
    return None
