"""A path analyst's questions, beside calls that only read and beside plain SQL."""

from bench import large_tables, public_data
from bench.measure import (
    Bench,
    beside_baselines,
    check_equal,
    need_public_data,
    print_heading,
    print_row,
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
