"""The client's transports as a tree, whose leaves are the backends. An edit copies what it changes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from openlineage.client import OpenLineageClient
from openlineage.client.transport import Transport
from openlineage.client.transport.composite import CompositeTransport
from openlineage.client.transport.file import FileTransport
from openlineage.client.transport.transform import TransformTransport

from ol_authoring._core.concurrency import delaying_forks
from ol_authoring._decisions import backends
from ol_authoring._decisions.backends import Backend

T = TypeVar("T")


class AsAsked(FileTransport):
    """The fixture's. It stands for the backend of its name, or without a name for the common decision."""


def inside(transport: Transport) -> list[Transport]:
    if isinstance(transport, CompositeTransport):
        return transport.transports
    if isinstance(transport, TransformTransport):
        return [transport.transport]
    return []


def with_inside(transport: Transport, inner: list[Transport]) -> Transport:
    twin = copy.copy(transport)
    if isinstance(twin, TransformTransport):
        (twin.transport,) = inner
    else:
        vars(twin)["transports"] = inner
    return twin


def leaves(transport: Transport) -> list[Transport]:
    return [leaf for leaf, _ in _named_leaves(transport, inside, _name_of)]


def backends_of(transport: Transport) -> list[Backend | None]:
    """One for each of its leaves."""
    if isinstance(transport, AsAsked):
        return [Backend((transport.name,)) if transport.name else None]
    return [*backends.among([names for _, names in _named_leaves(transport, inside, _name_of)])]


def as_composite(transport: Transport) -> Transport:
    """A transformer in front of a composite becomes that composite, with the transformer before each part."""
    if not isinstance(transport, TransformTransport):
        return transport
    composite = as_composite(transport.transport)
    return with_inside(composite, [with_inside(transport, [part]) for part in inside(composite)])


def behind_transformers(
    transport: Transport, wrap: Callable[[Transport], Transport], *, is_behind: bool = False
) -> Transport:
    """A copy with each leaf wrapped that a transformer stands in front of."""
    is_behind |= isinstance(transport, TransformTransport)
    if inner := inside(transport):
        return with_inside(
            transport, [behind_transformers(each, wrap, is_behind=is_behind) for each in inner]
        )
    return wrap(transport) if is_behind else transport


@delaying_forks()
def configured() -> list[Backend]:
    """The backends that the settings here describe, if any. No transport is made, as one may connect."""
    from airflow.providers.openlineage import conf
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter

    try:
        if conf.is_disabled():
            return []
        settings = _Settings(OpenLineageAdapter().get_openlineage_config()).config.transport or {}
        if not settings.get("type"):  # the client then takes OPENLINEAGE_URL
            settings = {}
        found = _named_leaves(settings, _inside_settings, lambda each: each.get("name"))
        return backends.among([names for _, names in found])
    except Exception:  # the provider then sends nothing from here, and says why
        return []


class _Settings(OpenLineageClient):
    """A client that only merges its settings with those of its file and its environment variables."""

    def __init__(self, config: dict[str, Any] | None) -> None:
        self._config = None
        self.user_defined_config = config
        self._alias_env_vars()


def _inside_settings(settings: dict[str, Any]) -> list[dict[str, Any]]:
    if "transformer_class" in settings:
        return [settings["transport"]]
    if "composite" not in str(settings.get("type")).lower():  # a class can be given by its path
        return []
    parts = settings["transports"]
    if isinstance(parts, Mapping):
        return [{**part, "name": name} for name, part in parts.items() if part]
    return list(parts)


def _name_of(transport: Transport) -> object:
    return transport.name


def _named_leaves(
    node: T, inner_of: Callable[[T], list[T]], name_of: Callable[[T], object], names: tuple[str, ...] = ()
) -> Iterator[tuple[T, tuple[str, ...]]]:
    if name := name_of(node):
        names = (*names, str(name))
    inner = inner_of(node)
    if not inner:
        yield node, names
    for each in inner:
        yield from _named_leaves(each, inner_of, name_of, names)
