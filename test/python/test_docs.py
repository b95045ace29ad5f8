"""The manual's SQL examples run on the demo's shop. PG_MINE_REDRAW=1 renews the pictures."""

import json
import os
import re
from pathlib import Path

import pytest
from conftest import run
from doc_examples import PAGES, examples

FACTS = {
    "a source's function may write to a temporary table": (
        """CREATE TEMP TABLE noted (n int);
        CREATE FUNCTION pg_temp.note() RETURNS int LANGUAGE sql
            AS 'INSERT INTO noted VALUES (1) RETURNING n';
        SELECT * FROM frequent_itemsets('SELECT 1, pg_temp.note()', 1)""",
        "SELECT count(*) = 1 FROM noted",
    ),
    "consequent_in leaves its items on the left side": (
        "CREATE TEMP VIEW pair AS VALUES (ARRAY[7, 12])",
        """SELECT count(*) = 2
        FROM association_rules('pair', 1, consequent_in => ARRAY[7, 12]::text[])""",
    ),
    "a view as the source survives a column's rename": (
        """CREATE TEMP TABLE sold AS SELECT 1 a, 2 b; CREATE TEMP VIEW stable AS TABLE sold;
        CREATE TEMP VIEW mined AS
            SELECT * FROM frequent_itemsets('stable'::regclass, 1, item_col => 'b');
        ALTER TABLE sold RENAME b TO c""",
        "SELECT count(*) = 1 FROM mined",
    ),
}
RUN_ELSEWHERE = ("scheduling", "loading", "dashboards")
PSQL = ("psql", "-X", "-v", "ON_ERROR_STOP=1")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and Path(page).stem not in RUN_ELSEWHERE]
)
def test_examples_run_and_find_something(new_database, page):
    session = new_database("manual")
    run(*PSQL, "-q", "-f", "scripts/demo.d/shop.sql", "manual")
    if page != "README.md":
        session.run("CREATE EXTENSION pg_mine")
    output = run(*PSQL, "manual", input="".join(examples(page)))
    assert " row" in output
    assert "(0 rows)" not in output

    drawing = Path("docs/pictures", Path(page).stem).with_suffix(".sql")
    if drawing.exists():
        picture = run(*PSQL, "-At", "-f", drawing, "manual")
        if os.environ.get("PG_MINE_REDRAW"):
            drawing.with_suffix(".svg").write_text(picture)
        assert picture == drawing.with_suffix(".svg").read_text()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", Path(page).read_text()):
        assert (Path(page).parent / target).exists(), target


@pytest.mark.parametrize("fact", FACTS)
def test_what_the_manual_warns_of(db, fact):
    setup, holds = FACTS[fact]
    with db.connection.transaction(force_rollback=True):
        db.run(setup)
        assert db.value(holds)


def test_every_setting_is_described(db):
    manual = "".join(Path(page).read_text() for page in PAGES)
    names = db.rows("SELECT name FROM pg_settings WHERE name LIKE 'pg_mine.%'")
    assert len(names) > 10
    assert [name for (name,) in names if f"| `{name}` |" not in manual] == []


def test_the_version_is_the_same_everywhere(db):
    version = db.value("SELECT extversion FROM pg_extension WHERE extname = 'pg_mine'")
    meta = json.loads(Path("META.json").read_text())
    assert meta["version"] == meta["provides"]["pg_mine"]["version"] == version
    assert re.findall("^## (.*)", Path("CHANGELOG.md").read_text(), re.M)[0] == version
