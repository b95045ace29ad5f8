"""Fallbacks with their reasons, errors that name their shard, cancel, and damaged messages."""

import itertools
import random
import threading

import psycopg
import pytest
from questions import LINES, answer

from bench.database import wait_until
from bench.shard_servers import by_hash

CALL = f"frequent_itemsets('{{}}', 0.05, {LINES})"
NUMBERS = itertools.count()


@pytest.fixture
def table(servers):
    """A fresh copy of the lines, for the test to spoil."""
    return servers.split("lines", f"copy{next(NUMBERS)}", "HASH (basket)", by_hash(2))


def assert_falls_back(db, source, reason, like="lines"):
    expected = answer(db, CALL, like)
    assert answer(db, CALL, source) == expected != []
    assert "shards: off, as " in db.last_run()["algorithm"]
    assert reason in db.last_run()["algorithm"]
    assert reason in str(db.rows(f"EXPLAIN ANALYZE SELECT * FROM {CALL.format(source)}"))
    for way in ("ship", "count"):
        db.set(shards=way)
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=reason):
            answer(db, CALL, source)
    db.set(shards="auto")


def assert_fails(db, source, error, words):
    for way in ("auto", "count"):
        with db.using(shards=way), pytest.raises(error, match=words):
            answer(db, CALL, source)


def move(servers, leaf, database, *statements):
    """Puts an odd-numbered leaf into another database, which these statements prepare."""
    with servers.connect(1) as shard:
        shard.run(f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
        shard.run(f"CREATE DATABASE {database}")
    db = servers.coordinator
    parent, bound = db.row(
        """SELECT pg_partition_root(oid)::text, pg_get_expr(relpartbound, oid)
        FROM pg_class WHERE oid = %s::regclass""",
        leaf,
    )
    with servers.connect(1, database) as shard:
        shard.create(
            leaf, "basket int, item text, amount numeric(4, 1), store int", db.rows(f"TABLE {leaf}")
        )
        shard.run(";".join(("SELECT", *statements)))
    servers.add_server(database, 1, database)
    db.run(f"""DROP FOREIGN TABLE {leaf};
        CREATE FOREIGN TABLE {leaf} PARTITION OF {parent} {bound} SERVER {database}""")


def stand_in(body):
    """Statements that put an SQL expression in the place of mine_shard."""
    return (
        "CREATE SCHEMA real; CREATE EXTENSION pg_mine SCHEMA real",
        f"""CREATE FUNCTION public.mine_shard(request bytea, shard bytea, anchor bigint)
        RETURNS bytea LANGUAGE sql AS $${body}$$""",
    )


def test_a_plain_table_says_nothing_of_shards(db):
    answer(db, CALL, "SELECT * FROM lines")
    assert "shards" not in db.last_run()["algorithm"]


def test_off(db, table):
    db.set(shards="off")
    assert answer(db, CALL, table) == answer(db, CALL, "lines")


def test_a_query_or_view(db, table):
    db.run(f"CREATE VIEW {table}_view AS TABLE {table}")
    assert_falls_back(db, f"SELECT * FROM {table}", "a query or a view")
    assert_falls_back(db, f"{table}_view", "a query or a view")


def test_another_shard_key(db, servers):
    by_item = servers.split("lines", "by_item", "HASH (item)", by_hash(2))
    assert_falls_back(db, by_item, "not partitioned by basket")


def test_rights_and_policies(db, table):
    db.run(f"""DROP ROLE IF EXISTS analyst; CREATE ROLE analyst;
        GRANT SELECT ON lines, {table} TO analyst; SET ROLE analyst""")
    assert_falls_back(db, table, f"may not read {table}_0")
    db.run(f"""RESET ROLE; GRANT SELECT (basket, item) ON {table}_0, {table}_1 TO analyst;
        SET ROLE analyst""")
    answer(db, CALL, table)
    assert "shards: ship" in db.last_run()["algorithm"]
    db.run(f"""RESET ROLE; ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON {table} USING (store = 1); SET ROLE analyst""")
    assert_falls_back(db, table, "row security", like="SELECT * FROM lines WHERE store = 1")
    db.run(f"""RESET ROLE; DROP POLICY own ON {table};
        ALTER TABLE {table} DISABLE ROW LEVEL SECURITY;
        REVOKE ALL ON {table} FROM analyst; SET ROLE analyst""")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        answer(db, CALL, table)
    db.run("RESET ROLE; DROP OWNED BY analyst; DROP ROLE analyst")


def test_a_shard_without_pg_mine(db, servers, table):
    move(servers, f"{table}_1", "bare")
    assert_falls_back(db, table, f"shard {table}_1 on server bare: function")
    db.run("ALTER SERVER bare OPTIONS (DROP extensions)")
    assert_falls_back(db, table, "needs the option extensions")


def test_a_shard_of_another_version(db, servers, table):
    move(servers, f"{table}_1", "newer", *stand_in(r"SELECT '\x05' || '0.9.0'::bytea || '\x0101'"))
    assert_falls_back(db, table, "has pg_mine 0.9.0")


def test_a_shard_with_another_type(db, servers, table):
    with servers.connect(0) as shard:
        shard.run(f"ALTER TABLE {table}_0 ALTER basket TYPE text")
    assert_falls_back(db, table, "column basket is not integer")


def test_remote_names_and_nested_partitions(db, servers, table):
    with servers.connect(0) as shard:
        shard.run(f"""ALTER TABLE {table}_0 RENAME item TO "it'em";
            DROP TABLE IF EXISTS "a ""b"; ALTER TABLE {table}_0 RENAME TO "a ""b" """)
    db.run(f"""ALTER FOREIGN TABLE {table}_0 OPTIONS (table_name 'a "b'),
            ALTER item OPTIONS (column_name 'it''em');
        CREATE TABLE nested (store int, amount numeric(4, 1), item text, basket int)
            PARTITION BY RANGE (basket);
        ALTER TABLE nested ATTACH PARTITION {table} DEFAULT""")
    expected = answer(db, CALL, "lines")
    db.set(shards="count")
    assert answer(db, CALL, "nested") == expected


@pytest.mark.parametrize(
    ("key", "bounds"),
    [
        ("HASH", by_hash(2)),
        ("RANGE", ["DEFAULT", "FOR VALUES FROM (10) TO (20)"]),
        ("RANGE", ["FOR VALUES FROM (10) TO (20)", "DEFAULT"]),
        ("LIST", ["DEFAULT", "FOR VALUES IN (5, 6)"]),
        ("LIST", ["FOR VALUES IN (5, 6)", "DEFAULT"]),
    ],
)
@pytest.mark.parametrize("edge", ["min", "max"])
def test_a_misplaced_row(db, servers, key, bounds, edge):
    table = servers.split("lines", f"copy{next(NUMBERS)}", f"{key} (basket)", bounds)
    stray = db.value(f"SELECT {edge}(basket) FROM {table}_1")
    with servers.connect(0) as shard:
        shard.run(f"INSERT INTO {table}_0 VALUES ({stray}, 'i1')")
    words = f"shard {table}_0 on server shard_0: .* id {stray},"
    assert_fails(db, table, psycopg.errors.CheckViolation, words)


def test_a_missing_table(db, servers, table):
    with servers.connect(1) as shard:
        shard.run(f"DROP TABLE {table}_1")
    assert_fails(db, table, psycopg.errors.UndefinedTable, f"shard {table}_1 on server shard_1")


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("silent", "SELECT NULL::bytea", "_1 on server silent: it did not answer"),
        (
            "twin",
            "SELECT set_byte(r, 1 + get_byte(r, 0), 0) FROM real.mine_shard($1, $2, 0) r",
            "_0 .* it answered twice",
        ),
    ],
)
def test_a_shard_that_answers_never_or_twice(db, servers, table, name, body, words):
    move(servers, f"{table}_1", name, *stand_in(body))
    assert_fails(db, table, psycopg.errors.DataException, words)


def test_a_shard_that_dies(db, servers, table):
    dying = """SELECT pg_terminate_backend(pg_backend_pid()) WHERE length($1) > 70;
        SELECT real.mine_shard($1, $2, 0)"""
    move(servers, f"{table}_1", "mortal", *stand_in(dying))
    assert_fails(db, table, psycopg.OperationalError, f"shard {table}_1 on server mortal")


def test_nothing_stays_held(db, servers, table):
    """It asks through the sessions that did the work."""
    servers.on_all("""CREATE OR REPLACE VIEW held AS
        SELECT count(*) + (SELECT count(*) FROM mine_progress())
               + (SELECT helper_threads + memory_bytes FROM mine_totals()) n
        FROM pg_backend_memory_contexts WHERE name = 'pg_mine shard'""")
    for n in range(2):
        db.run(f"""CREATE FOREIGN TABLE IF NOT EXISTS held_{n} (n bigint) SERVER shard_{n}
            OPTIONS (table_name 'held')""")
    held = "SELECT sum(n) FROM (TABLE held_0 UNION ALL TABLE held_1) both_shards"
    db.set(shards="count")
    with db.connection.transaction():
        answer(db, CALL, table)
        assert db.value(held) == 0
        with pytest.raises(psycopg.errors.ProgramLimitExceeded), db.connection.transaction():
            db.set(max_results=1)
            answer(db, CALL, table)
        assert db.value(held) == 0


def test_a_cancel_stops_the_shards(db, servers):
    db.run("""CREATE TABLE dense AS SELECT basket, item
        FROM generate_series(1, 20000) basket, generate_series(1, 60) item WHERE random() < 0.8""")
    table = servers.split("dense", "far_dense", "HASH (basket)", by_hash(2))
    busy = """SELECT count(*) FROM pg_stat_activity
        WHERE application_name = 'postgres_fdw' AND state <> 'idle'"""
    db.set(shards="count")
    threading.Timer(1.5, db.connection.cancel).start()
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.run(f"SELECT * FROM count_itemsets('{table}', 0.01)")
    for n in range(2):
        with servers.connect(n) as shard:
            wait_until(lambda shard=shard: shard.value(busy) == 0)
            assert shard.row("SELECT * FROM mine_totals()") == (0, 0, 0)


def test_auto_counts_what_does_not_fit(db, servers):
    db.run("""CREATE TABLE many AS SELECT basket, (basket * n) % 23 item
        FROM generate_series(1, 200000) basket, generate_series(1, 6) n""")
    table = servers.split("many", "far_many", "HASH (basket)", by_hash(3))
    expected = answer(db, CALL, "many")
    for limit, way in ("1GB", "ship"), ("1MB", "count"):
        db.set(memory_limit=limit)
        assert answer(db, CALL, table) == expected
        assert f"shards: {way}" in db.last_run()["algorithm"]


def test_sums_of_fits_are_pushed_down(db, table):
    query = "SELECT polyfit_sums(s) FROM ({}) parts".format(
        " UNION ALL ".join(
            f"SELECT polyfit_sums(basket, amount, 2) s FROM {table}_{n}" for n in (0, 1)
        )
    )
    assert (
        str(db.rows(f"EXPLAIN VERBOSE {query}")).count("Remote SQL: SELECT public.polyfit_sums")
        == 2
    )
    solve = "SELECT (polyfit_solve(({}))).coefficients"
    assert db.value(solve.format(query)) == pytest.approx(
        db.value(solve.format("SELECT polyfit_sums(basket, amount, 2) FROM lines"))
    )


@pytest.fixture(scope="module")
def conversations(servers):
    """The messages of real calls, as a stand-in notes them, and that shard's database."""
    db = servers.coordinator
    table = servers.split(
        "lines", "overheard", "RANGE (basket)", ["FOR VALUES FROM (0) TO (9)", "DEFAULT"]
    )
    noting = """INSERT INTO public.heard (request, shard) VALUES ($1, $2);
        SELECT real.mine_shard($1, $2, 0)"""
    move(
        servers,
        f"{table}_1",
        "listener",
        "CREATE TABLE heard (n serial, request bytea, shard bytea)",
        *stand_in(noting),
    )
    paths = "sequence_col => 'basket', time_col => 'amount', item_col => 'item'"
    calls = [CALL, f"spam_mine('{{}}', 0.03, max_gap => 4, {paths})"]
    heard = []
    with servers.connect(1, "listener") as shard:
        for call, way in itertools.product(calls, ("ship", "count")):
            with db.using(shards=way):
                answer(db, call, table)
            heard.append(shard.rows("SELECT request, shard FROM heard ORDER BY n"))
            shard.run("TRUNCATE heard")
        yield table, calls, heard, shard


def damage(message, draw):
    message = bytearray(message)
    at = draw.randrange(len(message))
    byte = draw.choice([0, 1, 2, 3, 4, 127, 128, 255, draw.randrange(256)])
    message[at : at + draw.choice([0, 1, 1, 1, 2, len(message)])] = [byte] * draw.choice(
        [0, 1, 1, 5]
    )
    return bytes(message)


def test_damaged_requests(conversations):
    *_, heard, shard = conversations
    draw = random.Random(1)
    refused = 0
    shard.run("SET pg_mine.memory_limit = '64MB'")
    for _ in range(2500):
        messages = [list(message) for message in draw.choice(heard)]
        message, part = draw.choice(messages), draw.random() < 0.2
        message[part] = damage(message[part], draw)
        if draw.random() < 0.1:
            messages.insert(draw.randrange(len(messages)), draw.choice(draw.choice(heard)))
        try:
            with shard.connection.transaction():
                for message in messages:
                    shard.run("SELECT real.mine_shard(%s, %s, 0)", *message)
        except psycopg.DatabaseError as error:
            assert error.sqlstate and not error.sqlstate.startswith("XX"), error
            refused += 1
    assert 500 < refused < 2500


def test_the_function_reads_with_its_callers_rights(conversations):
    *_, heard, shard = conversations
    with pytest.raises(psycopg.errors.InsufficientPrivilege), shard.connection.transaction():
        shard.run("CREATE ROLE guest; GRANT USAGE ON SCHEMA real TO guest; SET LOCAL ROLE guest")
        shard.run("SELECT real.mine_shard(%s, %s, 0)", *heard[0][1])
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState), shard.connection.transaction():
        shard.run("SELECT real.mine_shard(%s, %s, 0)", *heard[0][1])
        shard.run("CREATE ROLE guest; GRANT USAGE ON SCHEMA real TO guest; SET LOCAL ROLE guest")
        shard.run("SELECT real.mine_shard(%s, %s, 0)", *heard[0][2])


def test_damaged_replies(db, conversations):
    table, calls, _, shard = conversations
    shard.run("""CREATE OR REPLACE FUNCTION public.mine_shard(
        request bytea, shard bytea, anchor bigint) RETURNS bytea LANGUAGE sql AS $$
        SELECT CASE WHEN random() < 0.7 THEN r
            ELSE set_byte(r, floor(random() * length(r))::int, (255 * random() ^ 3)::int) END
        FROM real.mine_shard($1, $2, 0) r$$""")
    db.run("SET statement_timeout = '5s'")
    refused = 0
    for call, way, _ in itertools.product(calls, ("ship", "count"), range(100)):
        db.set(shards=way)
        try:
            answer(db, call, table)
        except psycopg.DatabaseError as error:
            assert error.sqlstate and not error.sqlstate.startswith("XX"), error
            refused += 1
    assert refused > 50
