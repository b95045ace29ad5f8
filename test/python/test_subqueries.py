"""Subqueries as sources, where that takes workers, drivers' parameters or several sessions."""

import pytest
from workloads import read_in_workers

from bench.database import Session

PLAIN = "SELECT * FROM frequent_itemsets('SELECT * FROM wide_lines WHERE item < 9', top_k => 20)"
CALL = "SELECT f.* FROM {} frequent_itemsets(ARRAY({}), top_k => 20) f"
EARLY = "SELECT (basket, item) FROM wide_lines WHERE item <"


@pytest.mark.parametrize(
    ("query", "values"),
    [
        (CALL.format("", f"{EARLY} %s"), [9]),
        (CALL.format("(SELECT 9 n OFFSET 0) o,", f"{EARLY} n"), []),
        (CALL.format("", "SELECT s FROM (SELECT * FROM wide_lines WHERE item < %s) s"), [9]),
        (
            "WITH c AS (SELECT * FROM wide_lines WHERE item < %s) "
            + CALL.format("(SELECT FROM c LIMIT 1) once,", "SELECT c FROM c"),
            [9],
        ),
    ],
)
def test_workers_read_it_in_a_new_session(expected, query, values):
    with Session() as session:
        rows = session.rows(query, *values)
        assert rows == session.rows(PLAIN)
        read_in_workers(session)
        assert session.rows(query, *values) == rows
        assert any("pg_mine packing" in notice for notice in session.notices)


def test_a_cached_plan_follows_its_table(db):
    """The function is inlined, so only the plan knows of that table."""
    db.run("""DROP TABLE IF EXISTS altered CASCADE; CREATE TABLE altered AS SELECT 1 a, 2.5 b;
        CREATE OR REPLACE FUNCTION mined() RETURNS SETOF text[] STABLE LANGUAGE sql
            AS 'SELECT items FROM frequent_itemsets(ARRAY(SELECT (a, b) FROM altered), 1)'""")
    with Session() as session:
        session.run("PREPARE cached AS SELECT * FROM mined()")
        assert session.value("EXECUTE cached") == ["2.5"]
        db.run("ALTER TABLE altered ALTER b TYPE text USING 'tea'")
        assert session.value("EXECUTE cached") == ["tea"]


def test_a_cursor_keeps_its_snapshot(db):
    db.run("DROP TABLE IF EXISTS changing; CREATE TABLE changing AS SELECT 1 a, 'old' b")
    with db.connection.transaction(), Session() as writer:
        db.run("""DECLARE late CURSOR FOR
            SELECT items FROM frequent_itemsets(ARRAY(SELECT c FROM changing c), 1)""")
        writer.run("UPDATE changing SET b = 'new'")
        assert db.value("FETCH late") == ["old"]


def test_rows_of_more_than_a_gigabyte(db):
    source = "SELECT (n, repeat('x', 50000) || n % 2) FROM generate_series(1, 24000) n"
    assert (
        db.rows(f"SELECT count, total FROM frequent_itemsets(ARRAY({source}), 0.1)")
        == [(12000, 24000)] * 2
    )
