"""The names under which an asset appears in events, and the collector in which hooks report assets."""

import sys
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Protocol

from ol_authoring._compat import versions


class Asset(Protocol):
    uri: str


def names_of(asset: Asset, context: object = None) -> tuple[str, ...]:
    """Its URI, and the `<namespace>/<name>` that the provider makes of it."""
    from airflow.providers.openlineage.utils.utils import translate_airflow_asset

    dataset = translate_airflow_asset(asset, context)
    if not dataset:
        return (asset.uri,)
    return (asset.uri, f"{dataset.namespace}/{dataset.name}")


@lru_cache(1024)
def names_of_uri(uri: str) -> tuple[str, ...]:
    from airflow.providers.common.compat import assets

    try:
        with warnings.catch_warnings():  # Airflow has warned of a bad URI where it was written
            warnings.simplefilter("ignore")
            return (uri, *names_of(assets.Asset(uri=uri)))
    except ValueError:  # no valid asset, so it has no other name
        return (uri,)


_STORES = ("_inputs", "_outputs", "_input_counts", "_output_counts", "_extra", "_extra_counts")


def collected_assets() -> list[tuple[Asset, object]]:
    """Each input and output, with the hook that has reported it."""
    return [*_collector_store("_inputs").values(), *_collector_store("_outputs").values()]


def hooks_with_queries() -> list[object]:
    return [hook for _, _, hook in _collector_store("_extra").values()]


def discard_assets(is_withheld: Callable[[Asset, object], bool]) -> None:
    for store in (_collector_store("_inputs"), _collector_store("_outputs")):
        for key, (asset, hook) in list(store.items()):
            if is_withheld(asset, hook):
                del store[key]


def clear_collector() -> None:
    for name in _STORES:
        _collector_store(name).clear()


def _collector_store(name: str) -> dict[object, Any]:
    module = sys.modules.get(versions.modules().hook_lineage)
    return getattr(module.get_hook_lineage_collector(), name, {}) if module and _has_collector(module) else {}


def _has_collector(module: Any) -> bool:
    """Making one only to find it empty would import every provider's support for assets."""
    if hasattr(module.get_hook_lineage_collector, "cache_info"):
        return bool(module.get_hook_lineage_collector.cache_info().currsize)
    return getattr(module, "_hook_lineage_collector", True) is not None
