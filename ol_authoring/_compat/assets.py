"""The names under which an Airflow asset appears in events."""

from __future__ import annotations

from functools import lru_cache
from typing import Protocol

from ol_authoring._core.concurrency import delaying_forks, ignoring_warnings


class Asset(Protocol):
    uri: str


@delaying_forks()
def names_of(asset: Asset, context: object = None) -> tuple[str, ...]:
    """Its URI, and the `<namespace>/<name>` that the provider makes of it."""
    from airflow.providers.openlineage.utils.utils import translate_airflow_asset

    dataset = translate_airflow_asset(asset, context)
    if not dataset:
        return (asset.uri,)
    return (asset.uri, f"{dataset.namespace}/{dataset.name}")


@lru_cache(1024)
@delaying_forks()
def names_of_uri(uri: str) -> tuple[str, ...]:
    from airflow.providers.common.compat import assets

    try:
        with ignoring_warnings():
            return (uri, *names_of(assets.Asset(uri=uri)))
    except ValueError:  # no valid asset, so it has no other name
        return (uri,)
