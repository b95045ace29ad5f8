"""Server-wide limits, and what one session sees of another's calls."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from conftest import RUN_FOLDER, choose_device, gpu_megabytes
from workloads import LONG, SHORT, digest

from bench.crowd import HELD, Crowd, give_up_gpu, server_wide
from bench.database import Session, wait_until

ENDLESS = LONG["count_itemsets"]
NOTHING = (0, 0, 0)
GPUS = ["emulated", "gpu"]


@pytest.fixture
def db(db, expected):
    """The shared session may still hold a GPU from another test."""
    give_up_gpu(db)
    return db


@contextmanager
def running(db, call, setup="SET pg_mine.device = cpu", way="cancel", **options):
    """Yields the pid of a session that runs this call until the block ends."""
    with Session(**options) as session, ThreadPoolExecutor() as pool:
        session.run(setup)
        pid = session.pid
        mining = pool.submit(session.run, f"SELECT count(*) FROM {call}")
        try:
            wait_until(lambda: mining.done() or progress(db, pid))
            yield pid
        finally:
            db.run(f"SELECT pg_{way}_backend({pid})")
        with pytest.raises((psycopg.errors.QueryCanceled, psycopg.errors.AdminShutdown)):
            mining.result()


def progress(db, pid):
    rows = db.rows("SELECT to_json(p) FROM mine_progress() p WHERE pid = %s", pid)
    return [row for (row,) in rows]


def helpers_of(db, pid):
    return db.value(
        f"""SELECT count(*) FROM pg_ls_dir('/proc/{pid}/task') task WHERE
        pg_read_file('/proc/{pid}/task/' || task || '/comm', 0, 20, true) ^@ 'pg_mine helper'"""
    )


@pytest.fixture(scope="module")
def roles():
    with Session() as session:
        session.run(
            """CREATE ROLE miner LOGIN; CREATE ROLE stranger; CREATE ROLE boss IN ROLE miner;
            CREATE ROLE watcher IN ROLE pg_read_all_stats; GRANT SELECT ON wide_lines TO miner"""
        )
        yield
        session.run("DROP OWNED BY miner; DROP ROLE miner, stranger, boss, watcher")


def test_progress_and_wait_event(db):
    with running(db, ENDLESS) as pid:
        wait_until(lambda: progress(db, pid)[0]["results"] > 0)
        (row,) = progress(db, pid)
        assert (row["function"], row["phase"], row["device"]) == ("count_itemsets", "mining", "cpu")
        assert row["rows_read"] == 500000
        assert row["memory_bytes"] > 500000
        assert 0 <= row["fraction_done"] < 1
        name = "PgMineCpu" if db.connection.info.server_version >= 170000 else "Extension"
        activity = f"""SELECT wait_event_type, wait_event, query_start <= '{row["started_at"]}'
            FROM pg_stat_activity WHERE pid = {pid}"""
        wait_until(lambda: db.row(activity) == ("Extension", name, True))
    assert db.rows("SELECT * FROM mine_progress()") == []
    db.run(digest(SHORT[0]))
    assert db.value(f"SELECT wait_event FROM pg_stat_activity WHERE pid = {db.pid}") is None


@pytest.mark.parametrize(
    "call",
    [
        LONG["association_rules"],
        LONG["time limits"],
        "association_rules('wide_lines', min_count => 2, top_k => 5, rank_by => 'lift')",
        "spam_mine('long_events', min_count => 2, target => 'closed')",
    ],
)
def test_patterns_count_before_they_are_rows(db, call):
    db.set(progress_interval="20ms", device="cpu")
    with ThreadPoolExecutor() as pool:
        mining = pool.submit(db.run, f"SELECT count(*) FROM {call}")
        try:
            wait_until(lambda: any("mining" in n and " 0 patterns" not in n for n in db.notices))
        finally:
            db.connection.cancel()
    assert isinstance(mining.exception(), psycopg.errors.QueryCanceled)


@pytest.mark.parametrize(
    ("role", "sees"), [("stranger", False), ("miner", True), ("boss", True), ("watcher", True)]
)
def test_other_roles_see_only_the_pid(db, roles, role, sees):
    with running(db, ENDLESS, user="miner") as pid, Session() as other:
        other.run(f"SET ROLE {role}")
        (row,) = progress(other, pid)
        assert [value is not None for value in row.values()] == [True] + [sees] * 9


def test_calls_share_the_threads(db):
    setup = "SET pg_mine.device = cpu; SET pg_mine.max_threads = 3"
    with server_wide(db, total_threads=3), ExitStack() as first:
        early = first.enter_context(running(db, ENDLESS, setup))
        wait_until(lambda: helpers_of(db, early) == 2)
        with running(db, ENDLESS, setup) as late:
            # A helper is counted before it starts, and has its name only once it runs.
            wait_until(lambda: helpers_of(db, late) == 1)
            assert progress(db, late)[0]["threads"] == 2
            db.run(f"{setup}; SET pg_mine.debug_force = eager_threads; {digest(SHORT[0])}")
            assert db.last_run()["threads"] == 1
            assert (helpers_of(db, late), db.row(HELD)[0]) == (1, 3)
            first.close()
            wait_until(lambda: helpers_of(db, late) == 2)


def test_calls_share_the_memory(db, expected):
    call = "count_itemsets('wide_lines', 0.3)"
    sleepy = "SELECT * FROM wide_lines UNION ALL SELECT 0, 0 FROM pg_sleep(100)"
    db.set(device="cpu", threads=1)
    answer = db.value(digest(call))
    limit = db.last_run()["peak_bytes"] + 300000
    with server_wide(db, total_memory_limit=f"{limit // 1024}kB"):
        with running(db, f"count_itemsets('{sleepy}', 0.5)") as pid:
            sleeps = f"SELECT wait_event = 'PgSleep' FROM pg_stat_activity WHERE pid = {pid}"
            wait_until(lambda: db.value(sleeps))
            with pytest.raises(psycopg.errors.OutOfMemory, match="total_memory_limit"):
                db.run(digest(call))
        assert db.value(digest(call)) == answer


@pytest.mark.parametrize("way", ["cancel", "terminate"])
@pytest.mark.parametrize("depth", [1, 2, 11])
def test_stopped_calls_return_what_they_held(db, way, depth):
    db.run(
        f"""CREATE OR REPLACE FUNCTION nested(depth int) RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN
        IF depth = 1 THEN RETURN (SELECT count(*) FROM {ENDLESS}); END IF;
        RETURN (SELECT count(*) FROM count_itemsets(format('SELECT 1, nested(%s)', depth - 1), 1));
        END $$"""
    )
    with running(db, f"nested({depth})", way=way) as pid:
        wait_until(lambda: progress(db, pid)[-1]["results"] > 0)
        assert len(progress(db, pid)) == min(depth, 8)
    wait_until(lambda: db.row(HELD) == NOTHING and not progress(db, pid))


@pytest.mark.parametrize(
    "name", ["total_threads", "total_memory_limit", "max_gpu_sessions", "gpu_idle_timeout"]
)
def test_no_way_around_a_limit(db, roles, name):
    call = "SELECT * FROM count_itemsets('wide_lines', 0.5)"
    show = f"SELECT setting FROM pg_settings WHERE name = 'pg_mine.{name}'"
    with server_wide(db, **{name: 50000}):
        with Session(user="miner") as session:
            session.run(f"SET pg_mine.{name} = 99999; {call}")
            assert session.value(show) == "50000"
            for command in "SET", "ALTER ROLE miner SET":
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    session.run(f"{command} pg_mine.{name} = 99999")
        with (
            Session(user="miner", options=f"-c pg_mine.{name}=99999") as session,
            pytest.raises(psycopg.errors.InsufficientPrivilege),
        ):
            session.run(call)


@pytest.mark.parametrize("name", GPUS)
def test_gpu_sessions_take_turns(db, expected, has_gpu, name):
    with server_wide(db, max_gpu_sessions=1), Session() as second:
        choose_device(second, name, has_gpu)
        with Session() as first:
            choose_device(first, name, has_gpu)
            first.run(digest(SHORT[0]))
            for call in SHORT[0], "(SELECT polyfit('{1,2}'::float8[], '{1,2}', 1)) fit":
                with pytest.raises(
                    psycopg.errors.ObjectNotInPrerequisiteState, match="max_gpu_sessions"
                ):
                    second.run(digest(call))
            assert "max_gpu_sessions" in str(second.rows("SELECT detail FROM mine_devices()"))
            with second.using(device="auto"):
                second.run("SELECT * FROM count_itemsets('wide_lines', 0.004)")
            assert (second.last_run()["device"], db.row(HELD)) == ("cpu", (0, 0, 1))
        wait_until(lambda: db.row(HELD) == NOTHING)
        assert second.value(digest(SHORT[0])) == expected[SHORT[0]]
        assert second.last_run()["device"] == "gpu"


@pytest.mark.parametrize("name", GPUS)
def test_an_idle_session_gives_the_gpu_back(db, expected, has_gpu, name):
    used = gpu_megabytes if name == "gpu" and has_gpu else lambda: 1000 * db.row(HELD)[2]
    with Session() as session:
        choose_device(session, name, has_gpu)
        session.run("SET pg_mine.max_gpu_sessions = 9; BEGIN")
        before = used()
        for _ in range(2):
            session.set(gpu_idle_timeout=0)
            assert {call: session.value(digest(call)) for call in SHORT} == expected
            assert (used() > before + 100, db.row(HELD)[2]) == (True, 1)
            session.set(gpu_idle_timeout="50ms")
            session.run(digest(SHORT[0]))
            wait_until(lambda: used() < before + 20 and db.row(HELD) == NOTHING)


def test_sixty_four_clients_with_random_cancels(db, expected, has_gpu):
    crowd = Crowd(
        {digest(call): answer for call, answer in expected.items()},
        f"-c pg_mine.debug_force=eager_threads,emulate_gpu={'off' if has_gpu else 'on'}",
    )
    limits = (5, 12 * 2**20, 3)

    def has_seen_enough():
        outcomes = ("right", "cancelled", "max_gpu_sessions")
        return all(crowd.outcomes[outcome] for outcome in outcomes) and all(crowd.most_held)

    with server_wide(
        db, total_threads=5, total_memory_limit="12MB", max_gpu_sessions=3, gpu_idle_timeout="20ms"
    ):
        crowd.run(db, 64, 6, ["cpu", "auto", "gpu"], has_seen_enough)
    assert has_seen_enough()
    assert "wrong" not in crowd.outcomes
    assert all(0 < held <= limit for held, limit in zip(crowd.most_held, limits, strict=True))
    assert "terminated by signal" not in (RUN_FOLDER / "log").read_text()
