"""Cohorts, drill-downs, next steps and episodes, against their definitions."""

import random
import statistics
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations_with_replacement, groupby, pairwise

import psycopg
import pytest
from conftest import needs_public_data
from exact_sequences import TIMES, UNITS
from workloads import PARALLEL_READ

from bench import paths as path_benchmarks
from bench import peer_paths, public_data

CASES = [(kind, seed) for kind in TIMES for seed in range(5)]


def literal(items):
    return "'{" + ",".join(items) + "}'"


def median(gaps, unit):
    return pytest.approx(unit * statistics.median(gaps), rel=1e-15) if gaps else None


class Log:
    """Random rows, and their sessions under random shaping. A step is its time and its rows."""

    def __init__(self, db, kind, seed, ids=14, steps=12, shapes=True):
        self.numbers = numbers = random.Random(f"{kind} {seed}")
        choices = {
            "id": range(ids),
            "step": range(-6, steps - 6),
            "item": [*"aaaabbbccdx", None],
            "tie": [0, 1, None],
            "cohort": [3, 12, 7, None],
        }
        rows = [{name: numbers.choice(of) for name, of in choices.items()} for _ in range(170)]
        db.create("log", "id int, step int, item text, tie int, cohort int", map(dict.values, rows))
        if seed == 3:
            db.run(PARALLEL_READ)
        self.time, self.bound = TIMES[kind]
        self.unit = UNITS[kind]
        self.texts = dict(db.rows(f"SELECT step, ({self.time})::text FROM log"))

        names = ["order_col", "session_gap", "collapse_repeats"] * shapes + ["excluding"]
        chosen = {name for name in names if numbers.random() < 0.4}
        pause = numbers.randint(1, 3)
        spelled = {
            "order_col": "'tie'",
            "session_gap": self.bound.format(pause),
            "collapse_repeats": "true",
            "excluding": "'{x, d}'",
        }
        self.arguments = "".join(f", {name} => {spelled[name]}" for name in sorted(chosen))
        self.columns = f"id, {self.time}, item" + (", tie" if "order_col" in chosen else "")

        def place(row):
            tie = row["tie"] if "order_col" in chosen else 0
            return row["id"], row["step"], 9 if tie is None else tie

        kept = [row for row in rows if "excluding" not in chosen or row["item"] not in ("x", "d")]
        steps = [
            (key[0], (key[1], list(own))) for key, own in groupby(sorted(kept, key=place), place)
        ]
        self.sessions = []
        for (last_id, before), (id, step) in pairwise([(None, None), *steps]):
            if id != last_id or ("session_gap" in chosen and step[0] - before[0] > pause):
                self.sessions.append((id, [step]))
            elif "collapse_repeats" not in chosen or items_of(step) != items_of(before):
                self.sessions[-1][1].append(step)

    def source(self, more=""):
        return f"$$SELECT {self.columns}{more} FROM log$$"


def items_of(step):
    return sorted({row["item"] for row in step[1]} - {None})


def earliest_match(steps, items, limits):
    """Tries every choice of steps. Items of one step count in the funnel's order, each once."""
    for places in combinations_with_replacement(range(len(steps)), len(items)):
        times = [steps[at][0] for at in places]
        between = steps[places[0] + 1 : places[-1]]
        if (
            all(item in items_of(steps[at]) for item, at in zip(items, places, strict=True))
            and len(set(zip(items, places, strict=True))) == len(items)
            and all(
                (limits["min_gap"][n] or 0) <= later - earlier
                and later - earlier
                <= (99 if limits["max_gap"][n] is None else limits["max_gap"][n])
                for n, (earlier, later) in enumerate(pairwise(times))
            )
            and all(b - a - 1 <= limits.get("max_skip", 99) for a, b in pairwise(places))
            and times[-1] - times[0] <= limits.get("max_span", 99)
            and not any(set(limits.get("without", "")) & set(items_of(step)) for step in between)
        ):
            return times
    return None


def random_limits(log, gaps):
    numbers, bound = log.numbers, log.bound.format
    limits, arguments = {}, log.arguments
    for name, most in ("min_gap", 2), ("max_gap", 6):
        form = numbers.choice(["none", "one", "array"])
        own = [numbers.choice([None, *range(most + 1)]) for _ in range(gaps)]
        own[0] = numbers.randint(0, most)
        limits[name] = {"none": [None] * gaps, "one": own[:1] * gaps, "array": own}[form]
        if form != "none":
            array = ", ".join("NULL" if n is None else bound(n) for n in own)
            arguments += f", {name} => {bound(own[0]) if form == 'one' else f'ARRAY[{array}]'}"
    for name, value, text in (
        ("max_span", 7, bound(7)),
        ("max_skip", 2, "2"),
        ("without", "cx", "'{c, x, missing}'"),
    ):
        if numbers.random() < 0.4:
            limits[name] = value
            arguments += f", {name} => {text}"
    return limits, arguments


def funnel_rows(items, matches, unit):
    """`matches` has, for each sequence, the earliest match of each beginning that it has."""
    counts = [sum(len(own) > n for own in matches) for n in range(len(items))]
    for n, item in enumerate(items):
        gaps = [own[n][-1] - own[n][-2] for own in matches if len(own) > n > 0]
        by_step = counts[n] / counts[n - 1] if n > 0 and counts[n - 1] else None
        yield n + 1, item, counts[n], counts[n] / counts[0], by_step, median(gaps, unit)


@pytest.mark.parametrize(("kind", "seed"), CASES)
@pytest.mark.parametrize("items", ["abab", "bac"])
def test_funnels(db, kind, seed, items):
    log = Log(db, kind, seed)
    limits, arguments = random_limits(log, len(items) - 1)
    entered = []
    for id, steps in log.sessions:
        own = [earliest_match(steps, items[:n], limits) for n in range(1, len(items) + 1)]
        if own := list(filter(None, own)):
            first = next(step[1] for step in steps if items[0] in items_of(step))
            cohort = min(row["cohort"] or 99 for row in first if row["item"] == items[0])
            entered.append((id, cohort, own))

    call = f"{literal(items)}{arguments}"
    assert db.rows(f"SELECT * FROM funnel({log.source()}, {call})") == list(
        funnel_rows(items, [own for _, _, own in entered], log.unit)
    )
    assert db.rows(f"SELECT * FROM funnel_by({log.source(', cohort')}, 'cohort', {call})") == [
        (None if cohort == 99 else str(cohort), *row)
        for cohort in sorted({cohort for _, cohort, _ in entered})
        for row in funnel_rows(items, [own for _, its, own in entered if its == cohort], log.unit)
    ]
    assert sorted(db.rows(f"SELECT * FROM funnel_matches({log.source()}, {call})")) == sorted(
        (str(id), len(own), [log.texts[time] for time in own[-1]]) for id, _, own in entered
    )


@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_next_steps(db, kind, seed):
    """A depth of 20 is too much for the digits of a word."""
    log = Log(db, kind, seed)
    depth, least = [(1, 1), (2, 1), (3, 2), (1, 3), (20, 1)][seed]
    gaps, holders, totals = defaultdict(list), defaultdict(set), Counter()
    for number, (_, steps) in enumerate(log.sessions):
        steps = [(step[0], " + ".join(items_of(step))) for step in steps if items_of(step)]
        for at, (time, name) in enumerate([*steps, (None, None)] if steps else []):
            previous = tuple(name for _, name in steps[max(at - depth, 0) : at])
            gaps[previous, name].append(time - steps[at - 1][0] if previous and name else None)
            holders[previous, name].add(number)
            totals[previous] += 1
    found = db.rows(f"SELECT * FROM next_steps({log.source()}, {depth}, {least}{log.arguments})")
    assert len(found) == len({(tuple(row[0]), row[1]) for row in found})
    assert {(tuple(row[0]), row[1]): row[2:] for row in found} == {
        key: (
            len(own),
            len(holders[key]),
            len(own) / totals[key[0]],
            median([gap for gap in own if gap is not None], log.unit),
        )
        for key, own in gaps.items()
        if len(own) >= least
    }


def exact_episodes(streams, span, least, min_lift, max_len):
    """Maps each episode to its row's count, prefix_count, lift and spans."""
    heads = [(steps, at) for steps in streams for at in range(len(steps))]

    def span_from(steps, at, items):
        end = at
        for item in items:
            later = range(end + 1, len(steps))
            end = next((n for n in later if item in steps[n][1]), None)
            if end is None or steps[end][0] - steps[at][0] > span:
                return None
        return steps[end][0] - steps[at][0]

    def spans(items):
        own = (span_from(s, at, items[1:]) for s, at in heads if items[0] in s[at][1])
        return [span for span in own if span is not None]

    alphabet = sorted({item for steps in streams for _, items in steps for item in items})
    followed = {
        item: sum(span_from(*head, item) is not None for head in heads) for item in alphabet
    }
    found, open_ones = {}, list(alphabet)
    for prefix in open_ones:
        for item in alphabet if len(prefix) < max_len else ():
            own, before = spans(prefix + item), len(spans(prefix))
            lift = own and Fraction(len(own) * len(heads), before * followed[item])
            if len(own) >= least and lift >= min_lift:
                found[prefix + item] = (len(own), before, lift, own)
                open_ones.append(prefix + item)
    return found


FILTERS = {
    "": lambda items: True,
    ", starts_with => 'b'": lambda items: items[0] == "b",
    ", ends_with => 'c'": lambda items: items[-1] == "c",
    ", containing => '{a, c}'": lambda items: {"a", "c"} <= set(items),
    ", containing_any => '{d, c}'": lambda items: {"d", "c"} & set(items),
}


@pytest.mark.parametrize(("kind", "seed"), CASES)
def test_episodes(db, kind, seed):
    ids = 1 + seed % 2 * 2
    log = Log(db, kind, seed, ids, steps=140 // ids, shapes=False)
    span, least = log.numbers.randint(2, 9), log.numbers.randint(1, 4)
    streams = [[(step[0], items_of(step)) for step in steps] for _, steps in log.sessions]
    for min_lift in (1.125, 1, 0.5, 0)[seed % 4 :]:
        if exact := exact_episodes(streams, span, least, Fraction(min_lift), 4):
            break
    source = log.source().replace("id, ", "" if ids == 1 else "id, ", 1)
    assert exact
    for condition, passes in FILTERS.items():
        expected = [
            (
                " -> ".join(f"{{{item}}}" for item in items),
                *(list(items), len(items), count, before, count / before),
                *(pytest.approx(float(lift), rel=1e-15), median(spans, log.unit)),
            )
            for items, (count, before, lift, spans) in exact.items()
            if passes(items)
        ]
        expected.sort(key=lambda row: (-row[3], -row[2], row[1]))
        call = f"""SELECT * FROM episodes({source}, {log.bound.format(span)}, min_count => {least},
            min_lift => {min_lift}, max_len => 4{condition}{log.arguments}"""
        assert db.rows(f"{call}) ORDER BY count DESC, length DESC, items") == expected
        assert db.rows(f"{call}, top_k => 7)") == expected[:7]


def test_arrays_lose_their_excluded_items_before_positions_count(db):
    source = "$$SELECT 1, '{a, x, x, b, a}'::text[]$$"
    call = f"funnel_matches({source}, '{{a, b, a}}', max_gap => '{{1, 1}}', excluding => '{{x}}')"
    assert db.rows(f"SELECT * FROM {call}") == [("1", 3, ["1", "2", "3"])]


def test_a_window_that_holds_most_of_the_stream(db):
    events = "$$SELECT n, abs(hashint4(n)) % {} FROM generate_series(1, 300000) n$$".format
    assert db.rows(f"SELECT * FROM episodes({events(100)}, 250000)") == []
    with pytest.raises(psycopg.OperationalError, match="the search is too large") as caught:
        db.run(f"SELECT * FROM episodes({events(25000)}, 250000)")
    assert caught.value.sqlstate == "54000" and "max_span" in caught.value.diag.message_hint


@needs_public_data
def test_next_steps_of_the_loans_agree_with_window_functions(db):
    table = f"(SELECT case_id, n, activity FROM {public_data.load_loan_log(db)})"
    ours = f"SELECT previous, next, count, sequences, median_gap FROM next_steps($${table}$$)"
    theirs = path_benchmarks.windowed_next_steps(table, "{}")
    assert sorted(db.rows(ours), key=str) == sorted(db.rows(theirs), key=str)


def test_funnels_agree_with_clickhouse(db):
    chdb = pytest.importorskip("chdb")
    for seed in range(5):
        Log(db, "int", seed, ids=25, steps=30)
        rows = db.rows("SELECT id, step + 6, item FROM log WHERE item IS NOT NULL")
        levels = peer_paths.window_funnel_levels(chdb, rows, "abc", 2 + 3 * seed)
        call = (
            f"funnel_matches('SELECT id, step, item FROM log', '{{a,b,c}}',"
            f" max_span => {2 + 3 * seed})"
        )
        assert dict(db.rows(f"SELECT sequence_id::int, reached FROM {call}")) == levels


def test_episodes_agree_with_emma(db):
    if not peer_paths.SPMF:
        pytest.skip("PG_MINE_SPMF does not name SPMF's jar")
    numbers = random.Random(1)
    events = [(time, numbers.randint(1, 6)) for time in sorted(numbers.sample(range(1, 900), 400))]
    db.create("stream", "at int, item int", events)
    ours = "SELECT items::int[], count FROM episodes('stream', 5, 3, min_lift => 0, max_len => 9)"
    assert {tuple(items): count for items, count in db.rows(ours)} == peer_paths.emma(events, 6, 3)
