"""What a call says of itself: notices of mistakes, hints, EXPLAIN and estimates."""

import psycopg
import pytest
from workloads import SHORT, digest

from bench.database import Session

TABLES = """
CREATE TEMP TABLE shop (receipt int, product text, store text);
INSERT INTO shop VALUES (1, 'POST', 'a'), (1, 'tea', 'a'), (2, 'tea', 'a'), (2, 'jam', 'a'),
    (3, 'tea', 'b'), (3, 'jam', 'b'), (4, 'bun ', 'b');
CREATE TEMP VIEW lines AS SELECT receipt, product FROM shop;
CREATE TEMP TABLE visits AS SELECT n / 3 AS who, n % 3 AS page,
    timestamptz '2024-01-01' + n * interval '1 hour' AS at FROM generate_series(0, 29) n;
"""
WIDE = "count_itemsets($$SELECT {}(t) FROM (VALUES {}) t(id, bun, tea, jam)$$, 0.5)"
FLAGS = "(1, 0, 1, 0), (2, 0, 0, 1), (3, 0, 1, 1)"

MISTAKES = {
    "association_rules($$VALUES (1, 'tea,jam'), (2, 'tea')$$, 0.9)": "one item|string_to_array",
    "related_items($$VALUES (1, 'tea jam')$$)": "one item|(items, ' ')",
    """association_rules($$VALUES (1, '["a", "b"]'::jsonb)$$, 0.1)""": "one item|jsonb_array_el",
    "frequent_itemsets('lines', 1)": "count of 4 out of 4|item is 3|0.01 for 1%",
    "association_rules('lines', 0.7, 0.01)": "count of 3 out of 4|item is 3|before minconf",
    "frequent_itemsets_by('shop', 'store', min_count => 9)": "count of 9 out of 4",
    """association_rules($$VALUES ('{tea,jam,""}'::text[])$$, 1)""": "empty string|excluding",
    "frequent_itemsets('lines', 0.2, excluding => '{tea,post}')": '"post", which|item is "POST"',
    "frequent_itemsets('lines', 0.2, containing => '{bun}')": 'containing names|item is "bun "',
    "association_rules('lines', 0.2, consequent_in => '{jan}')": 'item is "jam"',
    "related_items('lines', for_items => '{tee}')": 'item is "tea"',
    "spam_mine($$VALUES ('{A_SENT,A_ACCEPTED}'::text[])$$, 1, ends_with => 'A_ACEPTED')": (
        'ends_with names|item is "A_ACCEPTED"'
    ),
    "funnel('SELECT who, at, page + 10 FROM visits', '{10,112}')": '"112"|item is "1',
    WIDE.format("to_items", FLAGS): '"bun=0"|one_hot_items',
    "contrast_itemsets('shop', 'store', 'A')": 'no row has the label "A"',
    "association_rules('lines', 0.2, rank_by => 'lift')": "rank_by is ignored|top_k",
    "sequential_rules('SELECT who, at, page FROM visits', 1, rank_by => 'lift')": "is ignored",
}

CLEAN = [
    "association_rules('lines', 0.2, top_k => 3, rank_by => 'lift', excluding => '{POST,NULL}')",
    "association_rules('lines', 0.25, 1, min_lift => 9)",
    "frequent_itemsets('TABLE lines LIMIT 0', 0.5, excluding => '{post}')",
    "frequent_itemsets($$VALUES (1, 'tea, green'), (1, 'jam'), (2, NULL)$$, 0.5)",
    "frequent_itemsets($$VALUES (1, 'tea'), (2, 'jam')$$, 0.5)",
    "contrast_itemsets('shop', 'store', 'a', alpha => 1)",
    """frequent_itemsets($$VALUES ('{tea,""}'::text[])$$, 1, excluding => '{""}')""",
    "spam_mine('visits', 0.1, item_col => 'at')",
    WIDE.format("one_hot_items", FLAGS),
    WIDE.format("to_items", "(1, 0, 2, 5), (2, 0, 1, 2), (3, 2, 0, 7)"),
]


@pytest.fixture(scope="module")
def listener():
    with Session() as session:
        session.run(TABLES)
        session.hints = []
        session.connection.add_notice_handler(lambda n: session.hints.append(n.message_hint))
        yield session


def notices(session, statement):
    session.notices.clear()
    session.hints.clear()
    session.run(statement)
    return [f"{notice} {hint}" for notice, hint in zip(session.notices, session.hints, strict=True)]


@pytest.mark.parametrize("call", MISTAKES)
def test_a_mistake_gets_one_notice(listener, call):
    (notice,) = notices(listener, f"SELECT * FROM {call}")
    assert [words for words in MISTAKES[call].split("|") if words not in notice] == []
    assert notices(listener, f"SELECT * FROM {call} UNION ALL SELECT * FROM {call}") == [notice]


@pytest.mark.parametrize("call", CLEAN)
def test_a_clean_call_gets_none(listener, call):
    assert notices(listener, f"SELECT * FROM {call}") == []


def test_the_workloads_get_none(listener, expected):
    listener.set(device="cpu")
    assert notices(listener, ";".join(map(digest, SHORT))) == []


def test_each_statement_gets_its_own(listener):
    many = "SELECT * FROM generate_series(5, 50) n, frequent_itemsets('lines', min_count => n)"
    assert len(notices(listener, f"{many}; {many}")) == 2


def test_a_contrast_counts_what_it_leaves_out(listener):
    source = "SELECT receipt, product, CASE store WHEN 'a' THEN receipt = 1 END won FROM shop"
    unknown, dropped = notices(
        listener, f"SELECT * FROM contrast_itemsets($${source}$$, 'won', 't')"
    )
    assert "left out 2 baskets" in unknown
    assert "dropped 1 of the top 1" in dropped
    assert "alpha => 1" in dropped


def hint_of(session, statement):
    with pytest.raises(psycopg.Error) as error:
        session.run(statement)
    return error.value.diag.message_hint or ""


def test_hints(listener, expected):
    call = "SELECT * FROM public.frequent_itemsets('{}', 0.2)"
    assert "json_array_elements_text" in hint_of(listener, call.format("SELECT 1, json $$[1]$$"))
    for source in "mine", "TABLE mine":
        assert "regclass" not in hint_of(listener, call.format(source))
        for statement in (
            f"WITH mine AS (TABLE lines) {call.format(source)}",
            f"WITH mine AS (TABLE lines) SELECT EXISTS ({call.format(source)})",
        ):
            assert "WITH clauses" in hint_of(listener, statement)

    # Older servers keep the search_path for a materialized view.
    is_old = listener.connection.info.server_version < 170000
    setup = "SET LOCAL search_path = pg_catalog, pg_temp;" if is_old else ""
    for source in "few_lines", "TABLE few_lines":
        view = f"{setup} CREATE MATERIALIZED VIEW public.hinted AS {call.format(source)}"
        assert "::regclass" in hint_of(listener, view)


def scan_of(session, call, options="ANALYZE"):
    plan = session.value(f"EXPLAIN ({options}, FORMAT json) SELECT * FROM {call}")[0]["Plan"]
    return plan["Plans"][-1] if "Plans" in plan else plan


def test_explain_analyze(listener):
    scan = scan_of(listener, "frequent_itemsets('lines', 0.5)")
    run = listener.last_run()
    assert scan["Source"].endswith(".lines")
    assert scan["Columns"] == "basket = receipt, item = product"
    assert (scan["Rows Read"], scan["Total"], scan["Count Needed"]) == (7, 4, 2)
    assert (scan["Device"], scan["Algorithm"]) == (run["device"], run["algorithm"])
    assert 0 <= 1024 * scan["Peak Memory"] - run["peak_bytes"] < 1024
    for phase, column in ("Reading", "read_ms"), ("Mining", "mine_ms"), ("Writing", "emit_ms"):
        assert scan[f"{phase} Time"] == pytest.approx(run[column], abs=0.001)
    assert "Mining Time" not in scan_of(listener, "related_items('lines')", "ANALYZE, TIMING off")
    assert "Source" not in scan_of(listener, "related_items('lines')", "COSTS")


@pytest.mark.parametrize(
    ("call", "roles"),
    [
        (
            "frequent_itemsets_by('shop', 'store', 1)",
            "basket = receipt, item = product, group = store",
        ),
        ("funnel('visits', '{1}', time_col => 'at')", "sequence = who, item = page, time = at"),
        ("bibit('lines')", "row = receipt, column = product"),
        ("itemset_support('lines', 'SELECT ARRAY[1] i')", "basket = receipt, item = product"),
        (
            "generate_series(1, 2) n, count_itemsets('SELECT ARRAY[1] i', min_count => n)",
            "item = i",
        ),
    ],
)
def test_explained_roles(listener, call, roles):
    assert scan_of(listener, call)["Columns"] == roles


@pytest.mark.parametrize(
    ("call", "rows"),
    [
        ("frequent_itemsets('lines', 0.5)", 1000),
        ("frequent_itemsets('lines', top_k => 7)", 7),
        ("frequent_itemsets('lines', top_k => 7) WITH ORDINALITY", 7),
        ("sequential_rules('visits', top_k => 3 * 4000)", 12000),
        ("bibit('lines', top_k => 3)", 3),
        ("association_rules_by('shop', 'store', top_k => 2)", 400),
        ("related_items('lines', 4, for_items => '{tea,jam}')", 8),
        ("related_items('lines', 4)", 800),
        ("recommend('rules', '{tea}', 3)", 3),
        ("recommend_all('rules', 'lines', 3)", 600),
        ("frequent_itemsets('lines', top_k => (random() * 9)::int)", 1000),
    ],
)
def test_row_estimates(listener, call, rows):
    assert scan_of(listener, call, "COSTS")["Plan Rows"] == rows


def test_a_syntax_error_points_into_the_source(db):
    source = "SELECT 1, 2 FROM WHERE"
    with pytest.raises(psycopg.errors.SyntaxError) as caught:
        db.rows(f"SELECT * FROM frequent_itemsets('{source}', 0.5)")
    error = caught.value.diag
    assert error.statement_position is None
    assert error.internal_query == source
    assert int(error.internal_position) == source.index("WHERE") + 1
