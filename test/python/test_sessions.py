"""What a call must not do to its session: end it, slip its limits, or leave memory in it."""

import psycopg
import pytest
from conftest import MEGABYTE, status
from workloads import SHORT, read_in_workers

from bench.database import Session, wait_until

BASKET = "frequent_itemsets('SELECT ARRAY[1, 2]', 1)"


def test_a_source_may_register_an_exit_callback(db):
    with Session() as session:
        pid = session.pid
        source = "SELECT 1, pg_backup_start('x', true)::text"
        assert session.value("SELECT count(*) FROM frequent_itemsets(%s::text, 0.5)", source) == 1
        assert session.value(f"SELECT count(*) FROM {BASKET}") == 3
    wait_until(lambda: not db.rows("SELECT FROM pg_stat_activity WHERE pid = %s", pid))


def test_a_view_that_mines_itself(db):
    db.run(
        """CREATE VIEW itself AS SELECT '{a}'::text[] AS items;
        CREATE OR REPLACE VIEW itself AS SELECT items FROM frequent_itemsets('itself', 1)"""
    )
    with pytest.raises(psycopg.errors.StatementTooComplex):
        db.run("TABLE itself")
    assert db.value(f"SELECT count(*) FROM {BASKET}") == 3


def test_thirty_nested_miners_and_their_termination(db):
    db.run("CREATE VIEW level_0 AS SELECT '{a}'::text[] items")
    for n in range(30):
        db.run(f"CREATE VIEW level_{n + 1} AS SELECT items FROM frequent_itemsets('level_{n}', 1)")
    assert db.value("TABLE level_30") == ["a"]
    ending = "pg_terminate_backend(pg_backend_pid())"
    db.run(f"CREATE OR REPLACE VIEW level_0 AS SELECT ARRAY[{ending}::text] items")
    with Session() as session, pytest.raises(psycopg.errors.AdminShutdown):
        session.run("TABLE level_30")


@pytest.fixture
def limited_role(db):
    db.run("CREATE ROLE limited LOGIN; ALTER ROLE limited SET pg_mine.memory_limit = '1MB'")
    yield "limited"
    db.run("DROP OWNED BY limited; DROP ROLE limited")


LARGE = "SELECT count(*) FROM frequent_itemsets('SELECT n, n FROM generate_series(1, 300000) n', 1)"


@pytest.mark.parametrize(
    "option",
    [
        "memory_limit=1MB",
        "MEMORY_LIMIT=junk",
        "max_threads=99",
        "gpu_memory_limit=0",
        "gpu_backend=opencl",
    ],
)
def test_a_connection_option_cannot_shed_a_limit(limited_role, option):
    with Session(user=limited_role, options=f"-c pg_mine.{option}") as session:
        for before in "SELECT", "RESET ALL", "DISCARD ALL":
            session.run(before)
            with pytest.raises(psycopg.errors.InsufficientPrivilege) as error:
                session.run(LARGE)
            assert "Reconnect" in error.value.diag.message_hint


def test_nor_can_a_set_before_the_module_loads(limited_role):
    with Session(user=limited_role, options="-c pg_mine.threads=1") as session:
        session.run("SET pg_mine.memory_limit = '1GB'")
        with pytest.raises(psycopg.errors.OutOfMemory, match="1024 kB"):
            session.run(LARGE)


def test_a_role_cannot_choose_a_driver(db, limited_role):
    with Session(user=limited_role) as session:
        session.run("SET pg_mine.gpu_backend = opencl")
        session.run(f"SELECT FROM {BASKET}")
        assert session.value("SHOW pg_mine.gpu_backend") == "auto"
        for scope in "", f"ALTER ROLE {limited_role}":
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                session.run(f"{scope} SET pg_mine.gpu_backend = opencl")


def test_a_role_with_the_right_may_set_a_limit_as_it_connects(db, limited_role):
    db.run(f"GRANT SET ON PARAMETER pg_mine.memory_limit TO {limited_role}")
    with Session(user=limited_role, options="-c pg_mine.memory_limit=1GB") as session:
        assert session.value(LARGE) == 0


@pytest.mark.parametrize("right", ["USAGE ON SCHEMA tools", "ALL ON ALL FUNCTIONS IN SCHEMA tools"])
def test_a_large_source_needs_no_more_rights_than_a_small_one(new_database, right):
    session = new_database("rights")
    session.run(
        f"""CREATE SCHEMA tools; GRANT USAGE ON SCHEMA tools TO PUBLIC;
        CREATE EXTENSION pg_mine SCHEMA tools;
        CREATE TABLE lines AS SELECT n / 2 basket, n % 2 item FROM generate_series(0, 1999) n;
        CREATE VIEW pairs AS
            SELECT count FROM tools.frequent_itemsets('lines'::regclass, 1, min_len => 2);
        GRANT SELECT ON lines, pairs TO PUBLIC; REVOKE {right} FROM PUBLIC;
        GRANT EXECUTE ON FUNCTION tools.frequent_itemsets TO PUBLIC"""
    )
    read_in_workers(session)
    session.run("SET ROLE pg_monitor")
    assert session.value("TABLE pairs") == 1000
    assert any("pg_mine packing" in notice for notice in session.notices)


@pytest.mark.parametrize(
    "call",
    [
        "frequent_itemsets('SELECT array_agg(n) FROM generate_series(1, 40) n', top_k => 9000000)",
        "spam_mine('long_events', top_k => 9000000)",
        "association_rules('wide_lines', minconf => 0, top_k => 9000000)",
        "frequent_itemsets('SELECT 1, md5(generate_series(1, 9000000)::text)', 0.1)",
    ],
)
def test_a_failed_call_gives_its_memory_back(expected, call):
    with Session() as session:
        session.set(device="cpu", memory_limit="96MB")
        session.run(f"SET jit = off; SELECT * FROM {BASKET}")
        before = status(session, "RssAnon")
        with pytest.raises(psycopg.errors.OutOfMemory):
            session.run(f"SELECT count(*) FROM {call}")
        assert status(session, "RssAnon") < before + 8 * MEGABYTE


QUERY_MEMORY = """CREATE OR REPLACE FUNCTION query_memory() RETURNS numeric LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT sum(used_bytes) FROM pg_backend_memory_contexts WHERE name !~ 'Cache|SPI|pgSQL');
END $$"""


@pytest.mark.parametrize("form", ["{}", "{} WITH ORDINALITY", "(SELECT {} OFFSET 0)"])
@pytest.mark.parametrize(
    "call",
    [call for call in SHORT if call[0] != "("] + ["unnest(to_items(ROW(1, 2)))"],
    ids=lambda call: call.split("(")[0],
)
@pytest.mark.long
def test_many_calls_in_one_query_leave_its_memory_flat(db, expected, call, form):
    """The first argument depends on n, so each row calls anew."""
    varying = call.replace("',", "' || left('', n),", 1).replace("ROW(1", "ROW(n")
    db.set(device="cpu")
    db.run(f"{QUERY_MEMORY}; SELECT query_memory()")
    early, late = db.rows(
        f"""SELECT query_memory() FROM generate_series(1, 220) n,
        LATERAL (SELECT count(*) FROM {form.format(varying)} f WHERE n > 0) c
        WHERE n + 0 * c.count IN (20, 220)"""
    )
    assert late[0] - early[0] < 200 * 32
