"""Many clients that mine at once and cancel at random, under server-wide limits."""

import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from bench import generated_data
from bench.database import Session, wait_until
from bench.measure import Bench, check_equal, print_heading, print_row

CANCELLED_SHARE = 0.2
SECONDS = 6
HELD = """SELECT greatest(helper_threads, (SELECT sum(threads - 1) FROM mine_progress())),
    greatest(memory_bytes, (SELECT sum(memory_bytes) FROM mine_progress())), gpu_sessions
    FROM mine_totals()"""


def give_up_gpu(session: Session) -> None:
    """A session takes up a new timeout with its next call."""
    with session.connection.transaction():
        session.run("SET LOCAL pg_mine.gpu_idle_timeout = 1; SET LOCAL pg_mine.device = cpu")
        session.run("SELECT * FROM count_itemsets('SELECT 1, 1', 1)")
    wait_until(lambda: session.row(HELD) == (0, 0, 0))


@contextmanager
def server_wide(session: Session, **settings: object) -> Iterator[None]:
    def reload(expected: int) -> None:
        session.run("SELECT pg_reload_conf()")
        in_file = "SELECT count(*) FROM pg_settings WHERE name ^@ 'pg_mine.' AND sourcefile > ''"
        wait_until(lambda: session.value(in_file) == expected)

    session.run("LOAD 'pg_mine'")
    for name, value in settings.items():
        session.run(f"ALTER SYSTEM SET pg_mine.{name} = '{value}'")
    reload(len(settings))
    try:
        yield
    finally:
        for name in settings:
            session.run(f"ALTER SYSTEM RESET pg_mine.{name}")
        reload(0)


@dataclass
class Crowd:
    """Each query has one value. An outcome is right, wrong, cancelled or the limit in an error."""

    answers: Mapping[str, object]
    options: str | None = None
    outcomes: Counter[str] = field(default_factory=Counter)
    most_held: tuple[int, ...] = (0, 0, 0)
    lock: threading.Lock = field(default_factory=threading.Lock)
    is_over: threading.Event = field(default_factory=threading.Event)

    def ask(self, session: Session, query: str, device: str) -> str:
        try:
            session.run(f"SET pg_mine.device = {device}")
            return "right" if session.value(query) == self.answers[query] else "wrong"
        except psycopg.errors.QueryCanceled:
            return "cancelled"
        except (psycopg.errors.OutOfMemory, psycopg.errors.ObjectNotInPrerequisiteState) as error:
            for limit in "total_memory_limit", "max_gpu_sessions":
                if limit in (error.diag.message_primary or ""):
                    return limit
            raise

    def client(self, session: Session, seed: int, devices: list[str]) -> None:
        """A cancel that comes too late for its call may strike the next one."""
        generator = random.Random(seed)
        timers = []
        seconds = 0.1
        while not self.is_over.is_set():
            start = time.monotonic()
            if generator.random() < CANCELLED_SHARE:
                delay = generator.uniform(0, seconds)
                timers.append(threading.Timer(delay, session.connection.cancel))
                timers[-1].start()
            query = generator.choice(list(self.answers))
            outcome = self.ask(session, query, generator.choice(devices))
            with self.lock:
                self.outcomes[outcome] += 1
            seconds = time.monotonic() - start
        for timer in timers:
            timer.cancel()
            timer.join()

    def run(
        self,
        watcher: Session,
        clients: int,
        seconds: float,
        devices: list[str],
        has_seen_enough: Callable[[], bool] = lambda: True,
    ) -> None:
        """Runs for so long, and on a busy machine until it has seen enough, or for two minutes.

        Afterwards the idle sessions must hold nothing, which takes a gpu_idle_timeout.
        """
        sessions = [Session(options=self.options) for _ in range(clients)]
        start = time.monotonic()
        with ThreadPoolExecutor(clients) as pool:
            runs = [pool.submit(self.client, s, n, devices) for n, s in enumerate(sessions)]
            try:
                while time.monotonic() - start < (seconds if has_seen_enough() else 120):
                    self.most_held = tuple(map(max, self.most_held, map(int, watcher.row(HELD))))
                    time.sleep(0.005)
            finally:
                self.is_over.set()
        for run in runs:
            run.result()
        wait_until(lambda: watcher.row(HELD) == (0, 0, 0))
        check_equal(watcher.rows("SELECT * FROM mine_progress()"), [])
        for session in sessions:
            session.connection.close()


def pgbench_latencies() -> list[float]:
    """In milliseconds, of up to 500 look-ups a second, without their wait behind earlier ones."""
    with tempfile.TemporaryDirectory() as folder:
        command = f"pgbench -n -S -c 4 -R 500 -T {SECONDS} -l".split()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        lines = [line for log in Path(folder).iterdir() for line in log.read_text().splitlines()]
    return [(int(fields[2]) - int(fields[6])) / 1000 for fields in map(str.split, lines)]


def crowd(bench: Bench) -> None:
    """Mixed miners with a fifth of them cancelled, beside pgbench's look-ups."""
    session = bench.session
    baskets = generated_data.dense_quest(session, 20_000)
    lines = generated_data.random_lines(session, 200_000)
    events = generated_data.quest(session, "sequences", 10_000, 100, (2.5, 10))
    calls = [
        f"count_itemsets('{baskets}', 0.03)",
        f"frequent_itemsets('{baskets}', 0.04, target => 'closed')",
        f"association_rules('{lines}', min_count => 5, top_k => 100, rank_by => 'lift')",
        f"related_items('{lines}')",
        f"spam_mine('{events}', 0.01)",
        f"sequential_rules('{events}', 0.01, 0.2, max_gap => 3)",
    ]
    queries = [f"SELECT sum(hashtext(ROW(f.*)::text)) FROM {call} f" for call in calls]
    with session.using(device="cpu"):
        answers = {query: session.value(query) for query in queries}
    devices = ["cpu", "auto", "gpu"] if session.has_gpu() else ["cpu"]
    give_up_gpu(session)
    cores = int(session.value("SHOW pg_mine.total_threads"))
    subprocess.run(["pgbench", "-iq"], check=True, capture_output=True)
    print_heading(
        *("clients", "total_threads", "most helpers", "most MB", "most GPU sessions", "right"),
        *("cancelled", "refused", "pgbench median ms", "99th percentile ms"),
    )
    few, many = max(cores // 4, 1), 64
    for clients, cap in (0, cores), (few, 9999), (few, few), (many, 9999), (many, few):
        limits = (cap, 512 * 2**20, 4)
        each = Crowd(answers)
        with (
            server_wide(
                session,
                total_threads=cap,
                total_memory_limit="512MB",
                max_gpu_sessions=limits[2],
                gpu_idle_timeout="1s",
            ),
            ThreadPoolExecutor() as pool,
        ):
            latencies = pool.submit(pgbench_latencies)
            if clients > 0:
                each.run(session, clients, SECONDS, devices)
        outcomes, (helpers, memory, gpu_sessions) = each.outcomes, each.most_held
        check_equal(outcomes["wrong"], 0)
        check_equal(tuple(map(max, limits, each.most_held)), limits)
        percentiles = statistics.quantiles(latencies.result(), n=100)
        print_row(
            *(clients, cap, helpers, memory // 2**20, gpu_sessions),
            *(outcomes.pop("right", 0), outcomes.pop("cancelled", 0), outcomes.total()),
            *(percentiles[49], percentiles[98]),
        )
