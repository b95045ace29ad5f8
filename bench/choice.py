"""How well pg_mine.device = auto chooses."""

import time
from functools import partial
from pathlib import Path

from bench import generated_data, public_data
from bench.database import Session
from bench.generated_data import QUEST_BASKETS, million_sequences, sparse_quest
from bench.measure import Bench, Timing, check_equal, median, print_heading, print_row, time_once


def generated_jobs(session: Session) -> dict[str, str]:
    large = generated_data.dense_quest(session, QUEST_BASKETS)
    small = generated_data.dense_quest(session, QUEST_BASKETS // 10)
    matrix = generated_data.random_matrix(session, 25_600, 200, 0.15)
    lines = generated_data.random_lines(session, 10_000_000)
    return {
        "Quest 2M at 0.1": f"frequent_itemsets('{large}', 0.1)",
        "Quest 2M at 0.02": f"frequent_itemsets('{large}', 0.02)",
        "Quest 200K at 0.02, counted": f"count_itemsets('{small}', 0.02)",
        "sparse Quest 1M, counted": f"count_itemsets('{sparse_quest(session)}', 0.0002)",
        "10M lines at 0.0001": f"frequent_itemsets('{lines}', 0.0001)",
        "sequences 1M at 0.02": f"spam_mine('{million_sequences(session)}', 0.02)",
        "bibit 256 x 2": f"bibit('{matrix}', 256, 2)",
        "bibit 8 x 6": f"bibit('{matrix}', 8, 6)",
    }


def public_jobs(session: Session) -> dict[str, str]:
    jobs = {}
    for answer in public_data.hardest_answers("itemsets"):
        table = public_data.load_basket_arrays(session, answer.dataset)
        arguments = f"min_count => {answer.threshold}, target => '{answer.target}'"
        jobs[f"{answer.dataset}, {answer.target}"] = f"frequent_itemsets('{table}', {arguments})"
    for answer in public_data.hardest_answers("sequences"):
        if answer.target == "all":
            table = public_data.load_events(session, answer.dataset)
            jobs[answer.dataset] = f"spam_mine('{table}', min_count => {answer.threshold})"
    return jobs


def in_fresh_session(query: str, device: str, timeout: str) -> Timing:
    session = Session()
    process = Path(f"/proc/{session.pid}")
    try:
        with session:
            session.run(f"LOAD 'pg_mine'; SET pg_mine.device = {device}")
            session.run(f"SET statement_timeout = '{timeout}'")
            return time_once(partial(session.row, query))
    finally:
        # A process that is still leaving CUDA slows the next one's start.
        while process.exists():
            time.sleep(0.005)


def time_on(bench: Bench, query: str, device: str, state: str) -> Timing:
    if state == "warm":
        return bench.query(query, device=device)
    timeout = bench.session.value("SHOW statement_timeout")
    return median([in_fresh_session(query, device, timeout) for _ in range(bench.repeats)])


def auto(bench: Bench) -> None:
    """Whole calls in seconds. A device is stopped at 1.5 times auto's time, plus 0.1 s."""
    bench.need_gpu()
    print_heading("job", "session", "cpu", "gpu", "auto", "ms behind the better")
    for name, call in (generated_jobs(bench.session) | public_jobs(bench.session)).items():
        query = f"SELECT count(*) FROM {call}"
        bench.session.run(query)  # or the first device would pay for cold caches
        for state in "warm", "fresh":
            chosen = time_on(bench, query, "auto", state)
            forced = [
                bench.within(1.5 * chosen.seconds, partial(time_on, bench, query, device, state))
                for device in ("cpu", "gpu")
            ]
            finished = [timing for timing in forced if timing]
            check_equal(chosen.result, *(timing.result for timing in finished))
            best = min((timing.seconds for timing in finished), default=chosen.seconds)
            print_row(
                name,
                state,
                *(timing.seconds if timing else "stopped" for timing in forced),
                chosen.seconds,
                round(1000 * (chosen.seconds - best)),
            )
