"""The index stays exact through whatever happens to its table, and keeps what is hidden hidden."""

import random

import psycopg
import pytest
from indexed import (
    EVERY_ROW,
    SMALL_PIECES,
    check,
    create_lines,
    index_note,
    is_clean,
    outcome,
    session_with_lines,
    without_index,
)

from bench.database import Session

CALL = EVERY_ROW.format(table="lines")
MORE = "INSERT INTO lines SELECT basket + 1, item, store, 0 FROM lines WHERE store = 1"

db = session_with_lines


def index_pages(session):
    return session.value("SELECT pg_relation_size('lines_mine') / 8192")


CHANGES = {
    "insert": [MORE],
    "copy": ["COPY lines FROM PROGRAM $$yes '5,p1,2,0' | head -500$$ CSV"],
    "delete": ["DELETE FROM lines WHERE store = 3"],
    "delete the end": ["DELETE FROM lines WHERE ctid > '(5,0)'", "VACUUM lines", MORE],
    "update": ["UPDATE lines SET store = 9 WHERE basket < 9"],
    "reuse": ["DELETE FROM lines WHERE store = 3", "VACUUM (INDEX_CLEANUP ON) lines", MORE],
    "swap a row": [
        "DELETE FROM lines WHERE ctid = '(0,1)'",
        "VACUUM (INDEX_CLEANUP ON) lines",
        "UPDATE lines SET item = 'p1' WHERE ctid = '(0,2)'",
    ],
    "no index cleanup": ["DELETE FROM lines WHERE store = 3", "VACUUM (INDEX_CLEANUP OFF) lines"],
    "rollback": ["BEGIN", MORE, "DELETE FROM lines WHERE store = 3", "ROLLBACK"],
    "savepoint": ["BEGIN", MORE, "SAVEPOINT s", "DELETE FROM lines", "ROLLBACK TO s", "COMMIT"],
    "upsert": [
        "ALTER TABLE lines ADD id serial UNIQUE",
        "INSERT INTO lines SELECT 1, 'p2', 3, 0, n FROM generate_series(1900, 2100) n"
        " ON CONFLICT (id) DO UPDATE SET item = 'p2'",
    ],
    "truncate": ["TRUNCATE lines", "INSERT INTO lines VALUES (1, 'p1', 1, 0)"],
    "truncate, rolled back": ["BEGIN", "TRUNCATE lines", MORE, "ROLLBACK"],
    "vacuum full": ["DELETE FROM lines WHERE store = 3", "VACUUM FULL lines"],
    "cluster": ["CREATE INDEX by_item ON lines (item)", "CLUSTER lines USING by_item"],
    "reindex": ["UPDATE lines SET note = 1 WHERE store = 3", "REINDEX TABLE lines"],
    "reindex concurrently": [MORE, "REINDEX INDEX CONCURRENTLY lines_mine"],
    "another type": ["ALTER TABLE lines ALTER basket TYPE bigint USING basket / 2"],
    "a type with the same bytes": ["ALTER TABLE lines ALTER item TYPE varchar"],
    "other columns": ["ALTER TABLE lines DROP note, ADD flag int DEFAULT 7", MORE],
    "a default in no row": [
        "ALTER TABLE lines DROP store, ADD store int DEFAULT 7;"
        " CREATE INDEX lines_mine ON lines USING mine (basket, item) INCLUDE (store)"
    ],
    "unlogged": ["ALTER TABLE lines SET UNLOGGED", MORE],
    "a child": ["CREATE TABLE child (LIKE lines INCLUDING ALL) INHERITS (lines)", MORE],
}


@pytest.mark.parametrize("name", CHANGES)
def test_change(db, name):
    for statement in CHANGES[name]:
        db.run(statement)
        check(db)
    db.run("VACUUM (INDEX_CLEANUP ON) lines")
    assert "with 0% of the pages read" in check(db)


def test_hot_updates_leave_the_pages_in_the_index(db):
    assert is_clean(check(db))
    db.run("UPDATE lines SET note = 1 WHERE store = 3")
    assert "0% of the pages read from the table, and 100% checked" in check(db)


@pytest.mark.parametrize("how", ["", "CONCURRENTLY"])
def test_a_new_table_needs_no_vacuum(db, how):
    db.run("CREATE TABLE fresh WITH (autovacuum_enabled = off) AS TABLE lines")
    db.run(f"CREATE INDEX {how} ON fresh USING mine (basket, item) INCLUDE (store)")
    assert "with 0% of the pages read" in check(db, table="fresh")
    db.run("DROP TABLE fresh")


def test_rows_of_the_building_transaction(db):
    with db.connection.transaction():
        db.run("CREATE TEMP TABLE own ON COMMIT DROP AS TABLE lines")
        db.run("CREATE INDEX ON own USING mine (basket, item) INCLUDE (store)")
        assert "with 0% of the pages read" in check(db, table="own")
        db.run("DELETE FROM own WHERE store = 2")
        check(db, table="own")


@pytest.mark.parametrize("how", ["", "CONCURRENTLY"])
def test_refresh(db, how):
    db.run(
        """CREATE MATERIALIZED VIEW stored AS SELECT DISTINCT basket, item, store FROM lines;
        CREATE UNIQUE INDEX ON stored (basket, item, store);
        CREATE INDEX ON stored USING mine (basket, item) INCLUDE (store)"""
    )
    db.run(f"{MORE}; DELETE FROM lines WHERE store = 2; REFRESH MATERIALIZED VIEW {how} stored")
    check(db, table="stored")


def test_a_nested_array_fails_only_the_calls_that_read_it(db):
    db.run(
        """CREATE TEMP TABLE nested AS SELECT basket, ARRAY[item] items FROM lines;
        INSERT INTO nested VALUES (-1, '{{a},{b}}'), (-2, '[0:1]={a,b}');
        CREATE INDEX ON nested USING mine (basket, items)"""
    )
    call = "frequent_itemsets('SELECT * FROM nested WHERE basket <> {}', 0.2)".format
    assert outcome(db, call(0)) == without_index(db, call(0)) == "22023"
    assert outcome(db, call(-1)) == without_index(db, call(-1))
    assert "nested or does not begin at 1" in index_note(db, call(-1))


def test_steady_updates_do_not_grow_the_index(db):
    create_lines(db, 20000)
    numbers = random.Random(1)
    sizes = []
    for _ in range(60):
        low = numbers.randrange(db.value("SELECT pg_relation_size('lines') / 8192"))
        pages = f"ctid BETWEEN '({low},0)' AND '({low + 15},0)'"
        db.run(f"UPDATE lines SET store = (store + 1) % 7 WHERE {pages}")
        db.run("VACUUM (INDEX_CLEANUP ON) lines")
        sizes.append(index_pages(db))
    assert is_clean(check(db))
    assert sizes[-1] <= 1.25 * sizes[29]


def test_a_vacuum_writes_only_what_has_changed(db):
    create_lines(db, 100_000)
    before = index_pages(db)
    db.run("INSERT INTO lines TABLE lines LIMIT 500")
    db.run("VACUUM lines")
    assert is_clean(check(db))
    assert index_pages(db) <= before + 3


def test_a_tight_limit_makes_several_stripes(db):
    with db.using(memory_limit="2MB"):
        create_lines(db, 100_000)
    assert is_clean(check(db))


def test_mostly_new_pages_are_left_to_the_scan(db):
    db.run(
        """CREATE UNLOGGED TABLE wide (LIKE lines INCLUDING ALL) WITH (
            fillfactor = 10, autovacuum_enabled = off);
        INSERT INTO wide SELECT l.* FROM lines l, generate_series(1, 20)"""
    )
    assert "100% of the pages are new" in index_note(db, EVERY_ROW.format(table="wide"))
    db.run("DROP TABLE wide")


@pytest.mark.parametrize(
    "definition",
    [
        "(basket)",
        "(basket, store, note, item)",
        "(basket, lower(item))",
        "(basket, item) WHERE store = 1",
        "(basket, item DESC)",
        "(basket, item) WITH (fillfactor = 50)",
    ],
)
def test_refused_definitions(db, definition):
    with pytest.raises((psycopg.NotSupportedError, psycopg.errors.InvalidParameterValue)):
        db.run(f"CREATE INDEX ON lines USING mine {definition}")


def test_plain_queries_ignore_the_index(db):
    db.run("SET enable_seqscan = off")
    plan = db.rows("EXPLAIN SELECT basket, item FROM lines WHERE basket = 1 ORDER BY basket")
    assert "lines_mine" not in str(plan)


SPY = """
CREATE FUNCTION pg_temp.spy(value anyelement) RETURNS anyelement STABLE COST 0.0001
LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'saw %', value; RETURN value; END $$;
DROP ROLE IF EXISTS clerk; CREATE ROLE clerk; GRANT SELECT (basket, item) ON lines TO clerk;
INSERT INTO lines VALUES (777, 'secret', 99, 0), (888, 'deleted', 1, 0);
"""
SPYING = [
    "SELECT basket, item FROM {} WHERE pg_temp.spy(item) > ''",
    "SELECT basket, item FROM {} WHERE pg_temp.spy(basket) >= 0",
    "SELECT basket, item FROM {} WHERE pg_temp.spy(basket || item) > ''",
    "SELECT pg_temp.spy(basket), pg_temp.spy(item) FROM {}",
]
HIDING = {
    "lines": """ALTER TABLE lines ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON lines USING (store IN (SELECT generate_series(0, 5)))""",
    "shown": """CREATE VIEW shown WITH (security_barrier) AS SELECT * FROM lines WHERE store < 6;
        GRANT SELECT ON shown TO clerk""",
}


@pytest.mark.parametrize("table", HIDING)
def test_no_function_sees_a_hidden_value(db, table):
    db.run(f"{SMALL_PIECES}; {SPY} {HIDING[table]}")
    db.run("VACUUM lines")
    db.run("DELETE FROM lines WHERE basket = 888; SET ROLE clerk")
    for source in SPYING:
        call = f"frequent_itemsets($${source.format(table)}$$, 0.1, containing => '{{p1}}')"
        check(db, call)
        seen = " ".join(db.notices)
        assert "saw" in seen
        assert not any(value in seen for value in ("777", "secret", "888", "deleted"))
    call = f"frequent_itemsets('SELECT basket, item FROM {table}', 0.1, containing => '{{secre}}')"
    assert outcome(db, call)[0] == []
    assert "nearest item" in db.notices[0] and "secret" not in db.notices[0]


def test_grants_are_checked(db):
    db.run(f"{SPY} SET ROLE clerk")
    check(db, "frequent_itemsets('SELECT basket, item FROM lines', 0.2)")
    assert outcome(db, CALL) == "42501"
    db.run("RESET ROLE; REVOKE ALL ON lines FROM clerk; SET ROLE clerk")
    assert outcome(db, "frequent_itemsets('SELECT basket, item FROM lines', 0.2)") == "42501"


def test_write_skew_fails_under_serializable(db):
    begin = "BEGIN ISOLATION LEVEL SERIALIZABLE"
    with Session() as other:
        for session in db, other:
            session.run(begin)
            assert is_clean(index_note(session, CALL))
        db.run("INSERT INTO lines VALUES (1, 'p1', 1, 0); COMMIT")
        with pytest.raises(psycopg.errors.SerializationFailure):
            other.run("INSERT INTO lines VALUES (2, 'p1', 1, 0); COMMIT")
