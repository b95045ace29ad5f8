"""Tables that postgres_fdw shards over servers on this machine, one for each shard."""

import re
from functools import partial

from bench import generated_data, reading
from bench.measure import COUNTED, Bench, Timing, check_equal, print_heading, print_row, time_once
from bench.shard_servers import ShardServers, by_hash

SHARDS = 8
LISTED = "SELECT count(*), sum(count) FROM frequent_itemsets"

# A row of the protocol has a type, a length and a count of fields, and each field a length.
ROW_BYTES = "SELECT sum(15 + length(basket::text) + length(item::text)) FROM {}"


def traffic(timing: Timing) -> tuple[int, int]:
    """The rounds, and the bytes on the wire: postgres_fdw sends each as two hexadecimal digits."""
    rounds, size = re.findall(r"(\d+) (?:rounds|bytes)", timing.run["algorithm"])
    return int(rounds), 2 * int(size)


def shard_ways(bench: Bench) -> None:
    """The grocer as (uuid, text) in 8 shards, each with 2 threads and no parallel workers."""
    session = bench.session
    servers = ShardServers(session, SHARDS)
    servers.configure(threads=2, device="cpu", parallel_read_rows=2**31 - 1)
    with reading.dropping(session, reading.GROCERS[0].create(bench)) as whole:
        table = servers.split(whole, "sharded_grocer", "HASH (basket)", by_hash(SHARDS))
        row_bytes = int(session.value(ROW_BYTES.format(whole)))
    print_heading(
        "minsup",
        "way",
        "memory_limit",
        "itemsets",
        "seconds",
        "off to this",
        "rounds",
        "MB moved",
        "peak MB",
    )
    megabyte = 2**20
    for minsup in 0.00001, 0.001:
        query = f"{LISTED}('{table}', {minsup})"
        with session.using(shards="off", device="cpu"):
            off = time_once(partial(session.row, query))
        peak = session.last_run()["peak_bytes"] / megabyte
        print_row(
            minsup, "off", "default", off.result[0], off.seconds, 1, "", row_bytes / megabyte, peak
        )
        for way, limit in ("ship", "4GB"), ("count", "16MB" if minsup >= 0.001 else "4GB"):
            timing = bench.query(query, shards=way, device="cpu", memory_limit=limit)
            check_equal(timing.result, off.result)
            rounds, size = traffic(timing)
            print_row(
                minsup,
                way,
                limit,
                timing.result[0],
                timing.seconds,
                off.seconds / timing.seconds,
                rounds,
                size / megabyte,
                timing.run["peak_bytes"] / megabyte,
            )


def shard_scaling(bench: Bench) -> None:
    """Dense Quest at minsup 0.03, counted on shards of one thread each, and then on their GPU."""
    session = bench.session
    servers = ShardServers(session, SHARDS)
    whole = generated_data.dense_quest(session, bench.scaled(1_000_000))
    expected = session.row(f"{COUNTED}('{whole}', 0.03)")
    print_heading(
        "shards", "device", "itemsets", "seconds", "one shard to this", "rounds", "MB moved"
    )
    seconds = []
    for count, device in [(1, "cpu"), (SHARDS, "cpu"), (1, "gpu")][: 2 + session.has_gpu()]:
        servers.configure(threads=1, device=device, parallel_read_rows=2**31 - 1)
        table = servers.split(whole, f"quest_in_{count}", "HASH (basket)", by_hash(count))
        timing = bench.query(f"{COUNTED}('{table}', 0.03)", shards="count")
        check_equal(timing.result, expected)
        seconds.append(timing.seconds)
        rounds, size = traffic(timing)
        print_row(
            count,
            device,
            int(expected[0]),
            timing.seconds,
            seconds[0] / timing.seconds,
            rounds,
            size / 2**20,
        )
