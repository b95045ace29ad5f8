"""Holds a call with an index to the same call without."""

import psycopg
import pytest

from bench.database import Session

# Small granules and raw columns, and threads even for small tables.
SMALL_PIECES = "SET pg_mine.debug_force = eager_threads; SET pg_mine.threads = 3"

LINES = """
DROP TABLE IF EXISTS lines CASCADE;
CREATE {kind} TABLE lines (basket int, item text, store int, note int) WITH (
    autovacuum_enabled = off, fillfactor = 70);
INSERT INTO lines SELECT hashint4(n) & 255, 'p' || (hashint4(-n) & 15), n % 7, 0
FROM generate_series(1, {rows}) n;
CREATE INDEX lines_mine ON lines USING mine (basket, item) INCLUDE (store);
"""

# Any row too many or too few changes a value, as repeated lines add up.
EVERY_ROW = (
    "high_utility_itemsets('SELECT basket, item, store + 1 AS worth FROM {table}', 'worth', 1,"
    " max_len => 2)"
)


def create_lines(session, rows=2000, kind=""):
    session.run(LINES.format(rows=rows, kind=kind))
    session.run("VACUUM ANALYZE lines")


@pytest.fixture
def session_with_lines(server_never_restarts):
    with Session() as session:
        create_lines(session)
        yield session
        session.run("RESET ROLE; DROP TABLE lines CASCADE")


def outcome(session, call):
    """The rows, the number of rows read and the notices; or else the error."""
    session.notices.clear()
    try:
        rows = session.rows(f"SELECT r::text FROM {call} r ORDER BY 1")
    except psycopg.DatabaseError as error:
        return error.sqlstate
    skipped = [notice for notice in session.notices if notice.startswith("skipped")]
    return rows, session.last_run()["rows_read"], skipped


def without_index(session, call):
    session.run("SET pg_mine.use_index = off")
    try:
        return outcome(session, call)
    finally:
        session.run("RESET pg_mine.use_index")


def index_note(session, call):
    plan = session.value(f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM {call}")
    return plan[0]["Plan"].get("Index")


def check(session, call=None, table="lines"):
    """Returns what EXPLAIN says of the index, which must have been used."""
    call = call or EVERY_ROW.format(table=table)
    expected = without_index(session, call)
    assert not isinstance(expected, str), call
    assert outcome(session, call) == expected, call
    note = index_note(session, call)
    assert "of the pages read from the table" in note, call
    return note


def is_clean(note):
    return note.endswith("with 0% of the pages read from the table")


def random_change(session, numbers):
    """One small transaction on lines, which is rolled back now and then."""
    page = numbers.randrange(session.value("SELECT pg_relation_size('lines') / 8192") + 1)
    rows = f"ctid BETWEEN '({page},0)' AND '({page},{numbers.choice([3, 30, 300])})'"
    statement = numbers.choice(
        [
            f"INSERT INTO lines SELECT basket + 1, item, store, 0 FROM lines WHERE {rows}",
            f"INSERT INTO lines VALUES ({page}, 'p{page % 16}', 1, 0)",
            f"DELETE FROM lines WHERE {rows}",
            f"UPDATE lines SET store = (store + 1) % 7 WHERE {rows}",
            f"UPDATE lines SET note = note + 1 WHERE {rows}",
        ]
    )
    with session.connection.transaction(force_rollback=numbers.random() < 0.2):
        session.run(statement)
