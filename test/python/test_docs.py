"""The manual's SQL examples run on the demo's shop. PG_MINE_REDRAW=1
renews outputs and pictures."""

import json
import os
import re
from pathlib import Path

import pytest
from conftest import needs_public_data, run
from doc_examples import PAGES, examples, with_outputs

from bench import public_data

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


def assert_current(path, text):
    if os.environ.get("PG_MINE_REDRAW"):
        path.write_text(text)
    assert path.read_text() == text


def assert_drawn(name):
    drawing = Path("docs/pictures", name).with_suffix(".sql")
    assert_current(drawing.with_suffix(".svg"), run(*PSQL, "-At", "-f", drawing, "manual"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and Path(page).stem not in RUN_ELSEWHERE]
)
def test_examples_give_the_outputs_that_are_shown(new_database, tmp_path, monkeypatch, page):
    monkeypatch.setenv("PGTZ", "UTC")
    new_database("manual").run("CREATE EXTENSION pg_mine")
    run(*PSQL, "-q", "-f", "scripts/demo.d/shop.sql", "manual")
    script = "\\echo END OF EXAMPLE\n".join(examples(page))
    output = run(*PSQL, "-q", "-P", "footer=off", "manual", input=script, cwd=tmp_path)
    assert not re.search(r"^[-+]+\n\n(?!\n)", output, re.M), "an example has no rows"
    assert_current(Path(page), with_outputs(page, output.split("END OF EXAMPLE\n")))
    if Path("docs/pictures", Path(page).stem).with_suffix(".sql").exists():
        assert_drawn(Path(page).stem)


@needs_public_data
def test_the_picture_of_yeast(new_database):
    session = new_database("manual")
    session.run("CREATE EXTENSION pg_mine")
    public_data.load_yeast(session)
    assert_drawn("trends")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", Path(page).read_text()):
        target = Path(page).parent / file if file else Path(page)
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings]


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
