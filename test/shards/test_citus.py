"""A coordinator and two workers, where Citus is installed."""

import os

import psycopg
import pytest
from questions import COUNTED, KEYS, LINES, TABLES, answer, assert_same_answers

from bench.database import Session
from bench.shard_servers import start_server

PORTS = (6101, 6102, 6103)
CALL = f"frequent_itemsets('{{}}', 0.05, {LINES})"


@pytest.fixture(scope="module")
def citus():
    folder = os.environ["PGHOST"]
    with Session() as session:
        if not session.rows("SELECT 1 FROM pg_available_extensions WHERE name = 'citus'"):
            pytest.skip("Citus is not installed")
    for port in PORTS:
        start_server(
            port,
            "shared_preload_libraries = citus",
            f"citus.local_hostname = '{folder}'",
            "citus.node_conninfo = 'sslmode=disable'",
        )
        with Session(port=port) as node:
            node.run("CREATE EXTENSION citus")
    with Session(port=PORTS[0]) as db:
        db.run("SELECT citus_set_coordinator_host(%s, %s)", folder, PORTS[0])
        for port in PORTS[1:]:
            db.run("SELECT citus_add_node(%s, %s)", folder, port)
        db.run("CREATE EXTENSION pg_mine")
        db.run(TABLES)
        yield db


@pytest.fixture
def db(citus):
    citus.run("RESET ALL")
    return citus


def distribute(db, table, name, key, shards=4):
    if not db.has_table(name):
        db.run(f"CREATE TABLE {name} (LIKE {table})")
        db.run("SELECT create_distributed_table(%s, %s, shard_count => %s)", name, key, shards)
        db.run(f"INSERT INTO {name} SELECT * FROM {table} WHERE {key} IS NOT NULL")
        db.run("SELECT mine_prepare_shards(%s)", name)
    return name


@pytest.mark.parametrize("way", ["ship", "count"])
@pytest.mark.parametrize(
    ("table", "shards"), [*((table, 4) for table in COUNTED), ("lines", 1), ("lines", 32)]
)
@pytest.mark.long
def test_every_miner(db, table, shards, way):
    db.run("DELETE FROM arrays WHERE basket IS NULL")
    assert_same_answers(
        db, table, distribute(db, table, f"{table}{shards}", KEYS[table], shards), way
    )


def test_fallbacks(db):
    expected = answer(db, CALL, "lines")
    unprepared = distribute(db, "lines", "unprepared", "basket")
    db.run("DROP TABLE unprepared_mine_shards")
    for source, reason in (
        (distribute(db, "lines", "by_store", "store"), "not distributed by basket"),
        (unprepared, "see mine_prepare_shards"),
        (f"SELECT * FROM {unprepared}", "a query or a view"),
    ):
        assert answer(db, CALL, source) == expected
        assert reason in db.last_run()["algorithm"]


def test_a_missing_shard_is_named_until_it_is_prepared_again(db):
    table = distribute(db, "lines", "resharded", "basket", 5)
    db.run(
        "SELECT alter_distributed_table(%s, shard_count => 7, cascade_to_colocated => true)", table
    )
    with pytest.raises(
        psycopg.errors.DataException, match=r"shard resharded_\d+: it did not answer"
    ):
        answer(db, CALL, table)
    db.run("SELECT mine_prepare_shards(%s)", table)
    assert answer(db, CALL, table) == answer(db, CALL, "lines")


def test_a_misplaced_row(db):
    table = distribute(db, "lines", "spoiled", "basket")
    shard, port = db.row(
        """SELECT shard_name, nodeport FROM citus_shards WHERE table_name = %s::regclass
        AND shardid <> get_shard_id_for_distribution_column(table_name, 7) LIMIT 1""",
        table,
    )
    with Session(port=port) as worker:
        worker.run("SET citus.enable_manual_changes_to_shards = on")
        worker.run(f"INSERT INTO {shard} VALUES (7, 'i1')")
    with pytest.raises(psycopg.errors.CheckViolation, match=f"{shard} holds rows with id 7,"):
        answer(db, CALL, table)


@pytest.mark.parametrize("source", ["{}", "SELECT * FROM {}"])
def test_a_miner_joined_to_one_shard(db, source):
    query = f"""SELECT DISTINCT items, count FROM {CALL.format(source)} f
        JOIN {{}} d ON d.item = ANY (f.items) WHERE d.basket = 7 ORDER BY 1"""
    table = distribute(db, "lines", "lines4", "basket")
    assert db.rows(query.replace("{}", table)) == db.rows(query.replace("{}", "lines")) != []


def test_sums_of_fits_are_pushed_down(db):
    table = distribute(db, "lines", "lines4", "basket")
    query = """SELECT (polyfit_solve(polyfit_sums(s))).coefficients
        FROM (SELECT polyfit_sums(amount, store, 2) s FROM {} WHERE basket > 0
              GROUP BY basket) parts"""
    plan = db.rows(f"EXPLAIN VERBOSE {query.format(table)}")
    assert any("Query: " in line and "(SELECT public.polyfit_sums(" in line for (line,) in plan)
    assert db.value(query.format(table)) == pytest.approx(db.value(query.format("lines")))
