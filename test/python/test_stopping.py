"""A call that is stopped at any moment leaves nothing behind."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from conftest import MEGABYTE, choose_device, gpu_megabytes, run_as_server, status
from workloads import LONG, SHORT, digest

from bench.database import Session, wait_until

PF_EXITING = 4


def live_threads(session):
    """The names of the backend's threads. One that has been joined can still be listed for a
    moment, but the kernel has marked it as exiting by then."""
    names = []
    for task in Path(f"/proc/{session.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = (task / "stat").read_text().partition("(")[2].rpartition(")")
            if not int(rest.split()[6]) & PF_EXITING:
                names.append(name)
    return sorted(names)


def descriptors(session):
    """Those of relations are the server's own cache."""
    links = run_as_server("ls", "-l", f"/proc/{session.pid}/fd").splitlines()
    return sum("/base/" not in link or "pgsql_tmp" in link for link in links)


def signal_once_running(pid, way, delay):
    """A backend ignores a cancel that comes before its statement does."""
    with Session() as other:
        state = "SELECT state FROM pg_stat_activity WHERE pid = %s"
        wait_until(lambda: other.value(state, pid) == "active")
        time.sleep(delay)
        other.run(f"SELECT pg_{way}_backend({pid})")


def stop(db, call, way, delay):
    with ThreadPoolExecutor() as pool:
        if way == "timeout":
            db.run(f"SET statement_timeout = {round(1000 * delay) + 20}")
        else:
            pool.submit(signal_once_running, db.pid, way, delay)
        with pytest.raises(
            psycopg.errors.AdminShutdown if way == "terminate" else psycopg.errors.QueryCanceled
        ):
            db.run(f"SELECT count(*) FROM {call}" if call[0] != "(" else f"SELECT * FROM {call}")
    if way == "timeout":
        db.run("RESET statement_timeout")


@pytest.fixture(scope="module", params=["cpu", "emulated", "gpu"])
def unshared(request, has_gpu):
    """A session of its own for each device. One that has had a GPU has a thread that waits to give
    it back, and that thread and the driver's would end at any moment of a later test."""
    with Session() as session:
        choose_device(session, request.param, has_gpu)
        session.set(max_results=0, gpu_idle_timeout=0)
        session.uses_gpu = request.param == "gpu"
        yield session


@pytest.mark.parametrize("name", LONG)
def test_cancel_and_timeout(unshared, expected, name):
    generator = random.Random(name)
    db, uses_gpu = unshared, unshared.uses_gpu
    stop(db, LONG[name], "timeout", 0.3)
    if uses_gpu:
        db.has_gpu()  # waits for CUDA's start, which has a thread of its own
    before = live_threads(db), descriptors(db)
    memory = status(db, "RssAnon")

    def grows_on_gpu():
        gpu_memory = gpu_megabytes() if uses_gpu else 0
        for way in "cancel", "timeout", "cancel":
            stop(db, LONG[name], way, generator.uniform(0.01, 0.25))
        return uses_gpu and gpu_megabytes() > gpu_memory + 34

    # Another program may take memory on the card now and then. A leak would grow every time.
    assert not all(grows_on_gpu() for _ in range(5))
    assert (live_threads(db), descriptors(db)) == before
    assert uses_gpu or before[0] == ["postgres"]
    assert status(db, "RssAnon") < memory + 16 * MEGABYTE
    assert "pg_mine helper" not in live_threads(db)
    call = generator.choice(SHORT)
    assert db.value(digest(call)) == expected[call]


def test_the_emulated_gpu_leaves_no_claim_on_a_real_one(expected, has_gpu):
    if has_gpu:
        pytest.skip("a real GPU is rightly kept")
    with Session() as session:
        with session.using(device="gpu", force="emulate_gpu=on"):
            session.run(digest(SHORT[0]))
        assert not session.has_gpu()
        assert "pg_mine lease" not in live_threads(session)


def test_helpers_are_seen_while_they_run(db, expected):
    """Shows that the check for threads left behind can fail."""
    db.set(device="cpu", max_threads=3)
    with ThreadPoolExecutor() as pool:
        mining = pool.submit(db.run, f"SELECT count(*) FROM {LONG['count_itemsets']}")
        try:
            wait_until(lambda: live_threads(db).count("pg_mine helper") == 2)
        finally:
            db.connection.cancel()
        assert isinstance(mining.exception(), psycopg.errors.QueryCanceled)
    assert "pg_mine helper" not in live_threads(db)


@pytest.mark.parametrize("device_name", ["cpu", "gpu"])
@pytest.mark.parametrize("name", LONG)
def test_terminate(db, has_gpu, expected, device_name, name):
    """Some of the moments fall into CUDA's start."""
    with Session() as victim:
        choose_device(victim, device_name, has_gpu)
        victim.set(max_results=0)
        pid = victim.pid
        stop(victim, LONG[name], "terminate", random.Random(name).uniform(0.02, 0.7))
    wait_until(lambda: not Path(f"/proc/{pid}").exists())
    assert db.value(digest(SHORT[0])) == expected[SHORT[0]]


@pytest.mark.long
def test_ten_thousand_calls_leave_memory_flat(db, any_device, expected):
    def call_many(count):
        for n in range(count):
            call = SHORT[n % len(SHORT)]
            assert db.value(digest(call)) == expected[call]

    call_many(20 * len(SHORT))
    memory = status(db, "RssAnon")
    call_many(10_000 if any_device == "cpu" else 1000)
    assert status(db, "RssAnon") < memory + 2 * MEGABYTE


@pytest.mark.parametrize(
    "name",
    [
        "reading",
        "apriori_gpu",
        "itemset_support",
        "time limits",
        "sequence_matches",
        "rule_support",
    ],
)
def test_growth_stays_within_the_memory_limit(expected, name):
    limit = 64 * MEGABYTE
    with Session() as session:
        session.set(device="cpu", memory_limit=limit)
        session.run(
            "SET jit = off; SELECT count(*) FROM wide_lines UNION SELECT count(*) FROM long_events"
        )
        session.run("SET work_mem = '256kB'")  # the source's own, which the limit leaves out
        session.run(digest(SHORT[0]))
        before = status(session, "VmRSS") - status(session, "RssShmem")
        with pytest.raises(psycopg.errors.OutOfMemory, match="memory_limit"):
            session.run(f"SELECT count(*) FROM {LONG[name]}")
        # The shared buffers that the source's scan touches are the server's.
        assert status(session, "VmHWM") - status(session, "RssShmem") - before <= 1.1 * limit


FEWER_RULES = "association_rules('SELECT * FROM wide_lines WHERE basket < 2000', 0.01)"


@pytest.mark.parametrize(
    ("device_name", "call", "megabytes"),
    [
        ("cpu", "frequent_itemsets('wide_lines', 0.02)", 3),
        ("emulated", "frequent_itemsets('wide_lines', 0.02)", 6),
        *((name, FEWER_RULES, 6) for name in ("cpu", "emulated", "gpu")),
    ],
)
def test_a_tight_limit_narrows_the_search(db, has_gpu, expected, device_name, call, megabytes):
    """On one thread the peaks are the same every time."""
    choose_device(db, device_name, has_gpu)
    db.set(threads=1)
    roomy = db.value(digest(call))
    assert db.last_run()["peak_bytes"] > megabytes << 20
    db.set(memory_limit=f"{megabytes}MB")
    assert db.value(digest(call)) == roomy
    assert db.last_run()["peak_bytes"] <= megabytes << 20


@pytest.mark.parametrize("device_name", ["emulated", "gpu"])
@pytest.mark.parametrize(("limit", "algorithm"), [("64MB", "levels"), ("3MB", "tiles")])
def test_a_class_larger_than_the_gpu_limit(db, has_gpu, device_name, limit, algorithm):
    """The baskets fit either limit, but the lists of the last item's class only the larger."""
    source = "SELECT b, i FROM generate_series(1, 3000) b, generate_series(1, 100) i"
    call = f"count_itemsets('{source} WHERE (b + i) % 101 > 0', min_count => 2900, max_len => 3)"
    choose_device(db, device_name, has_gpu)
    db.set(force="representation=lists", gpu_memory_limit=limit)
    assert db.rows(f"SELECT * FROM {call} ORDER BY 1") == [(1, 100), (2, 4950), (3, 161700)]
    assert algorithm in db.last_run()["algorithm"]


@pytest.mark.parametrize("device_name", ["emulated", "gpu"])
def test_bitmaps_larger_than_the_gpu_limit(db, has_gpu, device_name):
    source = "SELECT ARRAY[n % 97, n % 89 + 100, n % 7 + 200] FROM generate_series(1, 200000) n"
    query = digest(f"frequent_itemsets('{source}', 0.001)")
    db.set(device="cpu")
    on_cpu = db.value(query)
    choose_device(db, device_name, has_gpu)
    db.set(gpu_memory_limit=f"{193 * 200000 // 8 // 4 // 1024}kB")
    assert db.value(query) == on_cpu
    assert "blocks" in db.last_run()["algorithm"]
    with db.using(force="apriori_counting=bitmaps"):
        assert db.value(query.replace("frequent_itemsets", "apriori_gpu")) == on_cpu

    db.set(gpu_memory_limit="1kB")
    with pytest.raises(psycopg.errors.OutOfMemory, match="GPU memory"):
        db.run(query)
    db.set(device="auto")
    assert db.value(query.replace("frequent_itemsets", "apriori_gpu")) == on_cpu
    assert db.last_run()["device"] == "cpu"


def test_many_items_do_not_flood_the_queue(db, any_device):
    db.set(memory_limit="16MB")
    source = "SELECT ARRAY[n, 3001 - n] FROM generate_series(1, 1500) n"
    assert db.value(f"SELECT count(*) FROM spam_mine('{source}', min_count => 1)") == 4500


def test_temp_file_limit_ends_a_runaway(db):
    db.run("SET temp_file_limit = '8MB'; SET pg_mine.max_results = 0")
    with pytest.raises(psycopg.errors.ConfigurationLimitExceeded):
        db.run(f"SELECT count(*) FROM {LONG['writing']}")


@pytest.mark.parametrize("name, phase", [("reading", "reading"), ("count_itemsets", "mining")])
def test_progress(db, expected, name, phase):
    db.set(progress_interval="20ms")
    stop(db, LONG[name], "timeout", 1.5)
    assert any(f"{phase}, about" in notice and "patterns so far" in notice for notice in db.notices)


def test_progress_says_what_would_shorten_the_search(db, expected):
    hints = []

    def note(notice):
        hints.append(notice.message_hint or "")

    db.set(progress_interval="20ms")
    db.connection.add_notice_handler(note)
    stop(db, LONG["count_itemsets"], "timeout", 1.5)
    db.connection.remove_notice_handler(note)
    assert any("min_count" in hint for hint in hints)
