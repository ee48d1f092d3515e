"""The tab in a real browser, against a real API server whose base URL has a path."""

import json
import shutil
from pathlib import Path

import pytest
import requests

from tests.support.cluster import Cluster
from tests.support.compat import AIRFLOW

pytestmark = [
    pytest.mark.services,
    pytest.mark.skipif(AIRFLOW < (3, 1), reason="Airflow shows a plugin's tabs from 3.1 on"),
]

RULES = [
    {"scope": {}, "controls": {"include_source_code": False}, "locked": True},
    {"scope": {"dag_id": "payroll"}, "controls": {"include_error_details": False}},
]
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def cluster(new_home):
    home = new_home(
        core__auth_manager="tests.ui.auth.ViewerKeptFromPayroll",
        openlineage__emission_policy=RULES,
        ol_authoring__rules_file="rules.json",
    )
    (home.path / "rules.json").write_text("[]")
    home.add_dags(Path(__file__).with_name("dags.py"))
    home.airflow("dags", "reserialize")
    (home.dags / "dags.py").unlink()  # the tab must do without the code
    with Cluster(home) as running:
        running.url += "/tools/airflow"
        home.configure(api__base_url=running.url)
        running.start("api-server")
        yield running


@pytest.fixture(scope="module")
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    return expect


@pytest.fixture(scope="module")
def page(cluster):
    """Airflow's UI, after an admin has logged in and clicked from the DAG's page to the tab."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        context = browser.new_context(viewport={"width": 1760, "height": 900}, color_scheme="light")
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.goto(f"{cluster.url}/auth/login")
        page.locator("input[name=username]").fill("admin")
        page.locator("input[name=password]").fill(cluster.password("admin"))
        page.locator("button[type=submit]").click()
        page.wait_for_url(lambda url: "/auth/" not in url)
        page.goto(f"{cluster.url}/dags/payroll")
        page.get_by_role("link", name="Lineage policy").click()
        yield page
        browser.close()


@pytest.fixture
def tab(page):
    frame = page.frame_locator("iframe[title='Lineage policy']")
    frame.get_by_label("Filter by id").fill("")
    frame.get_by_label("Filter by mark").select_option("")
    return frame


def get(cluster, path, user=None):
    headers = {"Authorization": f"Bearer {cluster.token(user)}"} if user else {}
    return requests.get(f"{cluster.url}/lineage-policy{path}", headers=headers, timeout=120)


def test_a_click_from_the_dag_page_shows_who_decided_what(tab, expect):
    expect(tab.locator("output")).to_have_text("6 tasks")
    emit = tab.locator("tbody", has_text="decrypt_accounts").locator("td").first
    expect(emit).to_have_text("false author block")
    export = tab.locator("tbody", has_text="export_to_bank")
    expect(export.get_by_text("has no effect: rule 1 locks it to false")).to_be_visible()

    reason = export.get_by_text(json.dumps(RULES[1]))
    expect(reason).to_be_hidden()
    export.get_by_text("Why").click()
    expect(reason).to_be_visible()


def test_the_filter_keeps_the_ids_that_hold_its_text(tab, expect):
    tab.get_by_label("Filter by id").fill("TimeSheet")
    expect(tab.locator("li:visible")).to_have_text(["fetch.timesheets"])
    expect(tab.locator("tbody:visible")).to_have_count(1)
    expect(tab.locator("output")).to_have_text("1 of 6 tasks")


def test_the_filter_finds_blocked_overrides(tab, expect):
    tab.get_by_label("Filter by mark").select_option("blocked")
    expect(tab.locator("li:visible")).to_have_text(["export_to_bank"])


def test_the_tab_follows_airflows_theme_as_it_changes(page, tab, expect):
    background = "body => getComputedStyle(body).backgroundColor"
    seen = set()
    for theme in ("dark", "light"):
        # Airflow follows this key, as another of its windows would set it. The system's theme stays light.
        page.evaluate("t => dispatchEvent(new StorageEvent('storage', {key: 'theme', newValue: t}))", theme)
        expect(tab.locator("html")).to_have_css("color-scheme", theme)
        colour = page.locator("html").evaluate(background)
        expect(tab.locator("body")).to_have_css("background-color", colour)
        seen.add(colour)
    assert len(seen) == 2


def test_a_long_table_comes_in_parts_and_the_filter_searches_all_of_it(cluster, page, expect):
    alone = page.context.new_page()
    alone.goto(f"{cluster.url}/lineage-policy/dags/tables")
    expect(alone.locator("tbody:visible")).to_have_count(100)
    alone.get_by_text("Show more rows").click()
    expect(alone.locator("tbody:visible")).to_have_count(121)
    expect(alone.get_by_text("Show more rows")).to_be_hidden()
    alone.get_by_label("Filter by id").fill("copy_119")
    expect(alone.locator("li:visible")).to_have_text(["copy_119"])
    alone.close()


def test_an_anonymous_request_is_refused(cluster):
    response = get(cluster, "/dags/payroll")
    assert response.status_code == 401
    assert "decrypt" not in response.text


def test_a_user_sees_only_the_dags_that_they_may_read(cluster):
    assert "forecast" in get(cluster, "/dags/weather", "viewer").text
    assert get(cluster, "/dags/payroll", "viewer").status_code == 403
    assert get(cluster, "/dags/payroll?dag_id=weather", "viewer").status_code == 403
    assert get(cluster, "/dags/~", "viewer").status_code == 400


@pytest.mark.parametrize("path", ["/docs", "/redoc", "/openapi.json"])
def test_the_app_has_no_open_documentation(cluster, path):
    assert get(cluster, path).status_code == 404


def test_an_unknown_dag_gets_a_page_that_says_so(cluster):
    response = get(cluster, "/dags/missing", "admin")
    assert response.status_code == 404
    assert "No such DAG" in response.text


def test_the_page_may_load_nothing_from_anywhere(cluster):
    policy = get(cluster, "/dags/weather", "admin").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert "unsafe" not in policy


def test_an_edited_rule_shows_at_once_and_its_fault_only_to_who_may_read_the_config(cluster):
    rules = cluster.home.path / "rules.json"
    rules.write_text(json.dumps([{**RULES[1], "scope": {"dag_id": "merger_("}, "match_mode": "regex"}]))
    try:
        admin, viewer = (get(cluster, "/dags/weather", user).text for user in ("admin", "viewer"))
    finally:
        rules.write_text("[]")
    assert "merger_" in admin
    assert "A rule is skipped" in viewer
    assert "merger_" not in viewer
