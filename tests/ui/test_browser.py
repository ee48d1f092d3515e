"""Both pages in a real browser, against a real API server."""

import codecs
import csv
import json
import re
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect

from tests.support import browser as support
from tests.support.compat import AIRFLOW
from tests.support.home import ROOT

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


@pytest.fixture(scope="module")
def overview_frame(cluster, page):
    return support.open_overview(page.context.new_page(), cluster)


@pytest.fixture
def overview(overview_frame):
    overview_frame.get_by_label("Filter by id").fill("anything")
    overview_frame.get_by_text("Show all").click()
    return overview_frame


@pytest.fixture
def other_page(page):
    other = page.context.new_page()
    yield other
    other.close()


def get(cluster, path, user=None, **headers):
    if user:
        headers["Authorization"] = f"Bearer {cluster.token(user)}"
    return requests.get(f"{cluster.url}/lineage-policy{path}", headers=headers, timeout=120)


@contextmanager
def more_rules(cluster, *rules):
    file = cluster.home.path / "rules.json"
    file.write_text(json.dumps(rules))
    try:
        yield file
    finally:
        file.write_text("[]")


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


@pytest.mark.once
def test_why_answers_for_the_chosen_kind_and_controls_and_rules_are_one_click_deeper(tab):
    tab.get_by_role("button", name="SQL: may be sent").click()
    export = tab.locator("article", has_text="export_to_bank")
    export.get_by_text("Why").click()
    expect(export.locator(".why > p:visible")).to_contain_text(["SQL may be sent, because no rule or policy"])
    expect(export.locator(".why > p:visible")).to_have_count(1)
    tab.get_by_role("button", name="Source code: never sent").click()
    expect(export.locator(".why > p:visible")).to_contain_text(
        ['withheld by the rule "Code stays in Airflow"']
    )
    expect(export.get_by_text("include_source_code = false")).to_be_hidden()
    export.get_by_text("Controls and rules").click()
    expect(export.get_by_text("include_source_code = false")).to_be_visible()


@pytest.mark.once
def test_one_click_lists_the_few_that_send_less(tab):
    for line, task_id in (("sends nothing", "decrypt_accounts"), ("withholds SQL", "compute_salaries")):
        tab.get_by_role("button", name=f"1 task {line}").click()
        expect(tab.locator("li:visible")).to_have_text([task_id])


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
        ("wire the money", ["export_to_bank"]),
        ("vault", ["decrypt_accounts"]),
        ("notify[0]", ["notify"]),
        ("payroll.notify [12]", ["notify"]),
        ("salaries compute", ["compute_salaries"]),
    ],
)
@pytest.mark.once
def test_the_filter_finds_a_part_of_an_id_or_the_name_that_a_catalog_shows(tab, text, ids):
    tab.get_by_label("Filter by id").fill(text)
    expect(tab.locator("li:visible")).to_have_text(ids)
    expect(tab.get_by_text("Nothing matches")).to_be_visible(visible=not ids)


@pytest.mark.once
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


@pytest.mark.parametrize("shown", ["tab", "overview"])
def test_each_page_follows_airflows_theme_as_it_changes(request, shown):
    tab = request.getfixturevalue(shown)
    page = tab.owner.page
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


@pytest.mark.once
def test_in_a_narrow_window_nothing_needs_sideways_scrolling(cluster, other_page):
    tab = support.open_tab(other_page, cluster, "weather")
    expect(tab.locator("li", has_text="quarterly_ledger_end")).to_be_visible()
    expect(tab.locator(".notice", has_text="Blocked override")).to_be_visible()
    for width in (1024, 768):
        other_page.set_viewport_size({"width": width, "height": 900})
        assert tab.locator("html").evaluate(STICKING_OUT) == []


def test_in_a_narrow_window_notices_and_what_is_never_sent_are_on_the_first_screen(cluster, other_page):
    other_page.set_viewport_size({"width": 768, "height": 900})
    tab = support.open_tab(other_page, cluster, "payroll")
    expect(tab.locator(".stays button")).to_have_count(4)
    for part in tab.locator(".notice, .stays button").all():
        expect(part).to_be_in_viewport(ratio=0.99)


def test_the_menu_leads_to_counts_that_filter_the_rows(overview):
    rows = overview.locator("tbody a:visible")
    expect(rows).to_have_text(["fraud_review", "payroll", "tables", "weather"])
    expect(overview.locator("#exceptions")).to_contain_text(
        "Until 2099-01-31: The fraud team needs addresses"
    )
    overview.get_by_role("button", name="Run conf may be sent by 3 of 4 DAGs").click()
    expect(rows).to_have_text(["fraud_review", "tables", "weather"])
    expect(overview.get_by_role("heading", name="DAGs that may send run conf")).to_be_in_viewport()
    overview.get_by_label("Filter by tag").select_option("pii")
    expect(overview.get_by_role("button", pressed=True)).to_contain_text("by 1 of 2 DAGs")
    expect(rows).to_have_text(["fraud_review"])
    overview.get_by_text("Show all").click()
    overview.get_by_label("Filter by owner").select_option("hr")
    expect(rows).to_have_text(["payroll"])
    overview.get_by_text("Show all").click()
    overview.get_by_label("Filter by id").fill("suspicious")
    expect(rows).to_have_text(["fraud_review"])


@pytest.mark.once
def test_a_row_names_its_masks_and_the_rule_that_ends_and_no_date_wraps(overview):
    expect(overview.locator("tr", has_text="payroll")).to_contain_text("Masks only e-mail addresses")
    expect(overview.locator("tr", has_text="fraud_review")).to_contain_text(
        "Ends after 2099-01-31: The fraud team needs addresses"
    )
    for date in overview.locator("time").all():
        expect(date).to_have_css("white-space", "nowrap")


def test_the_page_for_all_dags_fits_768_px_and_a_backend_stays_in_its_csv_and_each_tab(cluster, other_page):
    other_page.set_viewport_size({"width": 768, "height": 900})
    overview = support.open_overview(other_page, cluster)
    assert support.downloaded_rows(other_page, overview)["weather"]["sql"] == "sent"
    assert overview.locator("html").evaluate(STICKING_OUT) == []
    overview.get_by_role("link", name="vendor").click()
    expect(overview.get_by_role("button", name="SQL may be sent by 0 of 4 DAGs")).to_be_visible()
    with other_page.expect_download() as download:
        overview.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename == "lineage-policy-vendor.csv"
    assert download.value.path().read_bytes().startswith(codecs.BOM_UTF8)
    row = support.downloaded_rows(other_page, overview)["fraud_review"]
    assert (row["backend"], row["sql"], row["owners"]) == ("vendor", "withheld", "Zoë")
    overview.get_by_role("link", name="payroll").click()
    other_page.wait_for_url(f"{cluster.url}/dags/payroll/plugin/lineage-policy")
    heading = other_page.frame_locator("iframe").get_by_text("What this DAG may send to vendor")
    expect(heading).to_be_visible()
    other_page.reload()
    expect(heading).to_be_visible()


@pytest.mark.once
def test_the_report_of_the_command_line_works_as_a_file_and_has_the_same_rows(cluster, other_page):
    arguments = ("-m", "ol_authoring", "report", ROOT / "tests/ui/dags.py")
    file = cluster.home.path / "report.html"
    file.write_text(re.search("<!doctype.*</html>", cluster.home.run(*arguments).stdout, re.DOTALL)[0])
    other_page.goto(file.as_uri())
    other_page.get_by_role("button", name="Error details may be sent by 2 of 4 DAGs").click()
    expect(other_page.locator("tbody th:visible")).to_contain_text(["tables", "weather"])
    served = csv.DictReader(get(cluster, "/?format=csv", "admin").content.decode("utf-8-sig").splitlines())
    assert list(support.downloaded_rows(other_page, other_page).values()) == list(served)


@pytest.mark.once
def test_2000_different_tasks_come_in_parts_and_the_filter_searches_all(cluster, other_page):
    other_page.goto(f"{cluster.url}/lineage-policy/dags/tables")
    expect(other_page.get_by_text("may be sent by 1999 of 2000 tasks").first).to_be_visible()
    expect(other_page.locator("article:visible")).to_have_count(100)
    other_page.get_by_text("Show more rows").click()
    expect(other_page.locator("article:visible")).to_have_count(200)
    other_page.get_by_label("Filter by id").fill("copy_1999")
    expect(other_page.locator("li:visible")).to_have_text(["copy_1999"])
    expect(other_page.get_by_text("Show more rows")).to_be_hidden()
    other_page.get_by_role("button", name="1 task sends nothing").click()
    expect(other_page.locator("li:visible")).to_have_text(["copy_1234"])


def test_a_signed_out_reader_can_sign_in_and_then_sees_the_page(cluster, browser):
    page = support.new_page(browser)
    assert page.goto(f"{cluster.url}/lineage-policy/dags/payroll?backend=vendor").status == 401
    assert "decrypt" not in page.content()
    page.get_by_role("link", name="sign in").click()
    support.sign_in(page, "admin", cluster.password("admin"))
    expect(page.get_by_role("heading", name="What this DAG may send to vendor")).to_be_visible()
    page.close()


@pytest.mark.once
def test_a_download_after_the_session_has_ended_gets_a_message(cluster, browser):
    page = support.new_page(browser)
    page.goto(f"{cluster.url}/auth/login")
    support.sign_in(page, "admin", cluster.password("admin"))
    page.goto(f"{cluster.url}/lineage-policy/")
    page.context.clear_cookies()
    page.get_by_role("link", name="CSV").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was downloaded, as you are signed out")
    page.close()


@pytest.mark.once
def test_a_remembered_owner_who_is_gone_hides_no_row(cluster, other_page):
    other_page.goto(f"{cluster.url}/lineage-policy/")
    other_page.evaluate("sessionStorage.setItem(location.pathname, JSON.stringify({owner: 'gone'}))")
    other_page.reload()
    expect(other_page.locator("tbody tr:visible")).to_have_count(4)
    expect(other_page.get_by_text("Show all")).to_be_hidden()


def test_a_session_that_ends_inside_the_frame_gets_a_link_that_leaves_it(cluster, browser):
    page = support.new_page(browser)
    page.goto(f"{cluster.url}/auth/login")
    support.sign_in(page, "admin", cluster.password("admin"))
    tab = support.open_tab(page, cluster, "payroll")
    expect(tab.get_by_text("What this DAG may send")).to_be_visible()
    # Only the frame's request has the cookie of an ended session, or Airflow's own page would leave first.
    refused = get(cluster, "/dags/payroll", Cookie="_token=ended")
    page.route(
        "**/lineage-policy/dags/*",
        lambda route: route.fulfill(body=refused.text, content_type="text/html"),
        times=1,
    )
    tab.get_by_role("link", name="vendor").click()
    expect(tab.get_by_role("heading", name="You are signed out")).to_be_visible()
    with page.expect_request(re.compile("auth/login")) as request:
        tab.get_by_role("link", name="sign in").click()
    assert request.value.frame == page.main_frame
    assert request.value.url.endswith("payroll%2Fplugin%2Flineage-policy")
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
    for path in ("/", "/?format=csv", "/?dag_id=weather"):
        assert get(cluster, path).status_code == 401
        assert "payroll" in get(cluster, path, "admin").text
        seen = get(cluster, path, "viewer").text
        assert "weather" in seen and "payroll" not in seen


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
    invalid = {"scope": {"dag_id": "merger_("}, "match_mode": "regex", "controls": {"emit": False}}
    with more_rules(cluster, invalid):
        admin, viewer = (get(cluster, "/dags/weather", user).text for user in ("admin", "viewer"))
    assert "merger_" in admin
    assert "A broken rule withholds events of this DAG" in viewer
    assert "merger_" not in viewer


def test_the_page_for_all_dags_follows_the_rules_and_shows_a_fault(cluster):
    def sql_of_each():
        rows = csv.DictReader(get(cluster, "/?format=csv", "admin").content.decode("utf-8-sig").splitlines())
        return {row["dag_id"]: row["sql"] for row in rows}

    assert sql_of_each()["weather"] == "sent"
    with more_rules(cluster, {"scope": {"dag_id": "weather"}, "controls": {"include_sql": False}}) as file:
        assert sql_of_each()["weather"] == "withheld"
        file.write_text("[{")
        assert get(cluster, "/?format=csv", "admin").status_code == 503
        text = get(cluster, "/", "admin").text
        assert "The rules are unreadable" in text and "<table" not in text


@pytest.mark.once
@pytest.mark.parametrize(("scope", "whom"), [({}, "."), ({"backend": "vendor"}, " from the backend")])
def test_a_broken_rule_is_on_the_first_screen_and_in_the_csv(cluster, other_page, scope, whom):
    with more_rules(cluster, {"scope": {"tag": "pii", **scope}, "controls": {"mask": ["secret"]}}):
        overview = support.open_overview(other_page, cluster)
        expect(overview.get_by_text(f"A broken rule withholds events of 2 DAGs{whom}")).to_be_in_viewport()
        rows = support.downloaded_rows(other_page, overview)
    assert [dag_id for dag_id, row in rows.items() if row["fault"]] == ["fraud_review", "payroll"]


@pytest.mark.once
def test_the_tab_says_after_which_day_more_may_be_sent_and_which_parts_are_withheld(cluster, other_page):
    controls = {"include_sql": False, "exclude_facets": ["schema"]}
    with more_rules(cluster, {"scope": {}, "controls": controls, "expires": "2099-01-31"}):
        tab = support.open_tab(other_page, cluster, "weather")
        expect(tab.get_by_role("button", name="SQL: never sent")).to_contain_text(
            "More may be sent after 2099-01-31"
        )
    tab.get_by_role("button", name="Lineage: may be sent").click()
    forecast = tab.locator("article", has_text="forecast")
    forecast.get_by_text("Why").click()
    expect(forecast.locator(".why > p:visible")).to_contain_text("`exclude_facets=['schema']` of")


def test_a_reader_is_offered_no_backend_that_only_another_dags_rule_names(cluster):
    with more_rules(
        cluster, {"scope": {"backend": "merger", "dag_id": "payroll"}, "controls": {"emit": False}}
    ):
        assert "merger" in get(cluster, "/", "admin").text
        for path in ("/", "/?backend=x", "/dags/weather", "/dags/weather?backend=x"):
            seen = get(cluster, path, "viewer").text
            assert "vendor" in seen and "merger" not in seen


@pytest.mark.once
def test_all_dags_of_an_exception_can_be_listed(cluster, other_page, tmp_path):
    (tmp_path / "many.py").write_text(
        "from airflow.sdk import DAG\nfor n in range(25): globals()[f'd{n}'] = DAG(f'lab_{n:02}')"
    )
    granted = {"description": "Labs", "scope": {}, "exception": True, "controls": {"include_sql": True}}
    (tmp_path / "rules.json").write_text(json.dumps([granted]))
    done = cluster.home.run("-m", "ol_authoring", "report", tmp_path, "--rules", tmp_path / "rules.json")
    (tmp_path / "report.html").write_text(re.search("<!doctype.*</html>", done.stdout, re.DOTALL)[0])
    other_page.goto((tmp_path / "report.html").as_uri())
    other_page.get_by_text("For 25 DAGs").click()
    expect(other_page.locator("#exceptions").get_by_text(re.compile("lab_00, .* and lab_24"))).to_be_visible()
