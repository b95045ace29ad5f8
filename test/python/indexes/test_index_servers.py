"""The index after crashes and damage, on a standby and on a subscriber, on servers of its own."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg
import pytest
from conftest import RUN_FOLDER, run_as_server
from indexed import (
    EVERY_ROW,
    SMALL_PIECES,
    check,
    create_lines,
    is_clean,
    outcome,
    random_change,
    without_index,
)

from bench.database import Session, wait_until
from bench.shard_servers import start_server

PRIMARY, STANDBY = 6101, 6102
CALL = EVERY_ROW.format(table="lines")
VACUUM = "VACUUM (INDEX_CLEANUP ON) lines"


def folder(port):
    return RUN_FOLDER / f"server{port}"


def control(port, *action):
    run_as_server("pg_ctl", "-s", "-w", "-D", folder(port), "-l", folder(port) / "log", *action)


@pytest.fixture(scope="module", autouse=True)
def own_server():
    start_server(PRIMARY, "wal_level = logical", "wal_consistency_checking = 'generic'")
    with Session(port=PRIMARY) as session:
        session.run("CREATE EXTENSION IF NOT EXISTS pg_mine")


def change_and_vacuum(session, numbers, rounds):
    for _ in range(rounds):
        for _ in range(4):
            random_change(session, numbers)
        session.run(VACUUM)


@pytest.mark.parametrize("kind", ["", "UNLOGGED"])
def test_crashes_at_random_moments(kind):
    numbers = random.Random(kind)
    with Session(port=PRIMARY) as session:
        create_lines(session, 20000, kind)

    def work(seed):
        with suppress(psycopg.OperationalError), Session(port=PRIMARY) as session:
            change_and_vacuum(session, random.Random(seed), 10**9)

    for seed in range(1 if kind else 5):
        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work, seed)
            time.sleep(0.05 + 0.3 * numbers.random())
            control(PRIMARY, "stop", "-m", "immediate")
            working.result()
        control(PRIMARY, "start")
        with Session(port=PRIMARY) as session:
            session.run("INSERT INTO lines VALUES (1, 'p1', 1, 0)")
            check(session)
            session.run(VACUUM)
            assert is_clean(check(session))


def test_autovacuum_packs_new_pages():
    with Session(port=PRIMARY) as session:
        create_lines(session)
        session.run(
            "ALTER TABLE lines SET (autovacuum_enabled = on); INSERT INTO lines TABLE lines"
        )
        assert not is_clean(check(session))
        try:
            for setting in "autovacuum = on", "autovacuum_naptime = 1":
                session.run(f"ALTER SYSTEM SET {setting}")
            session.run("SELECT pg_reload_conf()")
            wait_until(lambda: "with 0% of the pages read" in check(session))
        finally:
            session.run("ALTER SYSTEM RESET ALL")
            control(PRIMARY, "restart")


@contextmanager
def standby():
    run_as_server("pg_basebackup", "-p", str(PRIMARY), "-D", folder(STANDBY), "-RNc", "fast")
    control(STANDBY, "start", "-o", f"-p {STANDBY} -c hot_standby_feedback=on")
    try:
        with Session(port=STANDBY) as session:
            yield session
    finally:
        control(STANDBY, "stop", "-m", "immediate")


def test_standby():
    numbers = random.Random(3)
    # The standby's feedback would keep a vacuum from marking the new pages as visible to all.
    with Session(port=PRIMARY) as primary:
        create_lines(primary, 6000)
    with Session(port=PRIMARY) as primary, standby() as replica:

        def catch_up():
            primary.run("SELECT txid_current()")
            position = primary.value("SELECT pg_current_wal_lsn()")
            wait_until(lambda: replica.value("SELECT pg_last_wal_replay_lsn() >= %s", position))

        assert is_clean(check(replica))
        primary.run("REINDEX TABLE lines")
        catch_up()
        assert is_clean(check(replica))
        for _ in range(10):
            replica.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
            expected = without_index(replica, CALL)
            held = "SELECT backend_xmin::text::bigint <= %s FROM pg_stat_replication"
            oldest = replica.value("SELECT txid_snapshot_xmin(txid_current_snapshot())")
            wait_until(lambda: primary.value(held, oldest))  # noqa: B023
            change_and_vacuum(primary, numbers, 3)
            catch_up()
            assert outcome(replica, CALL) == expected
            replica.run("COMMIT")
            check(replica)


def test_subscriber(db):
    numbers = random.Random(4)
    with Session(port=PRIMARY) as publisher:
        create_lines(publisher)
        create_lines(db, 0)
        publisher.run(
            "ALTER TABLE lines REPLICA IDENTITY FULL; CREATE PUBLICATION p FOR TABLE lines"
        )
        source = f"host={os.environ['PGHOST']} port={PRIMARY} user=postgres dbname=postgres"
        db.run(f"CREATE SUBSCRIPTION s CONNECTION '{source}' PUBLICATION p")
        try:
            for _ in range(6):
                change_and_vacuum(publisher, numbers, 1)
                digest = "SELECT count(*), sum(hashtext(lines::text)) FROM lines"
                wait_until(lambda: db.row(digest) == publisher.row(digest))  # noqa: B023
                check(db)
                db.run(VACUUM)
                check(db)
        finally:
            db.run("DROP SUBSCRIPTION s")
            db.run("DROP TABLE lines")


def test_damage_is_an_error_that_says_to_reindex():
    """Each of many copies of a table gets another flaw in its index, while the server is down."""
    numbers = random.Random(5)
    calls = {}
    with Session(port=PRIMARY) as session:
        session.run(SMALL_PIECES)
        create_lines(session, 3000)
        for number in range(120):
            table = f"copy_{number}"
            session.run(
                f"""CREATE TABLE {table} WITH (autovacuum_enabled = off) AS TABLE lines;
                CREATE INDEX {table}_mine ON {table} USING mine (basket, item) INCLUDE (store);
                DELETE FROM {table} WHERE ctid = '(0,1)'"""
            )
            calls[table] = session.value(f"SELECT pg_relation_filepath('{table}_mine')")
        expected = without_index(session, EVERY_ROW.format(table="copy_0"))
    control(PRIMARY, "stop", "-m", "fast")
    for number, path in enumerate(calls.values()):
        stored = bytearray((folder(PRIMARY) / path).read_bytes())
        page = numbers.randrange(len(stored) // 8192) * 8192
        used = int.from_bytes(stored[page + 12 : page + 14], "little")
        if number % 10 == 0:
            del stored[page:]
        elif number % 10 == 1:
            stored[page : page + 8192] = bytes(8192)
        elif number % 10 == 2:
            stored[page + 8160 + numbers.randrange(32)] ^= 1 << numbers.randrange(8)
        else:
            stored[page + numbers.randrange(used)] ^= 1 << numbers.randrange(8)
        (folder(PRIMARY) / path).write_bytes(stored)
    control(PRIMARY, "start")

    refused = 0
    with Session(port=PRIMARY) as session:
        for table in calls:
            call = EVERY_ROW.format(table=table)
            try:
                session.run(f"SELECT * FROM {call}")
            except psycopg.InternalError as error:
                assert error.sqlstate in ("XX001", "XX002") and "REINDEX" in error.diag.message_hint
                with suppress(psycopg.InternalError):
                    session.run(f"VACUUM {table}")
                session.run(f"REINDEX TABLE {table}")
                refused += 1
            assert outcome(session, call) == expected
            session.run(f"DROP TABLE {table}")
    assert refused > len(calls) / 2
