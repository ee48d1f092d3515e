"""The tab in a real browser, against a real API server."""

import json

import pytest
import requests
from playwright.sync_api import expect

from tests.support import browser as support
from tests.support.compat import AIRFLOW

pytestmark = [
    pytest.mark.services,
    pytest.mark.every_version,
    pytest.mark.skipif(AIRFLOW < (3, 1), reason="Airflow shows a plugin's tabs from 3.1 on"),
]


@pytest.fixture(scope="module")
def cluster(new_home):
    home = new_home(core__auth_manager="tests.ui.auth.ViewerKeptFromPayroll")
    support.store_dags(home)
    with support.api_server(home) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with support.chromium() as running:
        yield running


@pytest.fixture(scope="module")
def page(cluster, browser):
    """Airflow's UI, after an admin has signed in and clicked from the DAG's page to the tab."""
    page = support.new_page(browser)
    page.goto(f"{cluster.url}/auth/login")
    support.sign_in(page, "admin", cluster.password("admin"))
    support.open_tab(page, cluster, "payroll")
    return page


@pytest.fixture
def tab(page):
    frame = page.frame_locator("iframe[title='Lineage policy']")
    frame.get_by_label("Filter by id").fill("anything")
    frame.get_by_text("Show all").click()
    return frame


@pytest.fixture
def other_page(page):
    other = page.context.new_page()
    yield other
    other.close()


def get(cluster, path, user=None, **headers):
    if user:
        headers["Authorization"] = f"Bearer {cluster.token(user)}"
    return requests.get(f"{cluster.url}/lineage-policy{path}", headers=headers, timeout=120)


def test_a_line_of_the_summary_shows_the_tasks_that_it_counts(tab):
    line = tab.get_by_role("button", name="SQL: may be sent by 4 of 6 tasks")
    line.click()
    expect(tab.locator(".task li:visible")).to_have_text(
        ["export_to_bank", "notify", "fetch.contracts", "fetch.timesheets"]
    )
    expect(tab.locator("output")).to_have_text("4 of 6 tasks")
    expect(tab.get_by_role("heading", name="Tasks that may send: SQL")).to_be_in_viewport()
    line.click()
    expect(tab.locator("output")).to_have_text("6 tasks")
    tab.get_by_role("button", name="Run conf: never sent").click()
    expect(tab.get_by_role("heading", name="Tasks that never send: Run conf")).to_be_visible()
    expect(tab.locator("output")).to_have_text("6 tasks")


def test_controls_and_rules_are_one_click_deeper(tab):
    expect(tab.locator("article", has_text="decrypt_accounts").get_by_text("Sends nothing")).to_be_visible()
    export = tab.locator("article", has_text="export_to_bank")
    deeper = [
        export.get_by_text(text).first for text in ("include_source_code = false", "Code stays in Airflow")
    ]
    for each in deeper:
        expect(each).to_be_hidden()
    export.get_by_text("Why").click()
    for each in deeper:
        expect(each).to_be_visible()


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("TimeSheet", ["fetch.timesheets"]),
        ("payroll.fetch.timesheets ", ["fetch.timesheets"]),
        ("payroll.notify.query.1", ["notify"]),
        ("payroll.notify.hll_query.1", ["notify"]),
        ("payroll.fetch", ["fetch.contracts", "fetch.timesheets"]),
        ("payroll", ["payroll"]),
        ("weather.notify", []),
    ],
)
def test_the_filter_finds_a_part_of_an_id_or_the_name_that_a_catalog_shows(tab, text, ids):
    tab.get_by_label("Filter by id").fill(text)
    expect(tab.locator("li:visible")).to_have_text(ids)
    expect(tab.get_by_text("Nothing matches")).to_be_visible(visible=not ids)


def test_the_filter_finds_blocked_overrides(tab):
    tab.get_by_label("Filter by who decided").select_option("blocked")
    expect(tab.locator("li:visible")).to_have_text(["export_to_bank"])


def test_the_filter_is_still_there_after_back(page, tab):
    tab.get_by_role("button", name="SQL: may be sent").click()
    tab.get_by_label("Filter by id").fill("o")
    tab.get_by_label("Filter by who decided").select_option("blocked")
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.locator("iframe")).to_have_count(0)
    page.go_back()
    expect(tab.locator("li:visible")).to_have_text(["export_to_bank"])
    expect(tab.get_by_label("Filter by id")).to_have_value("o")
    expect(tab.get_by_role("button", pressed=True)).to_contain_text("SQL")


def test_the_tab_follows_airflows_theme_as_it_changes(page, tab):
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


STICKING_OUT = """html => {
    for (const details of html.querySelectorAll("details")) details.open = true;
    const sticksOut = (it) =>
        it.getBoundingClientRect().right > html.clientWidth || it.scrollWidth > it.clientWidth + 1;
    return [html, ...html.querySelectorAll("body *")].filter(sticksOut).map((it) => it.tagName);
}"""


def test_in_a_narrow_window_nothing_needs_sideways_scrolling(cluster, other_page):
    tab = support.open_tab(other_page, cluster, "weather")
    expect(tab.locator("li", has_text="quarterly_ledger_end")).to_be_visible()
    expect(tab.locator(".notice", has_text="Blocked override")).to_be_visible()
    for width in (1024, 768):
        other_page.set_viewport_size({"width": width, "height": 900})
        assert tab.locator("html").evaluate(STICKING_OUT) == []


def test_2000_different_tasks_come_in_parts_and_the_filter_searches_all(cluster, other_page):
    other_page.goto(f"{cluster.url}/lineage-policy/dags/tables")
    expect(other_page.get_by_text("may be sent by 2000 of 2000 tasks").first).to_be_visible()
    expect(other_page.locator("article:visible")).to_have_count(100)
    other_page.get_by_text("Show more rows").click()
    expect(other_page.locator("article:visible")).to_have_count(200)
    other_page.get_by_label("Filter by id").fill("copy_1999")
    expect(other_page.locator("li:visible")).to_have_text(["copy_1999"])
    expect(other_page.get_by_text("Show more rows")).to_be_hidden()


def test_a_signed_out_reader_can_sign_in_and_then_sees_the_page(cluster, browser):
    page = support.new_page(browser)
    assert page.goto(f"{cluster.url}/lineage-policy/dags/payroll").status == 401
    assert "decrypt" not in page.content()
    page.get_by_role("link", name="sign in").click()
    support.sign_in(page, "admin", cluster.password("admin"))
    expect(page.get_by_role("button", name="Run conf: never sent")).to_be_visible()
    page.close()


def test_a_program_that_asks_for_json_is_refused_in_json(cluster):
    response = get(cluster, "/dags/payroll", Accept="application/json")
    assert (response.status_code, response.json()) == (401, {"detail": "Not authenticated"})


def test_a_user_sees_only_the_dags_that_they_may_read(cluster):
    assert "forecast" in get(cluster, "/dags/weather", "viewer").text
    refused = get(cluster, "/dags/payroll", "viewer")
    assert refused.status_code == 403 and "You may not read this DAG" in refused.text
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
    invalid = {"scope": {"dag_id": "merger_("}, "match_mode": "regex", "controls": {"emit": False}}
    rules.write_text(json.dumps([invalid]))
    try:
        admin, viewer = (get(cluster, "/dags/weather", user).text for user in ("admin", "viewer"))
    finally:
        rules.write_text("[]")
    assert "merger_" in admin
    assert "A rule is skipped" in viewer
    assert "merger_" not in viewer
