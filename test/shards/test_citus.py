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


def way_of(db, table, like="lines"):
    assert answer(db, CALL, like) == answer(db, CALL, table) != []
    return db.last_run()["algorithm"].partition("shards: ")[2]


@pytest.mark.parametrize("cascades", [True, False])
def test_rows_are_read_until_new_shards_are_prepared(db, cascades):
    table = distribute(db, "lines", f"resharded_{cascades}".lower(), "basket", 5)
    change = "SELECT alter_distributed_table(%s, shard_count => 7, cascade_to_colocated => %s)"
    db.run(change, table, cascades)
    assert "see mine_prepare_shards" in way_of(db, table)
    db.run("SELECT mine_prepare_shards(%s)", table)
    assert way_of(db, table).startswith("ship")


def test_an_isolated_tenant(db):
    """No other table has six shards, so none is colocated and split with this one."""
    table = distribute(db, "lines", "isolated", "basket", 6)
    db.run("SELECT isolate_tenant_to_new_shard(%s, 399, 'CASCADE', 'block_writes')", table)
    assert "see mine_prepare_shards" in way_of(db, table)
    db.run("SELECT mine_prepare_shards(%s)", table)
    assert "found no key for" in db.notices[-1]
    assert "see mine_prepare_shards" in way_of(db, table)


@pytest.mark.parametrize(
    ("kind", "value", "way"),
    [
        ("char(8)", "basket", "ship"),
        ("date", "date '2020-01-01' + basket", "ship"),
        ("timestamptz", "to_timestamp(basket)", "ship"),
        ("bytea", "int4send(basket)", "ship"),
        ("over_nine", "basket + 9", "ship"),
        ('text COLLATE "C"', "basket", "ship"),
        ("inet", "inet '10.0.0.0' + basket", "off"),
        ("size", "('{small, large}'::size[])[1 + basket % 2]", "off"),
    ],
)
def test_keys_of_any_type(db, kind, value, way):
    if not db.value("SELECT to_regtype('size')"):
        db.run("CREATE DOMAIN over_nine AS int CHECK (VALUE > 9)")
        db.run("CREATE TYPE size AS ENUM ('small', 'large')")
    db.run(f"CREATE TABLE typed (basket {kind}, item text)")
    db.run(f"INSERT INTO typed SELECT {value}, item FROM lines WHERE basket < 60")
    try:
        call = CALL.replace("0.05", "0.05, max_len => 2")
        expected = answer(db, call, "typed")
        assert answer(db, call, distribute(db, "typed", "far_typed", "basket")) == expected != []
        assert f"shards: {way}" in db.last_run()["algorithm"]
    finally:
        db.run("DROP TABLE IF EXISTS typed, far_typed, far_typed_mine_shards")


@pytest.mark.parametrize("length", [40, 41, 55, 63])
def test_a_long_name(db, length):
    """Citus can deadlock while it makes shards whose names it has to shorten side by side."""
    db.run("SET citus.multi_shard_modify_mode = sequential")
    table = distribute(db, "lines", "n" * length, "basket")
    db.run("RESET citus.multi_shard_modify_mode")
    db.run("SELECT mine_prepare_shards(%s)", table)
    assert way_of(db, table).startswith("ship")


def test_a_table_of_the_helpers_name_is_left_alone(db):
    db.run("CREATE TABLE taken_mine_shards AS SELECT 1 AS shard_id")
    with pytest.raises(psycopg.errors.DuplicateTable):
        distribute(db, "lines", "taken", "basket")
    assert db.value("TABLE taken_mine_shards") == 1


@pytest.mark.parametrize("way", ["ship", "count"])
def test_without_transactions_for_reads(db, way):
    table = distribute(db, "lines", "lines4", "basket")
    db.run("SET citus.select_opens_transaction_block = off")
    with db.using(shards=way):
        assert answer(db, CALL, table) == answer(db, CALL, table) != []
    assert way_of(db, table).startswith("ship")


def backends_that_mined(db, table):
    """A transaction keeps its connections, each of which shows its last query."""
    with db.connection.transaction():
        way = way_of(db, table)
        with Session(port=PORTS[1]) as worker:
            return way, worker.value(
                "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'"
            )


def test_a_workers_shards_get_a_backend_each(db):
    table = distribute(db, "lines", "lines16", "basket", 16)
    way, backends = backends_that_mined(db, table)
    assert (way[:4], backends) == ("ship", 8)
    db.run("SET citus.max_adaptive_executor_pool_size = 3")
    way, backends = backends_that_mined(db, table)
    assert way.startswith("ship")
    assert 1 <= backends <= 3


def test_a_worker_with_too_few_connections(db):
    table = distribute(db, "lines", "lines16", "basket", 16)
    db.run("CREATE ROLE capped LOGIN CONNECTION LIMIT 4")
    db.run(f"GRANT SELECT ON lines, {table} TO capped")
    with Session(port=PORTS[0], user="capped") as capped:
        capped.run("SET citus.executor_slow_start_interval = '10s'")
        assert way_of(capped, table).startswith("off")


def test_rows_are_numbered_only_in_a_fixed_order(db):
    query = "SELECT * FROM sequence_matches('SELECT items FROM {} WHERE basket > 0 {}', '{{i3}}')"
    table = distribute(db, "arrays", "arrays4", "basket")
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="no order"):
        db.run(query.format(table, ""))
    far, near = (sorted(db.rows(query.format(t, "ORDER BY basket"))) for t in (table, "arrays"))
    assert far == near != []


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


@pytest.mark.parametrize(
    "value",
    [
        "polyfit_predict(polyfit_model(x, y, 7), 1000009)",
        "(linfit(ARRAY[x, n], y, n)).coefficients",
    ],
)
def test_a_fit_keeps_its_digits_whatever_the_workers_print(db, value):
    db.run(
        "CREATE TABLE IF NOT EXISTS curve AS"
        " SELECT n, 1e6 + sqrt(n) x, sin(n) y FROM generate_series(1, 999) n"
    )
    table = distribute(db, "curve", "far_curve", "n")
    query = f"SELECT {value} FROM {{}}"
    for port in PORTS[1:]:
        with Session(port=port) as worker:
            worker.run("ALTER SYSTEM SET extra_float_digits = -3")
            worker.run("SELECT pg_reload_conf()")
    with Session(port=PORTS[0]) as fresh:
        assert "worker_partial_agg" in str(fresh.rows(f"EXPLAIN VERBOSE {query.format(table)}"))
        exact = fresh.value(query.format("curve"))
        assert fresh.value(query.format(table)) == pytest.approx(exact, rel=1e-14)


@pytest.mark.parametrize(
    "query",
    [
        """SELECT * FROM frequent_itemsets_by('{}', 'store', 0.1, basket_col => 'basket',
        item_col => 'item') WHERE group_id = '1'""",
        "SELECT * FROM key_drivers('SELECT * FROM {} WHERE basket > 0', 'store', alpha => 1)",
    ],
)
def test_wanted_groups_and_wide_rows(db, query):
    table = distribute(db, "lines", "lines4", "basket")
    db.run("CREATE OR REPLACE VIEW local AS SELECT * FROM lines WHERE basket IS NOT NULL")
    assert sorted(db.rows(query.format(table))) == sorted(db.rows(query.format("local"))) != []


@pytest.mark.parametrize("clause", ["", "MATERIALIZED"])
def test_a_subquery_reads_a_reference_table_but_no_distributed_one(db, clause):
    """Citus would run the call on each shard alone."""
    query = f"""WITH pairs AS {clause} (SELECT basket, item FROM {{}})
        SELECT * FROM frequent_itemsets(ARRAY(SELECT p FROM pairs p), 0.05) ORDER BY items"""
    if not db.has_table("everywhere"):
        db.run("CREATE TABLE everywhere AS TABLE lines")
        db.run("SELECT create_reference_table('everywhere')")
    assert db.rows(query.format("everywhere")) == db.rows(query.format("lines")) != []
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="Citus distributes"):
        db.run(query.format(distribute(db, "lines", "lines4", "basket")))
