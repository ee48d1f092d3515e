"""Airflow's secrets masker, of which the provider keeps a copy in its adapter."""

from __future__ import annotations

import copy
import re
import sys
from typing import TYPE_CHECKING

from ol_authoring._compat.versions import PROVIDER

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter

_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def known_secrets(adapter: OpenLineageAdapter) -> tuple[str, ...]:
    """The values that Airflow hides in the log. The adapter's copy is from before the task learnt its own."""
    current = sys.modules[f"{PROVIDER}.plugins.adapter"]._secrets_masker()
    patterns = {*current.patterns, *adapter._redacter.patterns}
    return tuple(_ESCAPED.sub(r"\1", pattern) for pattern in patterns)


def masking_by_key_alone(adapter: OpenLineageAdapter) -> OpenLineageAdapter:
    """A copy whose masker still hides whole values under secret keys, and edits inside no text.

    Its edits would harm the names of columns, and hide from our masks what they look for.
    """
    twin = copy.copy(adapter)
    twin._redacter = copy.copy(adapter._redacter)
    twin._redacter.replacer = None
    return twin
