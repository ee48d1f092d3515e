"""The routes of both pages."""

from typing import Annotated, Literal
from urllib.parse import quote, urlencode

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import get_user, requires_access_dag
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse, Response

from ol_authoring._compat import config, database
from ol_authoring._ui import views
from ol_authoring._ui.views import Notice

User = Annotated[object, Depends(get_user)]


def _note_sign_in(request: Request, user: User) -> None:
    """Airflow answers 403 both to a session that has ended and to a reader who lacks a right."""
    request.state.is_signed_in = True


# Airflow guards no route of a plugin, and FastAPI's own documentation routes would skip these dependencies.
app = FastAPI(
    openapi_url=None, dependencies=[Depends(_note_sign_in), Depends(requires_access_dag(method="GET"))]
)


@app.get("/")
def all_dags(
    request: Request, user: User, backend: str = "", format: Literal["html", "csv"] = "html"
) -> Response:
    readable = get_auth_manager().get_authorized_dag_ids(user=user)
    book = config.rulebook(fresh=True)
    found = views.overview_of(book, readable, backend or None, with_causes=_may_read_config(user))
    if format == "html" or found.rows is None:
        status = 200 if format == "html" else 503
        return HTMLResponse(views.render_overview(found, _root_of(request)), status, views.HEADERS)
    headers = {**views.HEADERS, "Content-Disposition": f'attachment; filename="{views.csv_name(found)}"'}
    return Response(views.as_csv(found).encode(views.FOR_EXCEL), headers=headers, media_type="text/csv")


@app.get("/dags/{dag_id}")
def one_dag(dag_id: str, user: User, backend: str = "") -> HTMLResponse:
    if dag_id == "~":  # Airflow has then checked the permission for no DAG in particular
        raise HTTPException(400, "Name one DAG.")
    dag = database.latest(dag_id)
    if dag is None:
        text = f"{dag_id!r} is not in Airflow's database. Check its file for import errors."
        missing = views.Tab(dag_id, [Notice("error", "No such DAG.", text)])
        return HTMLResponse(views.render("tab.html", page=missing), 404, views.HEADERS)
    book = config.rulebook(fresh=True)
    found = views.tab_of(book, dag, backend or None, with_causes=_may_read_config(user))
    return HTMLResponse(views.render("tab.html", page=found), headers=views.HEADERS)


def _root_of(request: Request) -> str:
    """The path of Airflow's base URL, under which this app is mounted."""
    return str(request.scope["root_path"]).rpartition("/")[0]


def _may_read_config(user: object) -> bool:
    return bool(get_auth_manager().is_authorized_configuration(method="GET", user=user))


@app.exception_handler(401)
@app.exception_handler(403)
async def refusal(request: Request, error: HTTPException) -> Response:
    """Refuse with a page that has a way to sign in. A program that asks for JSON gets Airflow's answer."""
    if "application/json" in request.headers.get("accept", ""):
        return await http_exception_handler(request, error)
    dag_id = request.path_params.get("dag_id")
    back = request.scope["root_path"] + (f"/dags/{quote(dag_id, safe='')}" if dag_id else "/")
    if backend := request.query_params.get("backend"):
        back += f"?{urlencode({'backend': backend})}"
    html = views.render(
        "refusal.html",
        is_signed_out=not getattr(request.state, "is_signed_in", False),
        subject="this DAG" if dag_id else "any DAG",
        sign_in_url=f"{_root_of(request)}/api/v2/auth/login?{urlencode({'next': back})}",
    )
    return HTMLResponse(html, error.status_code, {**(error.headers or {}), **views.HEADERS})
