"""Calls with a mine index beside the same calls without, and what the index costs."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from bench import generated_data
from bench.database import Session
from bench.large_tables import CLICK, CLICK_COLUMNS, GROCER_LINES, PRODUCT, clicks, dropping
from bench.measure import (
    LISTED,
    Bench,
    Timing,
    check_equal,
    peer,
    print_heading,
    print_row,
    time_once,
)

VIEWERS = 16
CHAIN_COLUMNS = "basket uuid, item text, store int, day date, price numeric"
CHAIN_INDEX = "USING mine (basket, item) INCLUDE (store, day)"
CLICKS_INDEX = "USING mine (visitor, at, page)"
STEPS = ("/page/1", "/page/2", "/page/3")
FUNNEL = f"{LISTED} funnel('clicks', '{{{','.join(STEPS)}}}', max_span => '90 days')"


def chain_row(lines: int) -> str:
    """The grocer in 1,000 stores. Every other line is one of 12 products of its basket's theme."""
    themed = "(hashint8(n / 10) & 2147483647) % 500 * 100 + floor(12 * random())::int"
    return (
        f"md5((n / 10)::text)::uuid, 'product ' || CASE n % 2 WHEN 0 THEN {PRODUCT}"
        f" ELSE {themed} END,"
        " (hashint8(-n / 10) & 2147483647) % 1000, date '2025-01-01' + (n * 365.0"
        f" / {lines} - 0.5)::int,"
        " round(10 * random()::numeric, 2)"
    )


def chain(bench: Bench) -> str:
    lines = bench.scaled(GROCER_LINES)
    return generated_data.computed(bench.session, "chain", CHAIN_COLUMNS, lines, chain_row(lines))


def top_pairs(rest: str = "") -> str:
    source = f"$$SELECT basket, item FROM chain {rest}$$"
    return f"{LISTED} frequent_itemsets({source}, top_k => 20, min_len => 2, max_len => 2)"


def seconds_of(session: Session, statement: str) -> float:
    return time_once(lambda: session.run(statement)).seconds


def compare(bench: Bench, name: str, call: str, **settings: object) -> Timing:
    plain, indexed = bench.query(call, use_index="off", **settings), bench.query(call, **settings)
    check_equal(plain.result, indexed.result)
    ratio = plain.seconds / indexed.seconds
    print_row(name, plain.seconds, indexed.seconds, indexed.reading, ratio, indexed.run["device"])
    return indexed


def compare_sessions(bench: Bench, name: str, count: int, is_new: bool) -> None:
    """So many sessions call at once. Those that are not new have called before."""

    def run_all(use_index: str) -> float:
        with ExitStack() as stack, ThreadPoolExecutor(count) as pool:
            options = f"-c pg_mine.use_index={use_index}"
            sessions = [stack.enter_context(Session(options=options)) for _ in range(count)]
            for _ in range(1 if is_new else 2 if use_index == "off" else 4):
                start = time.perf_counter()
                check_equal(*pool.map(lambda session: session.row(top_pairs()), sessions))
            return time.perf_counter() - start

    plain = run_all("off")
    indexed = sorted(run_all("on") for _ in range(bench.repeats))[bench.repeats // 2]
    print_row(name, plain, indexed, "", plain / indexed, "")


def print_call_heading() -> None:
    print_heading("call", "without s", "with s", "of which reading", "times as fast", "device")


def build(bench: Bench, table: str, definition: str, call: str) -> Callable[[], None]:
    """Creates the index, and returns a function that prints what that took."""
    session = bench.session
    session.run("SET max_parallel_workers_per_gather = 0")
    with session.using(threads=1, device="cpu"):
        serial = seconds_of(session, call)
    session.run("RESET max_parallel_workers_per_gather")
    built = seconds_of(session, f"CREATE INDEX {table}_mine ON {table} {definition}")
    sizes = session.row(f"SELECT pg_relation_size('{table}_mine'), pg_relation_size('{table}')")
    return lambda: print(
        f"\nThe index has {sizes[0] >> 20:,} MB, {sizes[0] / sizes[1]:.1%} of the table."
        f" Building it took {built:.3g} s, {built / serial:.2f} times a serial call."
    )


def after_changes(bench: Bench, table: str, call: str, row: str) -> None:
    """Appends 1% of the rows, vacuums, and then changes a row on 1% of the pages."""
    session = bench.session
    rows, pages = session.row(
        f"SELECT count(*), pg_relation_size('{table}') / 8192 FROM {table}",
    )
    vacuums = [seconds_of(session, f"VACUUM {table}")]
    series = f"generate_series({rows}, {rows + rows // 100}) n"
    session.run(f"INSERT INTO {table} SELECT {row} FROM {series}")
    compare(bench, "after 1% of the pages are appended", call)
    vacuums.append(seconds_of(session, f"VACUUM {table}"))
    places = f"SELECT format('(%s,1)', n)::tid FROM generate_series(0, {pages}, 100) n"
    session.run(f"DELETE FROM {table} WHERE ctid = ANY (ARRAY({places}))")
    compare(bench, "after 1% of the pages are changed", call)
    vacuums.append(seconds_of(session, f"VACUUM (INDEX_CLEANUP ON) {table}"))
    compare(bench, "after the vacuums of both", call)
    print("\nVACUUM took {:.3g} s with no change, and then {:.3g} s and {:.3g} s.".format(*vacuums))


def indexed_baskets(bench: Bench) -> None:
    """Whole calls on the chain under default settings, without its index and with it."""
    session = bench.session
    with dropping(session, chain(bench)), dropping(session, "orders"):
        session.run(
            """CREATE UNLOGGED TABLE orders AS SELECT md5(n::text)::uuid AS id, n % 4 AS channel
            FROM generate_series(0, (SELECT count(*) / 10 - 1 FROM chain)) n;
            ALTER TABLE orders ADD PRIMARY KEY (id)"""
        )
        session.run("VACUUM ANALYZE orders")
        print_costs = build(bench, "chain", CHAIN_INDEX, top_pairs())
        count = max(bench.scaled(25), 2)
        print_call_heading()
        compare(bench, "the top 20 pairs", top_pairs())
        compare(bench, "the same without a GPU", top_pairs(), device="cpu")
        compare_sessions(bench, "the same on a new connection", 1, is_new=True)
        compare_sessions(bench, f"the same for {VIEWERS} viewers at once", VIEWERS, is_new=False)
        compare(bench, "in 10 stores", top_pairs("WHERE store < 10"))
        compare(bench, "in a quarter", top_pairs("WHERE day BETWEEN '2025-04-01' AND '2025-06-30'"))
        for name, test in ("a quarter", "channel = 1"), ("all", "channel >= 0"):
            joined = top_pairs(f"JOIN orders ON id = basket WHERE {test}")
            scan = bench.query(f"SELECT count(*) FROM orders WHERE {test}")
            compare(
                bench,
                f"through {name} of the orders, whose scan takes {scan.seconds:.2f} s",
                joined,
            )
        rules = (
            f"association_rules('SELECT basket, item FROM chain', min_count => {count},"
            " minconf => 0.02)"
        )
        compare(bench, f"{session.value(f'{LISTED} {rules}'):,} rules", f"{LISTED} {rules}")
        compare(bench, "the same without a GPU", f"{LISTED} {rules}", device="cpu")
        after_changes(bench, "chain", top_pairs(), chain_row(bench.scaled(GROCER_LINES)))
        print_costs()


def indexed_clicks(bench: Bench) -> None:
    """A funnel of three steps on the shuffled clicks, without their index and with it."""
    session = bench.session
    with dropping(session, clicks(bench)):
        visitors = session.value("SELECT max(visitor) FROM clicks")
        print_costs = build(bench, "clicks", CLICKS_INDEX, FUNNEL)
        print_call_heading()
        compare(bench, "the funnel", FUNNEL)
        after_changes(bench, "clicks", FUNNEL, f"random() * {visitors}, {CLICK}")
        print_costs()


def indexed_writes(bench: Bench) -> None:
    """Loading a tenth of the chain into a logged table, without an index and with one."""
    session = bench.session
    lines = bench.scaled(GROCER_LINES // 10)
    generated_data.computed(session, "fresh_lines", CHAIN_COLUMNS, lines, chain_row(lines))
    path = session.value("SHOW data_directory") + "/lines.copy"
    session.run(f"COPY fresh_lines TO '{path}'")
    single = "INSERT INTO loaded VALUES (line.*)"
    statements = {
        "COPY": f"COPY loaded FROM '{path}'",
        "INSERT ... SELECT": "INSERT INTO loaded TABLE fresh_lines",
        "INSERT, a row at a time": f"""DO $$ DECLARE line fresh_lines; BEGIN
            FOR line IN TABLE fresh_lines LIMIT {lines // 10} LOOP {single}; END LOOP; END $$""",
    }

    def load(statement: str, has_index: bool) -> float:
        session.run(f"CREATE TABLE loaded ({CHAIN_COLUMNS}) WITH (autovacuum_enabled = off)")
        session.run("INSERT INTO loaded TABLE fresh_lines LIMIT 1000")
        if has_index:
            session.run(f"CREATE INDEX ON loaded {CHAIN_INDEX}")
        with dropping(session, "loaded"):
            return seconds_of(session, statement)

    print_heading("statement", "without s", "with s", "ratio")
    with dropping(session, "fresh_lines"):
        for name, statement in statements.items():
            runs = [(load(statement, False), load(statement, True)) for _ in range(bench.repeats)]
            plain, indexed = (min(seconds) for seconds in zip(*runs, strict=True))
            print_row(name, plain, indexed, indexed / plain)


def window_funnel(bench: Bench) -> None:
    """A funnel over 5M events on one thread, beside ClickHouse's windowFunnel on a MergeTree."""
    session, clickhouse = bench.session, peer("chdb.session").Session()
    count = bench.scaled(5_000_000)
    row = f"random() * {count // 30}::float8, {CLICK}"
    with dropping(session, generated_data.computed(session, "clicks", CLICK_COLUMNS, count, row)):
        path = session.value("SHOW data_directory") + "/clicks.csv"
        columns = "visitor, (extract(epoch FROM at) * 1000000)::bigint, page"
        session.run(f"COPY (SELECT {columns} FROM clicks) TO '{path}' CSV")
        session.run(f"CREATE INDEX ON clicks {CLICKS_INDEX}")
        clickhouse.query(
            "CREATE TABLE clicks ENGINE MergeTree ORDER BY (visitor, at) AS SELECT * FROM"
            f" file('{path}', CSV, 'visitor Int64, at UInt64, page String')"
        )
        steps = ", ".join(f"page = '{step}'" for step in STEPS)
        query = (
            f"SELECT sum(level) FROM (SELECT windowFunnel({90 * 86_400_000_000})(at, {steps}) level"
            " FROM clicks GROUP BY visitor) SETTINGS max_threads = 1"
        )
        theirs = bench.time(lambda: int(str(clickhouse.query(query, "CSV"))))
        ours = bench.query(FUNNEL, threads=1)
        check_equal(theirs.result, ours.result[1])
        print_heading("ClickHouse s", "pg_mine s", "of which reading", "times as fast")
        print_row(theirs.seconds, ours.seconds, ours.reading, theirs.seconds / ours.seconds)
