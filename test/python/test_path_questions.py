"""Shaped sequences, given patterns, funnels and contrasts, against their definitions."""

import random
import statistics
from collections import Counter
from fractions import Fraction
from itertools import accumulate, groupby, pairwise, product

import pytest
from conftest import needs_public_data
from exact_sequences import TIMES, UNITS, as_text, earliest_matches
from workloads import PARALLEL_READ

from bench import public_data


def shape(rows, shaping):
    """Gives each session of one id's rows as its steps, and whether it has the label."""

    def place(row):
        tie = row["tie"] if "order_col" in shaping else 0
        return row["step"], 9 if tie is None else tie

    sessions = []
    for (time, _), group in groupby(sorted(rows, key=place), place):
        if not sessions or time - sessions[-1][-1][0] > shaping.get("session_gap", 99):
            sessions.append([])
        group = list(group)
        items = sorted({row["item"] for row in group} - {None})
        sessions[-1].append((time, items, any(row["won"] for row in group)))
    for steps in sessions:
        kept = [
            step[:2]
            for before, step in pairwise([(0, None), *steps])
            if "collapse_repeats" not in shaping or before[1] != step[1]
        ]
        yield kept, any(step[2] for step in steps)


class Paths:
    def __init__(self, db, kind, seed):
        generator = random.Random(f"{kind} {seed}")
        choices = {
            "id": range(16),
            "step": range(-6, 7),
            "item": [*"aaaabbc", None],
            "tie": [0, 1, None],
            "won": [True, *[False] * 9],
        }
        rows = [
            {name: generator.choice(among) for name, among in choices.items()} for _ in range(150)
        ]
        db.create(
            "visits", "id int, step int, item text, tie int, won bool", map(dict.values, rows)
        )
        if seed == 3:
            db.run(PARALLEL_READ)

        time, bound = TIMES[kind]
        names = generator.sample(["min_gap", "max_gap", "max_span", "max_skip"], seed % 3)
        limits = {name: generator.randint(0, 2 if name == "min_gap" else 5) for name in names}
        names = generator.sample(["order_col", "session_gap", "collapse_repeats"], 1 + seed % 3)
        shaping = {name: generator.randint(0, 3) for name in names}
        fixed = {
            "order_col": "'tie'",
            "collapse_repeats": "true",
            "max_skip": limits.get("max_skip"),
        }
        self.arguments = ", ".join(
            f"{name} => {fixed.get(name, bound.format(n))}"
            for name, n in (limits | shaping).items()
        )
        self.allows_ties = limits.get("min_gap", 0) == 0
        self.columns = f"id, {time}, item" + (", tie::numeric" if "order_col" in shaping else "")
        self.source = f"$$SELECT {self.columns} FROM visits$$"
        self.texts = dict(db.rows(f"SELECT step, ({time})::text FROM visits"))
        self.sessions = [
            (id, earliest_matches(steps, limits), won)
            for id in range(16)
            for steps, won in shape([row for row in rows if row["id"] == id], shaping)
        ]
        self.counts = Counter(pattern for _, found, _ in self.sessions for pattern in found)


@pytest.fixture(params=[(kind, seed) for kind in TIMES for seed in range(4)], ids=str)
def paths(request, db):
    paths = Paths(db, *request.param)
    paths.unit = UNITS[request.param[0]]
    return paths


def as_arrays(pattern):
    return [item for step in pattern for item in step], [
        n for n, step in enumerate(pattern, 1) for _ in step
    ]


def test_mining_counts_sessions(db, paths):
    found = db.rows(
        f"""SELECT pattern, count, total FROM spam_mine({paths.source}, min_count => 2,
            max_len => 3,
            excluding => '{{c}}', min_steps => 1, max_steps => 2, {paths.arguments})"""
    )
    assert sorted(found) == sorted(
        (as_text(pattern), count, len(paths.sessions))
        for pattern, count in paths.counts.items()
        if count >= 2 and len(pattern) <= 2 and "c" not in as_text(pattern)
    )


def test_given_patterns(db, paths):
    patterns = [*paths.counts, (("a",), ("z",)), (("c",), ("c",), ("c",))]
    db.create("given", "items text[], steps int2[]", map(as_arrays, patterns))
    found = db.rows(
        f"""SELECT pattern, items, steps, count
            FROM pattern_support({paths.source}, 'given', {paths.arguments})"""
    )
    assert sorted(found) == sorted(
        (as_text(pattern), *as_arrays(pattern), paths.counts[pattern]) for pattern in patterns
    )
    found = db.rows(
        f"""SELECT pattern, sequence_id, times
            FROM pattern_matches({paths.source}, 'given', {paths.arguments})"""
    )
    assert sorted(found) == sorted(
        (as_text(pattern), str(id), [paths.texts[time] for time in matches[pattern]])
        for pattern in patterns
        for id, matches, _ in paths.sessions
        if pattern in matches
    )


def earliest_with_ties(found, items, allows_ties):
    """Each way to join neighbouring items into steps is a pattern, unless it repeats one there."""
    matches = []
    for cuts in product([True, False] if allows_ties else [True], repeat=len(items) - 1):
        step_of = list(accumulate([0, *cuts]))
        pattern = tuple(
            tuple(sorted(item for item, own in zip(items, step_of, strict=True) if own == step))
            for step in range(step_of[-1] + 1)
        )
        if pattern in found:
            matches.append([found[pattern][step] for step in step_of])
    return min(matches, default=None)


@pytest.mark.parametrize("items", ["aba", "bac", "bcz"])
def test_funnel(db, paths, items):
    expected, counts = [], []
    for n, item in enumerate(items, 1):
        matches = [
            times
            for _, found, _ in paths.sessions
            if (times := earliest_with_ties(found, items[:n], paths.allows_ties))
        ]
        gaps = [paths.unit * (times[-1] - times[-2]) for times in matches if n > 1]
        counts.append(len(matches))
        by_step = counts[-1] / counts[-2] if n > 1 and counts[-2] else None
        median = pytest.approx(statistics.median(gaps), rel=1e-15) if gaps else None
        expected.append((n, item, counts[-1], counts[-1] / counts[0], by_step, median))
    assert (
        db.rows(f"SELECT * FROM funnel({paths.source}, %s, {paths.arguments})", list(items))
        == expected
    )


@needs_public_data
def test_a_loan_is_approved_registered_and_activated_at_once(db):
    steps = ["A_SUBMITTED", "A_APPROVED", "A_REGISTERED", "A_ACTIVATED"]
    found = db.rows(f"SELECT count FROM funnel('{public_data.load_loans(db)}', %s)", steps)
    assert found == [(13087,), (2246,), (2246,), (2246,)]


def smaller_patterns(pattern):
    for at, step in enumerate(pattern):
        for item in step:
            rest = tuple(other for other in step if other != item)
            yield tuple(filter(None, (*pattern[:at], rest, *pattern[at + 1 :])))


def test_contrast(db, paths):
    won = Counter(pattern for _, found, won in paths.sessions if won for pattern in found)
    share = Fraction(sum(won for _, _, won in paths.sessions), len(paths.sessions))
    rates = {pattern: Fraction(won[pattern], count) for pattern, count in paths.counts.items()}
    best = sorted(
        (
            pattern
            for pattern, rate in rates.items()
            if rate > share and all(rates.get(part, 0) < rate for part in smaller_patterns(pattern))
        ),
        key=lambda pattern: (
            share * paths.counts[pattern] - won[pattern],
            -won[pattern],
            sum(map(len, pattern)),
            as_arrays(pattern),
        ),
    )
    found = db.rows(
        f"""SELECT pattern, count, other_count FROM contrast_sequences(
            $$SELECT won, {paths.columns} FROM visits$$, 'won', 'true', 6,
            max_len => 3, alpha => 1, {paths.arguments})"""
    )
    assert found == [
        (as_text(pattern), won[pattern], paths.counts[pattern] - won[pattern])
        for pattern in best[:6]
    ]
