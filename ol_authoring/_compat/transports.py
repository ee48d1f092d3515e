"""The client's transports as a tree, whose leaves are the backends. An edit copies what it changes."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from openlineage.client import OpenLineageClient
from openlineage.client.transport import Transport
from openlineage.client.transport.composite import CompositeTransport
from openlineage.client.transport.file import FileTransport
from openlineage.client.transport.transform import TransformTransport

from ol_authoring._decisions.backends import Backend


class AsAsked(FileTransport):
    """The fixture's. It stands for the backend of its name, or without a name for the common decision."""


def children_of(transport: Transport) -> list[Transport]:
    if isinstance(transport, CompositeTransport):
        return transport.transports
    if isinstance(transport, TransformTransport):
        return [transport.transport]
    return []


def with_children(transport: Transport, inner: list[Transport]) -> Transport:
    twin = copy.copy(transport)
    if isinstance(twin, TransformTransport):
        (twin.transport,) = inner
    else:
        vars(twin)["transports"] = inner
    return twin


def leaves(transport: Transport) -> list[Transport]:
    return [leaf for inner in children_of(transport) for leaf in leaves(inner)] or [transport]


def backends_of(transport: Transport) -> list[Backend | None]:
    """One for each of its leaves."""
    if isinstance(transport, AsAsked):
        return [Backend((transport.name,)) if transport.name else None]
    return [*_backends_in(transport, _node_of_transport)]


def as_composite(transport: Transport) -> Transport:
    """A transformer in front of a composite becomes that composite, with the transformer before each part."""
    if not isinstance(transport, TransformTransport):
        return transport
    composite = as_composite(transport.transport)
    return with_children(composite, [with_children(transport, [part]) for part in children_of(composite)])


def wrap_transformed_leaves(
    transport: Transport, wrap: Callable[[Transport], Transport], *, is_behind: bool = False
) -> Transport:
    """A copy with each leaf wrapped that a transformer stands in front of."""
    is_behind |= isinstance(transport, TransformTransport)
    if inner := children_of(transport):
        return with_children(
            transport, [wrap_transformed_leaves(each, wrap, is_behind=is_behind) for each in inner]
        )
    return wrap(transport) if is_behind else transport


def configured() -> list[Backend]:
    """The backends that the settings here describe, if any."""
    from airflow.providers.openlineage import conf

    try:
        if conf.is_disabled():
            return []
        settings = Settings().config.transport or {}
        if not settings.get("type"):  # the client then takes OPENLINEAGE_URL
            settings = {}
        return _backends_in(settings, _node_of_settings)
    except Exception:  # the provider then sends nothing from here, and says why
        return []


class Settings(OpenLineageClient):
    """A client that only merges Airflow's settings with its own. It makes no transport, which may connect."""

    def __init__(self) -> None:
        from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter

        self._config = None
        self.user_defined_config = OpenLineageAdapter().get_openlineage_config()
        self._alias_env_vars()


class _TransportNode(NamedTuple):
    """A transport, or its settings."""

    name: object
    inner: list[Any]
    is_composite: bool


def _node_of_transport(transport: Transport) -> _TransportNode:
    return _TransportNode(transport.name, children_of(transport), isinstance(transport, CompositeTransport))


def _node_of_settings(settings: dict[str, Any]) -> _TransportNode:
    if "transformer_class" in settings:
        return _TransportNode(settings.get("name"), [settings["transport"]], is_composite=False)
    if "composite" not in str(settings.get("type")).lower():  # a class can be given by its path
        return _TransportNode(settings.get("name"), [], is_composite=False)
    parts = settings["transports"]
    if isinstance(parts, Mapping):
        parts = [{**part, "name": name} for name, part in parts.items() if part]
    return _TransportNode(settings.get("name"), list(parts), is_composite=True)


def _backends_in(root: object, node_of: Callable[[Any], _TransportNode]) -> list[Backend]:
    """One for each leaf. A transformer's name is also that of what it wraps, but a composite's is not."""

    def paths(
        transport: object, names: tuple[str, ...], is_named: bool
    ) -> Iterator[tuple[tuple[str, ...], bool]]:
        node = node_of(transport)
        if node.name:
            names, is_named = (*names, str(node.name)), True
        if not node.inner:
            yield names, is_named
        for each in node.inner:
            yield from paths(each, names, is_named and not node.is_composite)

    found = list(paths(root, (), is_named=False))
    in_use = frozenset(name for names, _ in found for name in names)
    return [Backend(names if is_named else (), in_use) for names, is_named in found]
