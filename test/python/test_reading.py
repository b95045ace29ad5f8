"""Parallel reading against serial reading, over the types and shapes that sources may have."""

import random

import psycopg
import pytest
from workloads import VALUE_TYPES, read_in_workers

from bench.database import Session

# Sources over `lines`, whose columns id, at and item have the type under test.
CALLS = {
    "basket, item": "frequent_itemsets('SELECT id, item FROM lines', min_count => 2)",
    "basket, item[]": "frequent_itemsets('SELECT id, items FROM lines', top_k => 300)",
    "item[]": "frequent_itemsets('SELECT items FROM lines', min_count => 2)",
    "rules": "association_rules('lines', 0.02, 0.3, basket_col => 'id', item_col => 'item')",
    "given sets": "itemset_support('SELECT id, item FROM lines', 'SELECT items FROM lines')",
    "sequence, time, item": "spam_mine('SELECT id, at, item FROM lines', 0.02, time_col => 'at')",
    "sequence, time, item[]": "spam_mine('SELECT id, at, items FROM lines', 0.1, time_col => 'at')",
    "sequence, item[]": "spam_mine('SELECT n, items FROM lines', min_count => 2)",
    "sequence as item[]": "spam_mine('SELECT items FROM lines', min_count => 2, max_skip => 0)",
    "matches": "sequence_matches('SELECT id, at, n % 3 FROM lines', '{1,2}', '{1,2}',"
    " time_col => 'at')",
    "pairs": "bibit('SELECT id, item FROM lines', 2, 3)",
    "cells": "bibit('SELECT id, item, is_one FROM lines', 2, 2, layout => 'cells')",
}

MATRICES = {
    "bool[]": "ARRAY[a > 0, b > 0, c > 0, d > 0]",
    "int2[]": "ARRAY[a, b, c, d]::int2[]",
    "numeric[]": "ARRAY[a, b, c, d]::numeric[]",
    "real[]": "ARRAY[a, b, c, d]::real[]",
    "bits": "(n % 16)::bit(4)",
    "wide": "a, b > 0, c::numeric, d::float8",
}


def outcome(session, call):
    session.notices.clear()
    rows = sorted(session.rows(f"SELECT r::text FROM {call} r"))
    record = session.last_run()
    skipped = [notice for notice in session.notices if "skipped" in notice]
    return rows, record["rows_read"], record["total"], skipped


def check_parallel_equals_serial(session, call):
    session.run("SET max_parallel_workers_per_gather = 0")
    serial = outcome(session, call)
    assert serial[0] != []
    read_in_workers(session)
    for workers, leader in (2, "off"), (3, "on"):
        session.run(f"SET max_parallel_workers_per_gather = {workers}")
        session.run(f"SET parallel_leader_participation = {leader}")
        assert outcome(session, call) == serial
        assert any("pg_mine packing" in notice for notice in session.notices)


@pytest.fixture(scope="module", params=VALUE_TYPES)
def lines(request, lasting_session):
    """Some ids come in runs and some at random. Each column has NULLs and several spellings."""
    generator = random.Random(request.param)

    def number(count):
        return None if generator.random() < 0.03 else generator.randrange(count)

    rows = [
        (n, n // 5 % 150 if n % 200 < 100 else number(150), number(6), number(9), number(9))
        for n in range(900)
    ]
    lasting_session.create("numbers", "n int, id int, at int, item int, other int", rows)

    def typed(column):
        spelling = f"abs(hashint4(numbers.n + {len(column)})) % 2 AS spelling"
        return f"(SELECT {VALUE_TYPES[request.param]} FROM (SELECT {column} AS n, {spelling}) n)"

    id, at, item, other = map(typed, ("id", "at", "item", "other"))
    time = "at" if request.param in ("text", "bpchar") else at  # text is refused as a time
    lasting_session.run(
        f"""DROP TABLE IF EXISTS lines; CREATE TABLE lines WITH (fillfactor = 40) AS
        SELECT n, {id} id, {time} AS at, {item} item, (id + item) % 3 > 0 is_one,
               CASE WHEN n % 50 > 0 THEN (ARRAY[{item}, {other}, {at}])[:n % 4] END items
        FROM numbers; ANALYZE lines"""
    )


@pytest.mark.parametrize("shape", CALLS)
def test_every_type_in_every_shape(db, lines, shape):
    check_parallel_equals_serial(db, CALLS[shape])


@pytest.mark.parametrize("cells", MATRICES)
def test_rows_of_cells(db, cells):
    generator = random.Random(cells)
    rows = [(n, *generator.choices([0, 1, 1, None], k=4)) for n in range(3000)]
    db.create("cells", "n int, a int, b int, c int, d int", rows)
    check_parallel_equals_serial(db, f"bibit($$SELECT 'row ' || n, {MATRICES[cells]} FROM cells$$)")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("SELECT n, array_fill(1, ARRAY[2 + n / 2999]) FROM cells", "ragged"),
        ("SELECT n % 2999, ARRAY[1, 1] FROM cells", "id 0 occurs in several rows"),
        ("SELECT n, ARRAY[1, 1 + n / 2999] FROM cells", "not 0 or 1"),
        ("SELECT n, ARRAY[[1, n % 2]] FROM cells", "2 dimensions"),
    ],
)
def test_workers_refuse_what_the_backend_does(db, source, message):
    db.create("cells", "n int", ([n] for n in range(3000)))
    read_in_workers(db)
    with pytest.raises(psycopg.Error, match=message) as caught:
        db.run(f"SELECT * FROM bibit('{source}')")
    assert caught.value.diag.message_hint


@pytest.fixture(scope="module")
def orders(lasting_session):
    """Enough for partitioned keys, ids of four bytes, and a basket that is larger than a chunk."""
    lasting_session.run(
        """DROP TABLE IF EXISTS orders, orders_by_day CASCADE;
        CREATE TABLE orders AS
        SELECT md5(CASE WHEN n < 9000 THEN 0 WHEN n < 150000 THEN n / 7
                        ELSE hashint4(n) % 30000 END::text)::uuid basket,
               'product ' || CASE WHEN n % 3 = 0 THEN n ELSE hashint4(-n) % 20 END item,
               n % 40 AS day
        FROM generate_series(1, 300000) n;
        CREATE TABLE orders_by_day (LIKE orders) PARTITION BY LIST (day)"""
    )
    for day in range(40):
        lasting_session.run(
            f"""CREATE TABLE orders_{day} (day int, item text, basket uuid);
            ALTER TABLE orders_by_day ATTACH PARTITION orders_{day} FOR VALUES IN ({day})"""
        )
    lasting_session.run("INSERT INTO orders_by_day TABLE orders; ANALYZE orders, orders_by_day")


def item_counts(source):
    return (
        f"(SELECT items[1], count FROM frequent_itemsets($${source}$$, min_count => 1,"
        " max_len => 1, basket_col => 'basket', item_col => 'item'))"
    )


@pytest.mark.parametrize("limit", ["4GB", "32MB"])
@pytest.mark.parametrize(
    "source",
    [
        "TABLE orders",
        "TABLE orders_by_day",
        "SELECT * FROM orders_by_day WHERE day < 30",
        "SELECT * FROM orders_1 UNION ALL SELECT day, item, basket FROM orders",
        "SELECT o.* FROM orders o JOIN generate_series(1, 35) day USING (day)",
        "SELECT * FROM orders WHERE day <= (SELECT max(day) - 5 FROM orders)",
    ],
)
@pytest.mark.long
def test_large_sources_match_group_by(db, orders, source, limit):
    """Under the tight limit, workers start their dictionaries afresh several times."""
    db.set(memory_limit=limit)
    check_parallel_equals_serial(db, item_counts(source))
    assert sorted(db.rows(item_counts(source))) == sorted(
        db.rows(f"SELECT item, count(DISTINCT basket) FROM ({source}) s GROUP BY item")
    )


def test_the_memory_limit_covers_the_workers(db, orders):
    read_in_workers(db)
    db.set(memory_limit="12MB")
    with pytest.raises(psycopg.errors.OutOfMemory, match="memory_limit"):
        db.run(item_counts("SELECT basket, repeat(item, 20) item FROM orders"))
    assert db.rows(item_counts("SELECT basket, day item FROM orders")) != []


def test_workers_keep_rights_and_row_security(db, orders):
    db.run(
        """DROP TABLE IF EXISTS guarded; CREATE TABLE guarded AS SELECT * FROM orders WHERE day < 4;
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY even ON guarded USING (day % 2 = 0);
        GRANT SELECT (basket, item) ON guarded TO pg_monitor"""
    )
    allowed = db.rows(
        "SELECT item, count(DISTINCT basket) FROM guarded WHERE day % 2 = 0 GROUP BY 1"
    )
    with Session() as session:
        read_in_workers(session)
        session.run("SET ROLE pg_monitor")
        assert sorted(session.rows(item_counts("guarded"))) == sorted(allowed)
        assert any("pg_mine packing" in notice for notice in session.notices)
        for source in "orders", "TABLE guarded":
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                session.run(item_counts(source))


def test_workers_see_the_callers_snapshot(db):
    db.create("moving", "basket int, item text", ((n, "old") for n in range(5000)))
    with Session() as session:
        read_in_workers(session)
        session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO moving VALUES (0, 'own')")
        db.run("UPDATE moving SET item = 'new'")
        assert sorted(session.rows(item_counts("moving"))) == [("old", 5000), ("own", 1)]
        assert any("pg_mine packing" in notice for notice in session.notices)


def test_the_backend_reads_alone_when_no_worker_is_free(db, orders):
    db.run("SET max_parallel_workers = 0")
    check_parallel_equals_serial(db, item_counts("TABLE orders"))


def test_a_plan_that_one_worker_runs_alone_is_read_once(db):
    half = "SELECT ARRAY[n % 2] FROM generate_series(1, 1100000) n"
    is_renamed = db.connection.info.server_version >= 160000
    db.run(f"CREATE OR REPLACE VIEW two_halves AS {half} UNION ALL {half}")
    db.run(f"SET {'debug_parallel_query' if is_renamed else 'force_parallel_mode'} = on")
    db.run("SET enable_parallel_append = off")
    assert db.rows("SELECT count FROM frequent_itemsets('two_halves', 0.1)") == [(1100000,)] * 2


NUMBERED = [
    "SELECT basket_id FROM rule_matches('{}', 'the_rule')",
    "SELECT basket_id FROM recommend_all('the_rule', '{}')",
    "SELECT sequence_id FROM sequence_matches('{}', '{{500}}')",
]


@pytest.fixture(scope="module")
def unnumbered(lasting_session):
    """Scans share their position only in a table of over a quarter of shared_buffers."""
    pages = lasting_session.value(
        "SELECT setting::int / 4 + 200 FROM pg_settings WHERE name = 'shared_buffers'"
    )
    lasting_session.run(
        f"""DROP TABLE IF EXISTS unnumbered CASCADE;
        CREATE TABLE unnumbered (items int[], padding char(900)) WITH (fillfactor = 10);
        INSERT INTO unnumbered SELECT ARRAY[n], '' FROM generate_series(1, {pages}) n;
        ANALYZE unnumbered; CREATE VIEW just_items AS SELECT items FROM unnumbered;
        CREATE OR REPLACE VIEW the_rule AS
            SELECT ARRAY[500] antecedent, ARRAY[0] consequent, 1 confidence, 1 lift"""
    )


@pytest.mark.parametrize("query", NUMBERED)
def test_row_numbers_whatever_else_scans(db, unnumbered, query):
    with Session() as other, other.connection.transaction():
        other.run("DECLARE halfway CURSOR FOR TABLE just_items; MOVE 2000 IN halfway")
        assert db.value("TABLE just_items LIMIT 1") != [1]
        assert db.value(query.format("just_items")) == "500"


@pytest.mark.parametrize("query", NUMBERED)
def test_row_numbers_of_a_parallel_plan(db, unnumbered, query):
    read_in_workers(db)
    db.run("SET parallel_tuple_cost = 0; SET seq_page_cost = 0")
    assert "Gather" in str(db.rows("EXPLAIN TABLE just_items"))
    assert {db.value(query.format("just_items")) for _ in range(5)} == {"500"}
