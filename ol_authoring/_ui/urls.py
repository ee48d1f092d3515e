"""Where the pages are, under Airflow's base URL."""

from __future__ import annotations

from urllib.parse import urlsplit

from airflow.configuration import conf

ROUTE = "lineage-policy"


def root_path() -> str:
    """The path of Airflow's base URL, without a slash at its end."""
    base_url: str = conf.get("api", "base_url", fallback="") or ""
    return urlsplit(base_url).path.rstrip("/")


def overview_path() -> str:
    return f"{root_path()}/{ROUTE}/"


def page_path(dag_id: str) -> str:
    return f"{root_path()}/{ROUTE}/dags/{dag_id}"
