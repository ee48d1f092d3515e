"""Airflow's secrets masker, of which the provider keeps a copy in its adapter."""

from __future__ import annotations

import copy
import re
import sys
from contextlib import suppress
from datetime import date
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any

from ol_authoring._compat.patching import Function, Seam, around
from ol_authoring._compat.versions import PROVIDER, Release

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter

_SINGLE = frozenset({str, int, float, bool, type(None)})
#: Deeper parts are left to the provider, which bounds the search in one that holds itself.
_PLAIN_DEPTH = 10
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


def seams(release: Release) -> list[Seam]:
    if release.task_masks_what_it_fetches:
        return []
    module = "airflow.sdk.execution_time.context"
    return [
        Seam(module, "_convert_connection_result_conn", around(_note_secrets)),
        Seam(module, "_convert_variable_result_to_variable", around(_note_secrets)),
    ]


def _note_secrets(original: Function, result: Any, *args: object, **kwargs: object) -> object:
    """Tell the task's masker what its supervisor hides of a connection or a Variable from the database."""
    with suppress(RuntimeError):  # logging has no masker here, so the provider sends no event
        masker = sys.modules["airflow.sdk.execution_time.secrets_masker"]._secrets_masker()
        if hasattr(result, "conn_id"):
            masker.add_mask([result.password, result.extra])
        else:
            masker.add_mask(result.value, result.key)
    return original(result, *args, **kwargs)


def known_secrets(adapter: OpenLineageAdapter) -> tuple[str, ...]:
    """The values that Airflow hides in the log. The adapter's copy is from before the task learnt its own."""
    current = sys.modules[f"{PROVIDER}.plugins.adapter"]._secrets_masker()
    patterns = {*current.patterns, *adapter._redacter.patterns}
    return tuple(_ESCAPED.sub(r"\1", pattern) for pattern in patterns)


def masking_by_key_alone(adapter: OpenLineageAdapter) -> OpenLineageAdapter:
    """A copy whose masker still hides whole values under secret keys, and edits inside no text.

    Its edits would harm the names of columns, and hide from our masks what they look for.
    """
    from ol_authoring._redaction import tree  # not during `import airflow`

    masker = copy.copy(adapter._redacter)
    masker.replacer = None
    mask, is_secret_key = masker._redact, cache(masker._should_hide_value_for_key)

    def is_plain(item: object, name: object, depth: int = 0) -> bool:
        """Whether it holds nothing but lists, objects and simple values, and no secret key."""
        if is_secret_key(name) or depth > _PLAIN_DEPTH:
            return False
        if type(item) in _SINGLE or issubclass(type(item), (Enum, date)):
            return True
        if type(item) is list:
            return all(is_plain(part, None, depth + 1) for part in item)
        if tree.is_lazy(item) or not tree.is_object(item):
            return False
        return all(is_plain(part, key, depth + 1) for key, part in tree.parts_of(item))

    def mask_unless_plain(item: object, name: str | None, *args: object, **kwargs: object) -> object:
        """The provider's method is slow, and has nothing left to do for most of an event."""
        return item if is_plain(item, name) else mask(item, name, *args, **kwargs)

    masker._redact = mask_unless_plain
    twin = copy.copy(adapter)
    twin._redacter = masker
    return twin
