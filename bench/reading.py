"""The time up to grouped and counted baskets, beside queries that only scan the same table."""

from bench import generated_data
from bench.large_tables import (
    ARRAYS_OF_FOUR,
    GROCER_LINES,
    GROCERS,
    PRODUCT,
    Grocer,
    clicks,
    dropping,
    short_arrays,
)
from bench.measure import COUNTED, Bench, Timing, check_equal, print_heading, print_row


def with_workers(bench: Bench, workers: int, query: str) -> Timing:
    """No workers means no threads either."""
    bench.session.run(f"SET max_parallel_workers_per_gather = {workers}")
    return bench.query(query, device="cpu", threads=0 if workers else 1)


def count_items(table: str) -> str:
    return f"{COUNTED}('{table}', 0.0001, max_len => 1)"


def print_reading_heading() -> None:
    print_heading("table", "workers", "scan s", "reading s", "ratio", "peak MB")


def compare(bench: Bench, name: str, scan: str, call: str) -> None:
    answers = []
    for count in bench.workers:
        scanned, read = (with_workers(bench, count, query) for query in (scan, call))
        ratio = read.reading / scanned.seconds
        print_row(name, count, scanned.seconds, read.reading, ratio, read.run["peak_bytes"] >> 20)
        answers.append((read.result, read.run["rows_read"], read.run["total"]))
    check_equal(*answers)


def compare_grocers(bench: Bench, in_order: bool) -> None:
    print_reading_heading()
    for grocer in GROCERS:
        with dropping(bench.session, grocer.create(bench, in_order)) as table:
            name = f"grocer ({grocer.basket_type}, {grocer.item_type})"
            compare(bench, name, f"SELECT sum({grocer.hashes}) FROM {table}", count_items(table))


def reading(bench: Bench) -> None:
    """Lines in basket order, beside a query that sums the hashes of the id and the item."""
    compare_grocers(bench, in_order=True)


def random_reading(bench: Bench) -> None:
    """Lines and clicks in random order, beside a query that sums the hashes of id and item."""
    session = bench.session
    compare_grocers(bench, in_order=False)
    with dropping(session, clicks(bench)):
        scan = "SELECT sum(hashint8(visitor) # hashtext(page)) FROM clicks"
        compare(
            bench, "clicks", scan, "SELECT count(*) FROM spam_mine('clicks', 0.5, max_len => 1)"
        )


def array_reading(bench: Bench) -> None:
    """Quest's arrays of 80, as integers and as text, beside sum(cardinality(items))."""
    session = bench.session
    integers = generated_data.dense_quest(session, bench.scaled(generated_data.QUEST_BASKETS))
    session.run(
        f"CREATE UNLOGGED TABLE texts AS SELECT basket, items::text[] FROM {integers}",
    )
    session.run("VACUUM ANALYZE texts")
    print_reading_heading()
    with dropping(session, "texts"):
        for name, table in ("Quest, int[]", integers), ("Quest, text[]", "texts"):
            compare(bench, name, f"SELECT sum(cardinality(items)) FROM {table}", count_items(table))


def large_reading(bench: Bench) -> None:
    """Whole calls on many short arrays, under a memory_limit of 4GB and of 6GB."""
    session = bench.session
    print_heading(
        "table", "count(*) s", "reading s", "ratio", "itemsets", "whole call s", "peak MB"
    )
    for count, length, item, limit in (
        (*ARRAYS_OF_FOUR, "4GB"),
        (100_000_000, 10, PRODUCT, "6GB"),
    ):
        rows = bench.scaled(count)
        table = short_arrays(bench, count, length, item)
        with dropping(session, table), session.using(memory_limit=limit):
            scan = with_workers(bench, max(bench.workers), f"SELECT count(*) FROM {table}")
            call = bench.query(f"SELECT count(*) FROM frequent_itemsets('{table}', 0.00001)")
            check_equal(call.run["total"], rows)
            print_row(
                f"{rows:,} arrays of {length}",
                *(scan.seconds, call.reading, call.reading / scan.seconds),
                *(call.result[0], call.seconds, call.run["peak_bytes"] >> 20),
            )


def partitioned(bench: Bench, grocer: Grocer, count: int) -> str:
    table = f"grocer_in_{count}"
    bench.session.run(f"CREATE TABLE {table} ({grocer.columns}) PARTITION BY HASH (basket)")
    for part in range(count):
        bench.session.run(
            f"CREATE UNLOGGED TABLE {table}_{part} PARTITION OF {table}"
            f" FOR VALUES WITH (MODULUS {count}, REMAINDER {part}) WITH (autovacuum_enabled = off)"
        )
    row = grocer.row.format(basket="n / 10")
    generated_data.insert_computed(bench.session, table, bench.scaled(GROCER_LINES), row)
    return table


def shaped_reading(bench: Bench) -> None:
    """The grocer as (uuid, text) in other shapes."""
    session = bench.session
    flat: dict[int, Timing] = {}
    print_heading("shape", "workers", "reading s", "to the flat table")

    def show(name: str, call: str) -> None:
        timings = {count: with_workers(bench, count, call) for count in bench.workers}
        check_equal(*(timing.result for timing in timings.values()))
        for count, timing in timings.items():
            ratio = timing.reading / flat.setdefault(count, timing).reading
            print_row(name, count, timing.reading, ratio)

    with dropping(session, GROCERS[0].create(bench)) as table:
        show("flat", count_items(table))
        for count in 24, 1000:
            with dropping(session, partitioned(bench, GROCERS[0], count)) as parts:
                show(f"{count:,} partitions", count_items(parts))
        session.run(
            f"""CREATE TABLE products AS SELECT 'product ' || n item, 'aisle ' || n % 500 aisle
                FROM generate_series(0, 49999) n;
            ANALYZE products;
            CREATE VIEW aisles AS SELECT basket, aisle FROM {table} JOIN products USING (item);
            ALTER TABLE {table} ADD store text DEFAULT 'harbour', ADD amount float8 DEFAULT 2.5"""
        )
        show("a view with a join", count_items("aisles"))
        for name, miner, role in (
            ("text", "frequent_itemsets_by", "group_col => 'store', basket_col => 'basket'"),
            ("numbers", "spam_mine", "time_col => 'amount', sequence_col => 'basket'"),
        ):
            call = f"{miner}('{table}', minsup => 0.5, {role}, item_col => 'item')"
            show(f"a third column of {name}", f"SELECT count(*) FROM {call}")
        session.run("DROP TABLE products CASCADE")
