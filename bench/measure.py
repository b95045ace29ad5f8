"""Medians, checks and tables."""

import importlib
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import psycopg

from bench import public_data
from bench.database import Session

PHASES = ("read_ms", "mine_ms", "emit_ms")
LISTED = "SELECT count(*), sum(count) FROM"
COUNTED = "SELECT sum(itemsets), sum(itemsets * length) FROM count_itemsets"


class Skip(Exception):
    """This machine lacks something that the benchmark needs."""


@dataclass
class Timing:
    seconds: float
    result: Any
    run: dict[str, Any] = field(default_factory=dict)

    @property
    def reading(self) -> float:
        return float(self.run["read_ms"]) / 1000

    @property
    def mining(self) -> float:
        return float(self.run["mine_ms"]) / 1000


def time_once(action: Callable[[], Any]) -> Timing:
    """Of a list only the length is kept, and freeing it is not timed."""
    start = time.perf_counter()
    result = action()
    seconds = time.perf_counter() - start
    return Timing(seconds, len(result) if isinstance(result, list) else result)


def median(timings: Sequence[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


@dataclass
class Bench:
    session: Session
    repeats: int
    scale: float
    workers: Sequence[int]
    speedups: dict[str, float] = field(default_factory=dict)
    """Headline ratios, for the chart."""

    def scaled(self, rows: int) -> int:
        return round(rows * self.scale)

    def time(self, action: Callable[[], Any]) -> Timing:
        """The median run. Short actions get more runs, as they vary more."""
        timings: list[Timing] = []
        while len(timings) < self.repeats or (
            len(timings) < 5 * self.repeats and sum(each.seconds for each in timings) < 0.3
        ):
            timings.append(time_once(action))
        return median(timings)

    def query(self, query: str, **settings: object) -> Timing:
        """Times a query of one row, with the medians of what mine_last_run() says of it."""
        runs: list[dict[str, Any]] = []

        def action() -> tuple[Any, ...]:
            cursor = self.session.connection.execute(
                f"{query}; SELECT to_json(r) FROM mine_last_run() r".encode()
            )
            row = cursor.fetchone() or ()
            cursor.nextset()
            runs.extend(record for (record,) in cursor.fetchall())
            return tuple(row)

        with self.session.using(**settings):
            timing = self.time(action)
        if runs:
            medians = {phase: statistics.median(run[phase] for run in runs) for phase in PHASES}
            timing.run = runs[-1] | medians
        return timing

    def within(self, seconds: float, measure: Callable[[], Timing]) -> Timing | None:
        """Gives up on a query that takes 0.1 s longer than this."""
        self.session.run(f"SET statement_timeout = {round(1000 * seconds) + 100}")
        try:
            return measure()
        except psycopg.errors.QueryCanceled:
            return None
        finally:
            self.session.run("RESET statement_timeout")

    def need_gpu(self) -> None:
        if not self.session.has_gpu():
            raise Skip("no GPU")


def beside_baselines(bench: Bench, calls: dict[str, list[str]], **settings: object) -> None:
    """Prints each baseline, and then its calls. A call is whatever can follow FROM."""
    print_heading("call", "rows", "seconds", "times the baseline")
    for baseline, others in calls.items():
        timings = [
            bench.query(f"SELECT count(*) FROM {call}", **settings) for call in (baseline, *others)
        ]
        for call, timing in zip((baseline, *others), timings, strict=True):
            ratio = "baseline" if call == baseline else timing.seconds / timings[0].seconds
            print_row(f"`{call}`", timing.result[0], timing.seconds, ratio)


def need_public_data() -> None:
    if not public_data.IS_PRESENT:
        raise Skip(public_data.ABSENT)


def peer(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Skip(f"{module} is not installed") from error


def check_equal(*answers: object) -> None:
    if any(answer != answers[0] for answer in answers):
        raise AssertionError(f"the answers differ: {answers}")


def show(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_heading(*columns: str) -> None:
    print("\n| " + " | ".join(columns) + " |\n" + "| --- " * len(columns) + "|", flush=True)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(show, cells)) + " |", flush=True)


def print_ratios(label: str, ratios: Sequence[float]) -> float:
    mean = statistics.geometric_mean(ratios)
    print(f"\n{label}: geometric mean {show(mean)}, lowest {show(min(ratios))}", flush=True)
    return mean
