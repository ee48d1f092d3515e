"""The tab's one route."""

from __future__ import annotations

from typing import Annotated
from urllib.parse import quote, urlencode

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import get_user, requires_access_dag
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse, Response

from ol_authoring._compat import config, stored
from ol_authoring._ui import page, report, urls

# Airflow guards no route of a plugin, and FastAPI's own documentation routes would skip this dependency.
app = FastAPI(openapi_url=None, dependencies=[Depends(requires_access_dag(method="GET"))])


@app.get("/dags/{dag_id}")
def tab(dag_id: str, user: Annotated[object, Depends(get_user)], backend: str = "") -> HTMLResponse:
    if dag_id == "~":  # Airflow has then checked the permission for no DAG in particular
        raise HTTPException(400, "Name one DAG.")
    dag = stored.latest(dag_id)
    if dag is None:
        return HTMLResponse(page.render(report.of_missing(dag_id)), 404, page.HEADERS)
    may_read_config = get_auth_manager().is_authorized_configuration(method="GET", user=user)
    found = report.of_dag(config.rulebook(fresh=True), dag, backend or None, with_causes=may_read_config)
    return HTMLResponse(page.render(found), headers=page.HEADERS)


@app.exception_handler(401)
@app.exception_handler(403)
async def refusal(request: Request, error: HTTPException) -> Response:
    """Refuse with a page that has a way to sign in. A program that asks for JSON gets Airflow's answer."""
    if "application/json" in request.headers.get("accept", ""):
        return await http_exception_handler(request, error)
    back = urlencode({"next": urls.page_path(quote(request.path_params["dag_id"], safe=""))})
    sign_in_url = f"{urls.root_path()}/api/v2/auth/login?{back}"
    html = page.render_refusal(is_signed_out=error.status_code == 401, sign_in_url=sign_in_url)
    return HTMLResponse(html, error.status_code, {**(error.headers or {}), **page.HEADERS})
