"""The `airflow.plugins` entry point. Every Airflow process loads it, so it imports next to nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

from ol_authoring._compat import versions

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

_NAME = "Lineage policy"
_ROUTE = "lineage-policy"


class LazyApp:
    """Stands for the app until a request comes, which happens in the API server alone."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from ol_authoring._ui.app import app

        await app(scope, receive, send)


class LineagePolicyPlugin(AirflowPlugin):
    name = "ol_authoring"

    def __init__(self) -> None:
        if not versions.release().has_plugin_tabs:
            return
        # Airflow mounts the app under the path of its base URL, but takes a view's link as it is.
        path = f"{urlsplit(conf.get('api', 'base_url', fallback='') or '').path.rstrip('/')}/{_ROUTE}/"
        self.fastapi_apps = [{"name": _NAME, "app": LazyApp(), "url_prefix": f"/{_ROUTE}"}]
        self.external_views = [
            {"name": _NAME, "href": path + "dags/{DAG_ID}", "destination": "dag", "url_route": _ROUTE},
            {
                "name": "Lineage policies",
                "href": path,
                "destination": "nav",
                "category": "browse",
                "url_route": "lineage-policies",  # Airflow drops a view whose route another has
            },
        ]
