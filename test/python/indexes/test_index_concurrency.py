"""Calls beside writers and vacuums: stopped at each step, and then at random."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg
import pytest
from indexed import (
    EVERY_ROW,
    SMALL_PIECES,
    check,
    create_lines,
    index_note,
    outcome,
    random_change,
    session_with_lines,
    without_index,
)

from bench.database import Session, wait_until

CALL = EVERY_ROW.format(table="lines")
VACUUM = "VACUUM (INDEX_CLEANUP ON) lines"

# The numbers of IndexStep, in src/pg/index/pages.h.
READ_STEPS = range(1, 6)
REPACK_STEPS = range(11, 16)

# Each page has room for such a row, as an update may use what the fill factor has left.
WRITES = {
    "insert": "INSERT INTO lines SELECT 3, 'p3', 5, 0 FROM generate_series(1, 300)",
    "delete": "DELETE FROM lines WHERE basket % 8 = 1",
    "update": "UPDATE lines SET store = store + 1 WHERE basket % 8 = 2",
    "hot update": "UPDATE lines SET note = note + 1 WHERE basket % 8 = 3",
}

db = session_with_lines


@contextmanager
def stopped_at(step, db, session, action):
    """Runs the block while the session's action waits at a step. It gives the action's future."""
    pid = session.pid
    session.run("SET pg_mine.debug_force = index_pauses")
    db.run("SELECT pg_advisory_lock(%s)", step)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(action)
        try:
            wait_until(lambda: db.pid in db.value("SELECT pg_blocking_pids(%s)", pid))
            yield running
        finally:
            db.run("SELECT pg_advisory_unlock(%s)", step)
        running.exception()


@pytest.mark.parametrize("step", READ_STEPS)
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("is_before", [True, False], ids=["before", "after"])
def test_a_write_and_a_vacuum_during_a_read(db, step, write, is_before):
    """A write before the snapshot is cleaned up during the read. One after it must stay unseen."""
    if is_before:
        db.run(WRITES[write])
    expected = without_index(db, CALL)
    with Session() as reader:
        with stopped_at(step, db, reader, lambda: outcome(reader, CALL)) as reading:
            if not is_before:
                db.run(WRITES[write])
            db.run(VACUUM)
        assert reading.result() == expected
    check(db)


@pytest.mark.parametrize("step", READ_STEPS)
def test_a_stripe_is_overwritten_during_a_read(db, step):
    expected = without_index(db, CALL)
    with Session() as reader:
        reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with stopped_at(step, db, reader, lambda: outcome(reader, CALL)) as reading:
            for rows in 4000, 9000, 20000:
                db.run(f"INSERT INTO lines SELECT 1, 'p1', 1, 0 FROM generate_series(1, {rows})")
                db.run(VACUUM)
        assert reading.result() == expected
        assert outcome(reader, CALL) == expected


@pytest.mark.parametrize("step", REPACK_STEPS)
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("is_cancelled", [False, True], ids=["finished", "cancelled"])
def test_a_write_and_a_read_during_a_repack(db, step, write, is_cancelled):
    db.run(WRITES["update"])
    with Session() as vacuum, Session() as old:
        with stopped_at(step, db, vacuum, lambda: vacuum.run(VACUUM)) as vacuuming:
            old.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
            expected = without_index(old, CALL)
            db.run(WRITES[write])
            check(db)
            if is_cancelled:
                db.run("SELECT pg_cancel_backend(%s)", vacuum.pid)
                wait_until(vacuuming.done)
        assert (vacuuming.exception() is not None) == is_cancelled
        assert outcome(old, CALL) == expected
    check(db)

    # Without a repack, the pages become all-visible, and only the page map is left to tell.
    db.run("VACUUM (INDEX_CLEANUP OFF) lines")
    check(db)
    db.run(VACUUM)
    check(db)


@pytest.mark.parametrize("step", REPACK_STEPS)
def test_writes_during_a_concurrent_build(db, step):
    db.run("DROP INDEX lines_mine")
    create = "CREATE INDEX CONCURRENTLY ON lines USING mine (basket, item) INCLUDE (store)"
    with Session() as builder, stopped_at(step, db, builder, lambda: builder.run(create)) as build:
        for write in WRITES.values():
            db.run(write)
        assert index_note(db, CALL) is None
    build.result()
    check(db)
    db.run(VACUUM)
    check(db)


def test_a_repack_between_two_rows_of_one_statement(db):
    """The statement reports only its first row of a page, so the repack must leave that page."""
    rows = "(VALUES (1, 0), (2, 99)) v(n, step), pg_advisory_xact_lock_shared(step)"
    insert = f"INSERT INTO lines SELECT n, 'p1', 1, 0 FROM {rows}"
    with Session() as writer, stopped_at(99, db, writer, lambda: writer.run(insert)) as writing:
        db.run(VACUUM)
    writing.result()
    db.run("VACUUM (INDEX_CLEANUP OFF) lines")
    check(db)


def test_seeded_writers_vacuums_and_old_snapshots(db):
    create_lines(db, 6000)
    is_done = threading.Event()

    def write(seed):
        numbers = random.Random(seed)
        with Session() as session:
            while not is_done.wait(0.004):
                with suppress(psycopg.errors.DeadlockDetected):
                    random_change(session, numbers)

    def vacuum():
        numbers = random.Random(0)
        with Session() as session:
            session.run(SMALL_PIECES)
            while not is_done.wait(0.005):
                session.run(f"VACUUM (INDEX_CLEANUP {numbers.choice(['ON', 'ON', 'OFF'])}) lines")

    def read(repeats, snapshots):
        """Returns how many calls have used packed pages."""
        used = 0
        with Session() as session:
            for _ in range(snapshots):
                session.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
                first = outcome(session, CALL)
                assert first == without_index(session, CALL)
                for _ in range(repeats):
                    assert outcome(session, CALL) == first
                used += "with 100%" not in index_note(session, CALL)
                session.run("COMMIT")
        return used

    with ThreadPoolExecutor(5) as pool:
        changing = [pool.submit(write, 1), pool.submit(write, 2), pool.submit(vacuum)]
        try:
            readers = [pool.submit(read, 0, 150), pool.submit(read, 12, 20)]
            assert all(reader.result() > 0 for reader in readers)
        finally:
            is_done.set()
        for task in changing:
            task.result()
    db.run(VACUUM)
    check(db)
