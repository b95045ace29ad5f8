"""Key drivers: beside pysubgroup, beside a scan, and on each device."""

import multiprocessing
import time
from typing import Any

from bench import public_data, wide_tables
from bench.large_tables import dropping
from bench.measure import Bench, check_equal, need_public_data, peer, print_heading, print_row

ROWS = 10_000_000
WORKERS = 8

# The peer is stopped once it has taken so many times as long.
PATIENCE = 100

HASHES = {
    "double precision": "hashfloat8({})",
    "real": "hashfloat4({})",
    "integer": "hashint4({})",
    "bigint": "hashint8({})",
    "text": "hashtext({})",
    "numeric": "hash_numeric({})",
    "boolean": "hashint4({}::int)",
    "date": "hashint4({} - date '2000-01-01')",
}


def columns_of(bench: Bench, table: str) -> list[tuple[Any, ...]]:
    return bench.session.rows(
        "SELECT attname, atttypid::regtype::text FROM pg_attribute"
        " WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum",
        table,
    )


def selectors_of(bench: Bench, name: str, kind: str) -> list[Any]:
    """A column's conditions. With a target of noise and no end to the list, each cut is taken."""
    pysubgroup, infinity = peer("pysubgroup"), float("inf")
    if kind == "text":
        labels = bench.session.rows(f"SELECT {name} FROM flights GROUP BY 1 HAVING count(*) >= 30")
        return [pysubgroup.EqualitySelector(name, label or float("nan")) for (label,) in labels]
    segments = bench.session.rows(
        f"""SELECT segment FROM key_drivers('SELECT {name}, random() y FROM flights
        WHERE {name} IS NOT NULL', 'y', NULL, 99, 'both', max_len => 1, alpha => 1)"""
    )
    cuts = [float(segment.split()[-1]) for (segment,) in segments]
    has_nulls = bench.session.value(f"SELECT bool_or({name} IS NULL) FROM flights")
    return [
        pysubgroup.IntervalSelector(name, *ends)
        for cut in cuts
        for ends in ((-infinity, cut), (cut, infinity))
    ] + [pysubgroup.EqualitySelector(name, float("nan"))] * has_nulls


def flights(bench: Bench) -> None:
    """Ten drivers of the delays on one thread, beside pysubgroup's exact search for its top 10."""
    need_public_data()
    pysubgroup, pandas = peer("pysubgroup"), peer("pandas")
    public_data.load_flights(bench.session)
    bench.session.run("SET max_parallel_workers_per_gather = 0")
    call = "SELECT count(*) FROM key_drivers('flights', 'arr_delay')"
    ours = bench.query(call, device="cpu", threads=1).seconds
    selectors = [
        selector
        for name, kind in columns_of(bench, "flights")[:-1]
        for selector in selectors_of(bench, name, kind)
    ]
    task = pysubgroup.SubgroupDiscoveryTask(
        pandas.read_csv(public_data.FOLDER / "flights.csv.xz"),
        pysubgroup.NumericTarget("arr_delay"),
        selectors,
        pysubgroup.StandardQFNumeric(0.5),
        result_set_size=10,
        depth=3,
        constraints=[pysubgroup.MinSupportConstraint(30)],
    )
    print_heading("search", "conditions", "seconds", "times as long")
    print_row("`key_drivers`", len(selectors), ours, 1)
    search = pysubgroup.DFSNumeric()  # its Apriori would need more memory than most machines have
    process = multiprocessing.get_context("fork").Process(target=search.execute, args=[task])
    start = time.perf_counter()
    process.start()
    process.join(PATIENCE * ours)
    seconds = time.perf_counter() - start
    ratio = {None: f"stopped at {PATIENCE}", 0: seconds / ours}.get(process.exitcode, "failed")
    process.kill()
    process.join()
    print_row("`DFSNumeric`", len(selectors), seconds, ratio)
    bench.session.run("RESET max_parallel_workers_per_gather")


def wide_reading(bench: Bench) -> None:
    """Twenty mixed columns read into bins, beside a query that sums the hashes of all."""
    table = wide_tables.create(bench.session, "wide", bench.scaled(ROWS), 20)
    hashes = ", ".join(
        f"sum({HASHES[kind].format(name)})" for name, kind in columns_of(bench, table)
    )
    call = f"SELECT count(*) FROM key_drivers('{table}', 'y', top_k => 1, max_len => 1)"
    print_heading("workers", "scan s", "reading s", "ratio", "peak MB")
    with dropping(bench.session, table):
        for workers in bench.workers:
            bench.session.run(f"SET max_parallel_workers_per_gather = {workers}")
            scan = bench.query(f"SELECT {hashes} FROM {table}").seconds
            read = bench.query(call, device="cpu", threads=0 if workers else 1)
            print_row(
                workers, scan, read.reading, read.reading / scan, read.run["peak_bytes"] >> 20
            )


def wide_calls(bench: Bench) -> None:
    """Whole calls that find ten planted segments, with 8 workers."""
    devices = ("cpu", "auto") if bench.session.has_gpu() else ("cpu",)
    call = "SELECT array_agg(segment ORDER BY segment) FROM key_drivers('wide', 'y')"
    print_heading("rows", "columns", "device", "seconds", "reading s", "mining s", "peak MB")
    for rows, columns in (ROWS // 10, 20), (ROWS, 20), (ROWS, 50), (ROWS // 500, 200):
        rows = max(bench.scaled(rows), 20_000)
        with dropping(bench.session, wide_tables.create(bench.session, "wide", rows, columns)):
            bench.session.run(f"SET max_parallel_workers_per_gather = {WORKERS}")
            for device in devices:
                timing = bench.query(call, device=device)
                check_equal(set(timing.result[0]), set(wide_tables.PLANTED))
                print_row(
                    *(rows, columns, timing.run["device"], timing.seconds),
                    *(timing.reading, timing.mining, timing.run["peak_bytes"] >> 20),
                )
