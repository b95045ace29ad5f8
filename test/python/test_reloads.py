"""A call that waits for a table's reload sees the new rows or fails, but never an empty table."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from workloads import PARALLEL_READ

from bench.database import Session, wait_until

TABLES = """
DROP SCHEMA IF EXISTS nightly CASCADE; CREATE SCHEMA nightly; SET search_path = nightly, public;
CREATE TABLE t (basket int, item text) PARTITION BY LIST (basket);
CREATE TABLE part PARTITION OF t DEFAULT;
INSERT INTO t VALUES (1, 'old');
CREATE VIEW v AS TABLE part;
CREATE TABLE other AS SELECT 1 basket, 'old' item;
CREATE TABLE spare (LIKE part);
CREATE FUNCTION inlined() RETURNS SETOF part STABLE LANGUAGE sql AS 'TABLE part';
"""
TRUNCATE = "TRUNCATE t; INSERT INTO t VALUES (1, 'new')"
RELOADS = {
    "truncate": ("t", TRUNCATE),
    "rewrite": ("other", "ALTER TABLE other ALTER item TYPE varchar(9) USING 'new'"),
    "drop": ("other", "DROP TABLE other; CREATE TABLE other AS SELECT 1 basket, 'new' item"),
    "rename": (
        "other",
        "INSERT INTO spare VALUES (1, 'new'); ALTER TABLE other RENAME TO gone;"
        " ALTER TABLE spare RENAME TO other",
    ),
    "another partition": (
        "t",
        "DROP TABLE part CASCADE; CREATE TABLE part PARTITION OF t DEFAULT;"
        " INSERT INTO t VALUES (1, 'new')",
    ),
}
RULES = "$$SELECT '{old}'::text[] antecedent, ARRAY[item] consequent, 1 confidence, 1 lift FROM t$$"
QUERIES = [
    *(
        f"SELECT items[1] FROM frequent_itemsets({source}, 1)"
        for source in (
            "'part'::regclass",
            "'v'",
            "'TABLE t'",
            "'SELECT * FROM inlined()'",
            "ARRAY(SELECT i FROM inlined() i)",
        )
    ),
    "SELECT (frequent_itemsets('t', 1)).items[1]",
    "SELECT items[1] FROM frequent_itemsets($$SELECT items FROM frequent_itemsets('t', 1)$$, 1)",
    "SELECT items[1] FROM itemset_support('other', 'SELECT ARRAY[item] FROM t')",
    f"SELECT item FROM recommend({RULES}, '{{old}}')",
]


@pytest.fixture
def reader():
    with Session() as session:
        session.run(TABLES)
        yield session


def behind(reload, reader, query):
    """Runs a query that has to wait for the reload."""
    pid = reader.pid
    with ThreadPoolExecutor() as pool, Session(options="-c search_path=nightly") as loader:
        with loader.connection.transaction():
            loader.run(reload)
            reading = pool.submit(reader.rows, query)
            wait_until(lambda: loader.value("SELECT pg_blocking_pids(%s)", pid))
        return reading.result()


@pytest.mark.parametrize("name", RELOADS)
def test_each_kind_of_reload(reader, name):
    table, reload = RELOADS[name]
    query = f"SELECT items[1] FROM frequent_itemsets('{table}', 1)"
    assert behind(reload, reader, query) == [("new",)]


@pytest.mark.parametrize("query", QUERIES)
def test_each_form_of_source(reader, query):
    assert behind(TRUNCATE, reader, query) == [("new",)]


def test_workers_see_the_new_rows_too(reader):
    reader.run(PARALLEL_READ)
    assert behind(TRUNCATE, reader, QUERIES[0]) == [("new",)]


def test_a_prepared_call(reader):
    reader.run(f"PREPARE mined AS {QUERIES[0]}; EXECUTE mined")
    assert behind(TRUNCATE, reader, "EXECUTE mined") == [("new",)]


@pytest.mark.parametrize("way", ["", "CONCURRENTLY"])
def test_a_refresh_keeps_its_rules(reader, way):
    reader.run(
        f"CREATE MATERIALIZED VIEW kept AS {QUERIES[0]}; CREATE UNIQUE INDEX ON kept (items)"
    )
    behind(TRUNCATE, reader, f"REFRESH MATERIALIZED VIEW {way} kept")
    assert reader.rows("TABLE kept") == [("new",)]


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
@pytest.mark.parametrize("name", RELOADS)
def test_a_snapshot_that_must_stay_fails(reader, name, level):
    table, reload = RELOADS[name]
    query = f"SELECT items[1] FROM frequent_itemsets('{table}', 1)"
    reader.run(f"SET default_transaction_isolation = '{level}'")
    with pytest.raises(psycopg.errors.SerializationFailure):
        behind(reload, reader, query)
    assert reader.rows(query) == [("new",)]


def test_other_changes_leave_the_snapshot_alone(db, reader):
    query = "SELECT items[1] FROM frequent_itemsets('t', 0.1)"
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    db.run("CREATE TABLE nightly.late PARTITION OF nightly.t FOR VALUES IN (2)")
    db.run("INSERT INTO nightly.t VALUES (2, 'new'), (3, 'new'); ANALYZE nightly.t")
    assert reader.rows(query) == [("old",)]
    reader.run(TRUNCATE)
    assert reader.rows(query) == [("new",)]
