"""The manual's dashboard in Superset, filtered by clicks in a real browser."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from bench.database import wait_until

HOSTILE = """1 O'Neil's "$$); DROP TABLE invoice_lines; --"""
RULE_COLUMNS = ["if_bought", "then_bought", "invoices", "confidence", "lift"]
PASSWORD = secrets.token_hex()


@pytest.fixture(scope="module")
def address(tmp_path_factory, db):
    folder = tmp_path_factory.mktemp("superset")
    (folder / "config.py").write_text(
        f'SECRET_KEY = "{secrets.token_hex()}"\nWTF_CSRF_ENABLED = TALISMAN_ENABLED = False\n'
        'FEATURE_FLAGS = {"ENABLE_TEMPLATE_PROCESSING": True}\n'
    )
    program = Path(sys.executable).with_name("superset")
    settings = os.environ | {
        "SUPERSET_HOME": str(folder),
        "SUPERSET_CONFIG_PATH": str(folder / "config.py"),
    }
    user = "--username admin --firstname A --lastname B --email a@example.com"
    for command in "db upgrade", f"fab create-admin {user} --password {PASSWORD}", "init":
        subprocess.run([program, *command.split()], env=settings, check=True)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [program, "run", "--host=127.0.0.1", f"--port={port}", "--with-threads"]
    with subprocess.Popen(command, env=settings) as server:
        try:
            wait_until(is_listening)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def page(address):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=address, viewport={"width": 1400, "height": 980})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.goto("/login/")
        page.fill("#username", "admin")
        page.fill("#password", PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("**/welcome/")
        yield page


def save(page, path, method="POST", **fields):
    answer = page.request.fetch(f"/api/v1/{path}", method=method, data=fields)
    assert answer.ok, answer.text()
    return answer.json()["id"]


def layout_of(charts):
    """One chart in each row."""
    rows = [f"ROW-{chart}" for chart in charts]
    parts = {"ROOT_ID": ("ROOT", ["GRID_ID"], {}), "GRID_ID": ("GRID", rows, {})}
    for chart, height in zip(charts, (50, 48), strict=True):
        parts[f"ROW-{chart}"] = (
            "ROW",
            [f"CHART-{chart}"],
            {"background": "BACKGROUND_TRANSPARENT"},
        )
        parts[f"CHART-{chart}"] = ("CHART", [], {"chartId": chart, "width": 12, "height": height})
    return {"DASHBOARD_VERSION_KEY": "v2"} | {
        name: {"id": name, "type": kind, "children": children, "meta": meta}
        for name, (kind, children, meta) in parts.items()
    }


def native_filter(name, kind, target):
    return {
        "id": f"NATIVE_FILTER-{name}",
        "name": name,
        "type": "NATIVE_FILTER",
        "filterType": kind,
        "targets": [target],
        "controlValues": {"multiSelect": True, "sortAscending": True},
        "defaultDataMask": {"filterState": {}},
        "cascadeParentIds": [],
        "scope": {"rootPath": ["ROOT_ID"], "excluded": []},
    }


@pytest.fixture(scope="module")
def dashboard(db, page, recipes):
    """It follows the manual's steps, through Superset's API."""
    db.run(recipes[0])
    uri = f"postgresql://postgres@/retail?host={os.environ['PGHOST']}"
    place = {"database": save(page, "database/", database_name="retail", sqlalchemy_uri=uri)}
    lines, pairs, rules = (
        save(page, "dataset/", **place, schema="public", table_name=name, sql=query)
        for name, query in (
            ("invoice_lines", None),
            ("pairs_by_country", None),
            ("rules", recipes[1]),
        )
    )
    board = save(page, "dashboard/", dashboard_title="What sells together")
    charts = [
        save(
            page,
            "chart/",
            slice_name=title,
            viz_type="table",
            datasource_id=dataset,
            datasource_type="table",
            dashboards=[board],
            params=json.dumps(
                {
                    "viz_type": "table",
                    "datasource": f"{dataset}__table",
                    "query_mode": "raw",
                    "all_columns": columns,
                    "order_by_cols": [json.dumps([columns[-1], False])],
                    "row_limit": 1000,
                    "server_pagination": False,
                }
            ),
        )
        for title, dataset, columns in (
            ("Rules by lift", rules, RULE_COLUMNS),
            ("Pairs of all time", pairs, ["country", "pair", "invoices"]),
        )
    ]
    filters = [native_filter("Period", "filter_time", {})] + [
        native_filter(name.title(), "filter_select", {"datasetId": lines, "column": {"name": name}})
        for name in ("country", "product")
    ]
    save(
        page,
        f"dashboard/{board}",
        "PUT",
        published=True,
        position_json=json.dumps(layout_of(charts)),
        json_metadata=json.dumps({"native_filter_configuration": filters}),
    )
    return f"/superset/dashboard/{board}/"


def open_list(page, name):
    """The field itself is covered. A click on its frame waits until that has stopped moving."""
    page.locator(".ant-select", has=page.get_by_role("combobox", name=name)).click()


def choose(page, name, value):
    """The value must be among the first 1,000, which a filter loads at once."""
    open_list(page, name)
    page.keyboard.type(value.partition(";")[0])  # which would empty the box
    page.locator(".ant-select-item-option:visible", has_text=value).first.click()
    page.keyboard.press("Escape")
    expect(page.locator(".ant-select-item-option:visible")).to_have_count(0)


def choose_period(page, start):
    page.get_by_text("No filter").click()
    open_list(page, "Range type")
    page.locator(".ant-select-item-option", has_text="Advanced").click()
    page.locator(".ant-popover input[type=text]").first.fill(start)
    page.get_by_role("button", name="APPLY", exact=True).click()


def assert_shown(page, db, condition, products=None):
    """The first table has the rules that a source in text gives."""
    rules = db.rows(
        """SELECT array_to_string(antecedent, ' + '), array_to_string(consequent, ' + ')
        FROM association_rules(%s, 0.01, 0.1, min_count => 5, top_k => 10, rank_by => 'lift',
                               max_len => 3, max_overlap => 0.5, antecedent_in => %s)""",
        f"SELECT invoice, product FROM invoice_lines WHERE {condition}",
        products,
    )
    cells = page.locator(".dashboard-chart").first.locator("tbody tr td:nth-child(-n+2)")
    wanted = sorted(" ".join(cell.split()) for rule in rules for cell in rule)
    assert wanted != []
    wait_until(lambda: sorted(" ".join(cell.split()) for cell in cells.all_inner_texts()) == wanted)


def test_each_filter_mines_again(db, page, dashboard):
    product = "ALARM CLOCK BAKELIKE RED"
    page.goto(dashboard)
    assert_shown(page, db, "true")
    choose(page, "Country", "Germany")
    choose_period(page, "2011-06-01")
    page.get_by_role("button", name="Apply filters").click()
    condition = "country = 'Germany' AND day >= '2011-06-01'"
    assert_shown(page, db, condition)
    choose(page, "Product", product)
    page.get_by_role("button", name="Apply filters").click()
    assert_shown(page, db, condition, [product])
    countries = page.locator(".dashboard-chart").last.locator("tbody tr td:first-child")
    expect(countries).to_have_text(["Germany"] * 10)
    if os.environ.get("PG_MINE_REDRAW"):
        page.screenshot(path="docs/pictures/superset.png")


def test_a_value_full_of_quotes_stays_a_value(db, page, dashboard):
    db.run("UPDATE invoice_lines SET country = %s WHERE country = 'France'", HOSTILE)
    db.run("UPDATE invoice_lines SET product = %s WHERE product = 'POSTAGE'", HOSTILE)
    page.goto(dashboard)
    assert_shown(page, db, "true")
    choose(page, "Country", HOSTILE)
    choose(page, "Product", HOSTILE)
    page.get_by_role("button", name="Apply filters").click()
    assert_shown(page, db, f"country = {db.value('SELECT quote_literal(%s)', HOSTILE)}", [HOSTILE])
    countries = page.locator(".dashboard-chart").last.locator("tbody tr td:first-child")
    expect(countries).to_have_text([HOSTILE] * 10)
