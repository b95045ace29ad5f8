"""A path analyst's questions, beside calls that only read and beside plain SQL."""

import math

from bench import generated_data, large_tables, public_data
from bench.measure import (
    COUNTED,
    Bench,
    beside_baselines,
    check_equal,
    need_public_data,
    print_heading,
    print_row,
    time_once,
)

LOAN_STEPS = ["A_SUBMITTED", "A_PREACCEPTED", "A_ACCEPTED", "O_SENT", "A_APPROVED"]
PAGES = [f"/page/{n}" for n in (1, 2, 3, 4)]


def funnel_call(table: str, items: list[str]) -> str:
    return f"funnel('{table}', '{{{','.join(items)}}}')"


def path_questions(bench: Bench) -> None:
    """The loan log, beside a call that only reads it."""
    need_public_data()
    session = bench.session
    public_data.load_loans(session)
    session.run(
        """CREATE TABLE IF NOT EXISTS common_paths AS
            SELECT items, steps FROM spam_mine('loans', top_k => 1000)"""
    )
    public_data.load_loan_outcomes(session)
    session.run("VACUUM ANALYZE loans, common_paths, outcomes")
    calls = [
        "pattern_support('loans', 'common_paths')",
        "pattern_matches('loans', 'SELECT * FROM common_paths LIMIT 10')",
        funnel_call("loans", LOAN_STEPS),
        "contrast_sequences('outcomes', 'declined', 'true', excluding => '{A_DECLINED}')",
    ]
    beside_baselines(bench, {"spam_mine('loans', 1, max_len => 1)": calls}, device="cpu")


def shaping(bench: Bench) -> None:
    """Reading the clicks with each transform, and a funnel over them."""
    bench.session.run(f"SET max_parallel_workers_per_gather = {max(bench.workers)}")
    with large_tables.dropping(bench.session, large_tables.clicks(bench)) as table:
        tied = f"'SELECT *, visitor::int n FROM {table}', 1, order_col => 'n'"
        calls = [
            f"spam_mine({tied})",
            f"spam_mine('{table}', 1, session_gap => '30 days')",
            f"spam_mine('{table}', 1, collapse_repeats => true)",
            f"spam_mine({tied}, session_gap => '30 days', collapse_repeats => true)",
            funnel_call(table, PAGES),
        ]
        beside_baselines(bench, {f"spam_mine('{table}', 1)": calls}, device="cpu")
    bench.session.run("RESET max_parallel_workers_per_gather")


def joined_funnel(table: str, items: list[str]) -> str:
    """Each step is the first such event from the step before on. No item may come twice."""
    steps = [
        f"""s0 AS (SELECT id, min(at) AS at, NULL::interval gap
            FROM e WHERE item = '{items[0]}' GROUP BY id)"""
    ]
    steps += [
        f"""s{n} AS (SELECT id, min(e.at) AS at, min(e.at - s.at) gap
            FROM s{n - 1} s JOIN e USING (id)
            WHERE item = '{item}' AND e.at >= s.at GROUP BY id)"""
        for n, item in enumerate(items[1:], 1)
    ]
    median = "percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('epoch', gap))"
    rows = " UNION ALL ".join(
        f"SELECT count(*), {median} median_gap FROM s{n}" for n in range(len(items))
    )
    return (
        f"(WITH e(id, at, item) AS NOT MATERIALIZED (TABLE {table}), {', '.join(steps)} {rows}) f"
    )


def windowed_funnel(table: str, items: list[str]) -> str:
    query = f"""SELECT *, '-infinity'::timestamptz t0 FROM {table} e(id, at, item)
        WHERE item = ANY('{{{",".join(items)}}}')"""
    for n, item in enumerate(items, 1):
        first = f"min(at) FILTER (WHERE item = '{item}' AND at >= t{n - 1}) OVER (PARTITION BY id)"
        query = f"SELECT *, {first} t{n} FROM ({query}) e"
    steps = ", ".join(f"({n}, t{n}, t{n} - t{max(n - 1, 1)})" for n in range(1, len(items) + 1))
    median = "percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('epoch', gap))"
    return f"""(SELECT count(t), {median} median_gap
        FROM (SELECT DISTINCT ON (id) * FROM ({query}) e) e,
        LATERAL (VALUES {steps}) s(n, t, gap) GROUP BY n) f"""


def funnels(bench: Bench) -> None:
    """funnel beside the same counts and medians in SQL, which gets a work_mem of 256MB."""
    need_public_data()
    session = bench.session
    session.run(
        f"SET work_mem = '256MB'; SET max_parallel_workers_per_gather = {max(bench.workers)}"
    )
    print_heading("table", "funnel s", "self-joins s", "ratio", "window functions s", "ratio")
    with large_tables.dropping(session, large_tables.clicks(bench)) as clicks:
        for table, items in (public_data.load_loans(session), LOAN_STEPS), (clicks, PAGES):
            session.run(f"ANALYZE {table}")
            ours, joins, windows = (
                bench.query(f"SELECT sum(count), round(sum(median_gap)) FROM {way(table, items)}")
                for way in (funnel_call, joined_funnel, windowed_funnel)
            )
            check_equal(ours.result, joins.result, windows.result)
            print_row(
                table,
                ours.seconds,
                joins.seconds,
                joins.seconds / ours.seconds,
                windows.seconds,
                windows.seconds / ours.seconds,
            )
    session.run("RESET work_mem; RESET max_parallel_workers_per_gather")


def windowed_next_steps(table: str, seconds: str) -> str:
    """The rows of next_steps but for its probability. `seconds` turns a gap into a number."""
    return f"""WITH steps AS (
            SELECT id, item, lag(item) OVER w AS before, at - lag(at) OVER w AS gap,
                lead(item) OVER w IS NULL AS is_last
            FROM {table} e(id, at, item) WINDOW w AS (PARTITION BY id ORDER BY at, item))
        SELECT array_remove(ARRAY[previous], NULL) AS previous, next, count(*),
            count(DISTINCT id) AS sequences,
            percentile_cont(0.5) WITHIN GROUP (ORDER BY {seconds.format("gap")}) AS median_gap
        FROM (SELECT id, before AS previous, item AS next, gap FROM steps
              UNION ALL SELECT id, item, NULL, NULL FROM steps WHERE is_last) transitions
        GROUP BY transitions.previous, next"""


def cohorts_and_steps(bench: Bench) -> None:
    """Whole calls on the clicks, without an index."""
    session = bench.session
    with large_tables.dropping(session, large_tables.clicks(bench)) as clicks:
        steps = f"'{{{','.join(PAGES)}}}'"
        cohorts = f"$$SELECT visitor % 1000 AS cohort, * FROM {clicks}$$, 'cohort'"
        beside_baselines(
            bench,
            {
                f"funnel('{clicks}', {steps})": [f"funnel_by({cohorts}, {steps})"],
                f"spam_mine('{clicks}', 1, max_len => 1)": [f"next_steps('{clicks}')"],
            },
        )


def windowed_steps(bench: Bench) -> None:
    """next_steps on the clicks beside one run of window functions, with a work_mem of 256MB."""
    session = bench.session
    with large_tables.dropping(session, large_tables.clicks(bench)) as clicks:
        totals = "SELECT count(*), sum(count), sum(sequences), round(sum(median_gap)::numeric, -3)"
        ours = bench.query(f"{totals} FROM next_steps('{clicks}')")
        windowed = windowed_next_steps(clicks, "date_part('epoch', {})")
        session.run("SET work_mem = '256MB'")
        theirs = time_once(lambda: session.row(f"{totals} FROM ({windowed}) w"))
        session.run("RESET work_mem")
        # A few clicks have the same time, and lead() makes two steps of those.
        pairs = zip(ours.result, theirs.result, strict=True)
        check_equal(True, *(math.isclose(a, b, rel_tol=1e-4) for a, b in pairs))
        ratio = theirs.seconds / ours.seconds
        print(f"\nWindow functions take {theirs.seconds:.3g} s, {ratio:.3g} times next_steps.")


def alarms(bench: Bench, count: int) -> str:
    """An alarm every 3 s, of 1,000 kinds. One in 500 begins the chain 1, 2, 3."""
    kind = "CASE WHEN n % 500 IN (0, 4, 9) THEN n % 500 / 4 + 1 ELSE 4 + floor(997 * random()) END"
    row = f"timestamptz '2025-01-01' + (n + random()) * interval '3 seconds', 'alarm ' || {kind}"
    return generated_data.computed(bench.session, "alarms", "at timestamptz, code text", count, row)


def episodes(bench: Bench) -> None:
    """One stream, with about 20 events in a window, beside a call that only reads its rows."""
    print_heading(
        "events", "reading s", "episodes s", "reads", "rows", "with a window of a month s"
    )
    for count in bench.scaled(1_000_000), bench.scaled(10_000_000):
        with large_tables.dropping(bench.session, alarms(bench, count)) as table:
            read = bench.query(f"{COUNTED}('SELECT 1, code FROM {table}', 1)")
            found, wide = (
                bench.query(f"SELECT count(*) FROM episodes('{table}', '{span}')")
                for span in ("1 minute", "30 days")
            )
            ratio = found.seconds / read.seconds
            print_row(count, read.seconds, found.seconds, ratio, found.result[0], wide.seconds)
