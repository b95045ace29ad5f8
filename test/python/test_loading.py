"""The recipes of docs/loading.md, on files as people save them."""

import re
import subprocess

import pytest
from conftest import needs_public_data
from doc_examples import examples

from bench import public_data

SETUP, ORDERS, BASKETS, LOG, MATRIX, SPMF = examples("docs/loading.md")
BOM = "\ufeff"


def baskets(separator, has_header=False):
    return BASKETS.replace("(',', false)", f"(E'{separator}', {has_header})")


@pytest.fixture
def load(db, tmp_path):
    """Runs a recipe on a file. It returns the table's rows, or else the error."""

    def run_recipe(recipe, content):
        db.run("DROP SCHEMA IF EXISTS loaded CASCADE; CREATE SCHEMA loaded")
        (tmp_path / re.search(r"FROM '(\w+\.\w+)'", recipe)[1]).write_bytes(content.encode())
        done = subprocess.run(
            ["psql", "-X", "-v", "ON_ERROR_STOP=1"],
            input=f"SET search_path = loaded, public;\n{SETUP}{recipe}",
            text=True,
            capture_output=True,
            cwd=tmp_path,
        )
        if done.returncode != 0:
            return re.search("ERROR: +(.*)", done.stderr)[1]
        return db.rows(f"TABLE loaded.{re.search(r'CREATE TABLE (.*?) AS', recipe)[1]}")

    return run_recipe


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ("invoice,product\n1,tea\n\n", [("1", "tea")]),
        (f'{BOM}"Invoice",PRODUCT\r\n1,tea\r\n,\r\n\r\n', [("1", "tea")]),
        ("note, Product ,invoice,\na;b,tea , 1,\n", [("1", "tea")]),
        (
            'invoice,product\n1,"tea, ""green"""\n2,7" plate\n3,""',
            [("1", 'tea, "green"'), ("2", '7" plate'), ("3", None)],
        ),
        ("invoice;product\n1;tea\n", 'line 1 has no column "invoice", only {invoice;product}'),
        ("1,tea\n2,jam\n", 'line 1 has no column "invoice", only {1,tea}'),
        ("invoice,product\n\n1,tea, green\n", "line 3 has 3 fields, and the header 2"),
        ('invoice,product\n1,"green\ntea"\n', "line 2 has a quoted field that does not end on it"),
    ],
)
def test_order_lines(load, content, outcome):
    assert load(ORDERS, content) == outcome


@pytest.mark.parametrize(
    ("recipe", "content", "outcome"),
    [
        (
            baskets(";"),
            "green tea;oat milk\nsalt, fine;jam",
            [["green tea", "oat milk"], ["salt, fine", "jam"]],
        ),
        (BASKETS, "tea, rye bread,,\n,,,\nwhole milk\n", [["tea", "rye bread"], ["whole milk"]]),
        (BASKETS, '"a, b", "c"\n"x;y"\n', [["a, b", "c"], ["x;y"]]),
        (baskets(" "), '1  2\t3 \n\n \n"4, 5"\n', [["1", "2", "3"], ["4, 5"]]),
        (baskets(" "), f'{BOM}tea a\\b\r\n\r\n7"\tjam', [["tea", "a\\b"], ['7"', "jam"]]),
        (baskets(r"\t", True), f"{BOM}Item 1\tItem 2\nrye bread\t\n", [["rye bread"]]),
        (baskets("|"), "a|b\n", [["a", "b"]]),
        (baskets(" "), "green tea;oat milk\n", "line 1 has another separator"),
        (BASKETS, "a,b\ngreen tea;oat milk\n", "line 2 has another separator"),
        (BASKETS, "1\n1 2 3\n", "line 2 has spaces, and no line has the separator"),
        (BASKETS, "Item(s),Item 2\ntea,jam\n", "line 1 is a header"),
        (baskets(",", True), "tea,jam\ntea\n", "line 1 is a basket, and no header"),
    ],
    ids=range(12),
)
def test_baskets(load, recipe, content, outcome):
    loaded = load(recipe, content)
    assert (loaded if isinstance(loaded, str) else [items for (items,) in loaded]) == outcome


def test_a_log_keeps_the_order_of_equal_times(db, load):
    rows = load(
        LOG, f"{BOM}At,Case_ID,Activity\n2024-03-04T10:00Z,7,b\n2024-03-04 11:00+01,7,a\n\n"
    )
    assert [(case, activity) for case, _, activity, _ in rows] == [("7", "b"), ("7", "a")]
    call = "spam_mine('loaded.file_events', 1, min_len => 2, order_col => 'number')"
    assert db.rows(f"SELECT pattern FROM {call}") == [("{b} -> {a}",)]


CELLS = [("g1", "c 1", 1.5), ("g1", "c2", None), ("g2", "c 1", -2), ("g2", "c2", None)]


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ("gene\tc 1\tc2\ng1\t1.5\tNA\ng2\t-2\t\n\n", CELLS),
        (f"{BOM}\tc 1\tc2\r\ng1\t1.5\tNA\r\ng2\t-2\t\r\n", CELLS),
        ('"c 1"\t"c2"\n"g1"\t1.5\tNA\n"g2"\t-2\tNA\n', CELLS),
        ("gene,c1\ng1,1\n", "line 1 does not name the columns of the next"),
        ("gene\tc1\ng1\t1\ng2\n", "line 3 has 1 fields, and the first row 2"),
        ("gene\tc1\ng1\t1,5\n", 'invalid input syntax for type double precision: "1,5"'),
    ],
)
def test_a_matrix(load, content, outcome):
    assert load(MATRIX, content) == outcome


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        (
            '@ITEM=1="tea\r\n# note\r\n1 2 -1 3 -1 -2 \r\n\r\n4 -1 -2',
            [(3, 0, 1), (3, 0, 2), (3, 1, 3), (5, 0, 4)],
        ),
        (f"{BOM}1 2\n3\n", [(1, 0, 1), (1, 0, 2), (2, 0, 3)]),
        ("1 -1 -2 2 -1 -2\n", 'line 1 has "-2", which is no item'),
        ("1 2:30:10 20\n", 'line 1 has "2:30:10", which is no item'),
    ],
)
def test_spmf(load, content, outcome):
    assert load(SPMF, content) == outcome


@needs_public_data
@pytest.mark.parametrize(
    ("recipe", "name", "rows"),
    [
        (
            ORDERS.replace("'invoice', 'product'", "'invoiceno', 'description'"),
            "online_retail.csv",
            49_999,
        ),
        (BASKETS, "itemsets/groceries.csv", 9835),
        (LOG, "logs/loan_applications.csv", 49_999),
        (MATRIX, "matrices/yeast_gasch_prelic.txt", 2993 * 173),
    ],
    ids=["orders", "baskets", "log", "matrix"],
)
@pytest.mark.long
def test_public_files(load, recipe, name, rows):
    assert len(load(recipe, "\n".join(public_data.lines(name)[:50_000]))) == rows
