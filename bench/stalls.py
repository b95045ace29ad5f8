"""The search for questions that cost much more than a wider or an easier one."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import psycopg

from bench.database import Session
from bench.drawn_questions import (
    Arguments,
    Question,
    as_other_function,
    draw_question,
    load_sources,
)
from bench.measure import Bench, need_public_data, print_heading, print_row

QUESTIONS = 2000
OTHER_QUESTIONS = 600
LONGEST_SECONDS = 2.0
NOTICED_SECONDS = 0.05
TIMES_THE_WIDER = 5
TIMES_THE_TOLD = 10


@dataclass(frozen=True)
class Outcome:
    seconds: float
    ending: Arguments | None
    """The threshold that a full top k ends at. It is None if the call was stopped."""


def lift_timeout(session: Session) -> None:
    """A timeout of a few milliseconds can strike even this."""
    while True:
        with suppress(psycopg.errors.QueryCanceled):
            session.run("RESET statement_timeout")
            return


def run_once(session: Session, question: Question, seconds: float) -> Outcome:
    rank = str(question.base.get("rank_by")).strip("'")
    measure, threshold = {
        "confidence": ("confidence", "minconf"),
        "lift": ("lift", "min_lift"),
    }.get(rank, ("count", "min_count"))
    if question.function == "high_utility_itemsets":
        measure, threshold = "value", "min_value"
    elif question.function.endswith("_matches"):
        measure = "1"
    session.run(f"SET statement_timeout = {round(1000 * seconds) + 1}")
    start = time.perf_counter()
    try:
        rows, least = session.row(f"SELECT count(*), min({measure}) FROM {question}")
    except (psycopg.errors.QueryCanceled, psycopg.errors.OutOfMemory):
        return Outcome(max(seconds, time.perf_counter() - start), None)
    except psycopg.errors.ProgramLimitExceeded:
        return Outcome(time.perf_counter() - start, None)
    finally:
        elapsed = time.perf_counter() - start
        lift_timeout(session)

    # A maximal pattern depends on its threshold, so a higher one asks another question.
    is_cut = rows == question.base.get("top_k") and question.base.get("target") != "'maximal'"
    is_cut &= not question.function.endswith("_by")
    return Outcome(elapsed, {threshold: least} if is_cut else {})


def finishes_within(session: Session, question: Question, seconds: float) -> Outcome | None:
    outcome = run_once(session, question, seconds)
    return outcome if outcome.ending is not None and outcome.seconds < seconds else None


def told(question: Question, ending: Arguments) -> Question:
    filters = {name: value for name, value in question.filters.items() if name not in ending}
    return replace(question, base=question.base | ending, filters=filters)


def find_stalls(session: Session, question: Question) -> Iterator[tuple[str, float, str, float]]:
    """Gives each stall's kind, the call's seconds, and what is faster with its seconds."""
    outcome = run_once(session, question, LONGEST_SECONDS)
    if NOTICED_SECONDS < outcome.seconds < LONGEST_SECONDS / 4:
        outcome = min(
            outcome, run_once(session, question, LONGEST_SECONDS), key=lambda run: run.seconds
        )
    if outcome.seconds <= NOTICED_SECONDS:
        return
    if outcome.ending is None and "top_k" in question.base:
        yield "stopped", outcome.seconds, "", 0
    if outcome.ending:
        easier = told(question, outcome.ending)
        if fast := finishes_within(session, easier, outcome.seconds / TIMES_THE_TOLD):
            yield "top k", outcome.seconds, f"given {outcome.ending}", fast.seconds
    for name in question.filters:
        fast = finishes_within(session, question.without(name), outcome.seconds / TIMES_THE_WIDER)
        if not fast:
            continue

        # A filter that rejects the best results makes a top k search below them.
        goes_deeper = fast.ending and fast.ending != outcome.ending
        kind = "a deeper top k" if goes_deeper else "filter"
        yield kind, outcome.seconds, f"without {name}", fast.seconds


def stalls(bench: Bench) -> None:
    """Calls that take far longer than a wider or an easier one, on one thread and for up to 2 s."""
    need_public_data()
    session = bench.session
    sources = list(load_sources(bench))
    for source in sources:
        session.create(f"{source.table}_items", "item text", zip(source.items))
    stalled: set[int] = set()
    kinds: Counter[str] = Counter()
    count = bench.scaled(QUESTIONS + OTHER_QUESTIONS)
    print_heading("kind", "call", "seconds", "faster", "seconds")
    with session.using(threads=1, device="cpu"):
        for seed in range(count):
            draw = random.Random(seed)
            question = draw_question(draw, draw.choice(sources))
            if seed >= bench.scaled(QUESTIONS):
                question = as_other_function(draw, question)

            # The time that the source's own query takes is no part of a stall.
            timed = question
            if question.extra:
                rows = question.extra.format(question.source.table)
                session.run(f"DROP TABLE IF EXISTS drawn; CREATE TEMP TABLE drawn AS {rows}")
                timed = replace(question, extra="TABLE drawn")
            for kind, seconds, faster, fast_seconds in find_stalls(session, timed):
                kinds[kind] += 1
                stalled.add(seed)
                print_row(kind, f"`{question}`", seconds, faster, fast_seconds)
    print(f"\n{len(stalled)} of {count} calls stall; by kind: {dict(kinds)}")
