"""What a call costs besides mining: returning rows, small calls, growth and stopping."""

import os
import subprocess
import threading
import time

import psycopg

from bench import generated_data, public_data
from bench.database import Session
from bench.measure import Bench, check_equal, need_public_data, print_heading, print_row

LINES = 100_000_000


def returning(bench: Bench) -> None:
    """3.1 million rows of 8 items, beside a C function that only puts a fixed row."""
    headers = subprocess.check_output(
        [os.environ["PG_CONFIG"], "--includedir-server"], text=True
    ).strip()
    library = generated_data.program("fixed_rows", "-shared", "-fPIC", f"-I{headers}")
    bench.session.run(
        "CREATE OR REPLACE FUNCTION fixed_rows(bigint, text[]) RETURNS TABLE (items text[],"
        f" length int, count bigint, support float8, total bigint) AS '{library}' LANGUAGE c"
    )
    source = "SELECT array_agg(n) FROM generate_series(100, 127) n"
    call = f"frequent_itemsets('{source}', 1, min_len => 8, max_len => 8)"
    items = "{100,101,102,103,104,105,106,107}"
    print_heading("scan", "fixed row, million a second", "frequent_itemsets", "share")
    for scan, suffix in ("its own", ""), ("the function scan", "WITH ORDINALITY"):
        total = "SELECT count(*), sum(cardinality(items)) FROM"
        ours = bench.query(f"{total} {call} {suffix}", threads=1)
        fixed = bench.query(f"{total} fixed_rows({ours.result[0]}, '{items}') {suffix}")
        check_equal(ours.result, fixed.result)
        rates = [ours.result[0] / timing.seconds / 1e6 for timing in (fixed, ours)]
        print_row(scan, *rates, rates[1] / rates[0])


def growth(bench: Bench) -> None:
    """Ten times the baskets at the same minsup, under the default memory_limit."""
    print_heading("lines", "itemsets", "seconds", "peak MB")
    for lines in LINES // 10, LINES:
        table = generated_data.random_lines(bench.session, lines)
        timing = bench.query(f"SELECT count(*) FROM frequent_itemsets('{table}', 0.0001)")
        print_row(lines, timing.result[0], timing.seconds, timing.run["peak_bytes"] >> 20)


def small_calls(bench: Bench) -> None:
    """1,000 LATERAL calls on 100 baskets each, with top_k => 10."""
    row = "n / 1000, n / 10, random() * random() * 200"
    generated_data.computed(bench.session, "stores", "store int, basket int, item int", 10**6, row)
    bench.session.run(
        """CREATE INDEX IF NOT EXISTS stores_index ON stores (store);
        CREATE OR REPLACE FUNCTION run_query(query text) RETURNS bigint
        AS 'DECLARE n bigint; BEGIN EXECUTE query INTO n; RETURN n; END' LANGUAGE plpgsql STABLE"""
    )
    stores = "FROM generate_series(0, 999) s"
    source = "'SELECT basket, item FROM stores WHERE store = ' || s"
    alone = bench.query(
        f"SELECT sum(run_query({source.replace('basket, item', 'count(item)')})) {stores}"
    )
    mined = bench.query(
        f"SELECT count(*) {stores}, LATERAL frequent_itemsets({source}, top_k => 10)"
    )
    check_equal((alone.result, mined.result), ((10**6,), (10**4,)))
    print_heading("source queries alone s", "with mining s", "ratio")
    print_row(alone.seconds, mined.seconds, mined.seconds / alone.seconds)


def top_k(bench: Bench) -> None:
    """top_k => 100 with no threshold on Online Retail, beside just reading the table."""
    need_public_data()
    table = public_data.load_online_retail(bench.session)
    print_heading("country", "reading s", "whole call s")
    for country, condition in ("all", "true"), ("Lebanon", "\"Country\" = 'Lebanon'"):
        source = f'$$SELECT "InvoiceNo", "Description" FROM {table} WHERE {condition}$$'
        timing = bench.query(f"SELECT count(*) FROM frequent_itemsets({source}, top_k => 100)")
        check_equal(timing.result[0], 100)
        print_row(country, timing.reading, timing.seconds)


def time_to_stop(session: Session, query: str, delay: float) -> float:
    sent = []

    def cancel() -> None:
        sent.append(time.perf_counter())
        session.connection.cancel()

    timer = threading.Timer(delay, cancel)
    timer.start()
    try:
        session.run(query)
        timer.cancel()
        raise AssertionError(f"this ended before its cancel: {query}")
    except psycopg.errors.QueryCanceled:
        return time.perf_counter() - sent[0]


def stopping(bench: Bench) -> None:
    """From sending a cancel to its error, at 7 moments of each job."""
    session = bench.session
    baskets = generated_data.dense_quest(session, 200_000)
    events = generated_data.quest(session, "sequences", 100_000, 100, (2.5, 10))
    matrix = generated_data.random_matrix(session, 100_000, 200, 0.15)
    lines = generated_data.random_lines(session, LINES // 10)
    jobs = {
        "reading": f"count_itemsets('SELECT l.* FROM {lines} l, generate_series(1, 9)', 1)",
        "itemsets": f"count_itemsets('{baskets}', 0.0005)",
        "apriori_gpu": f"apriori_gpu('{baskets}', 0.002, min_len => 6)",
        "writing rows": f"association_rules('{baskets}', 0.001, 0)",
        "sequences": f"spam_mine('{events}', 0.0001, min_len => 30)",
        "biclusters": f"bibit('{matrix}', 8, 6)",
    }
    print_heading("job", "device", "median ms", "longest ms")
    for device in ("cpu", "gpu") if session.has_gpu() else ("cpu",):
        for name, call in jobs.items():
            with session.using(device=device, max_results=0, force="bibit_route=pairs"):
                query = f"SELECT count(*) FROM {call}"
                times = sorted(1000 * time_to_stop(session, query, n / 14) for n in range(1, 8))
            print_row(name, device, times[3], times[-1])
