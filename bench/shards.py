"""Tables that postgres_fdw shards over servers on this machine, one for each shard."""

import re

from bench import generated_data, large_tables
from bench.measure import COUNTED, LISTED, Bench, Timing, check_equal, print_heading, print_row
from bench.shard_servers import ShardServers, by_hash

SHARDS = 8
WAYS = (
    (0.00001, "off", "4GB"),
    (0.00001, "ship", "4GB"),
    (0.0001, "count", "4GB"),
    (0.001, "ship", "4GB"),
    (0.001, "count", "16MB"),
)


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
    # A smaller table keeps the counts, as its shares would let every itemset pass.
    ways = [(minsup / bench.scale, way, limit) for minsup, way, limit in WAYS]
    servers.configure(threads=2, device="cpu", parallel_read_rows=2**31 - 1)
    with large_tables.dropping(session, large_tables.GROCERS[0].create(bench)) as whole:
        table = servers.split(whole, "sharded_grocer", "HASH (basket)", by_hash(SHARDS))
        row_bytes = int(session.value(ROW_BYTES.format(whole)))
        expected = {
            low: session.row(f"{LISTED} frequent_itemsets('{whole}', {low})") for low, _, _ in ways
        }
    print_heading(
        "minsup", "itemsets", "way", "memory_limit", "seconds", "rounds", "MB moved", "peak MB"
    )
    for minsup, way, limit in ways:
        query = f"{LISTED} frequent_itemsets('{table}', {minsup})"
        timing = bench.query(query, shards=way, device="cpu", memory_limit=limit)
        check_equal(timing.result, expected[minsup])
        rounds, size = (1, row_bytes) if way == "off" else traffic(timing)
        megabytes = size / 2**20, timing.run["peak_bytes"] / 2**20
        print_row(minsup, timing.result[0], way, limit, timing.seconds, rounds, *megabytes)


def shard_scaling(bench: Bench) -> None:
    """Dense Quest at minsup 0.03, counted on shards of one thread each, and then on their GPU."""
    session = bench.session
    # The shards share this machine, so more of them than it has cores would only take turns.
    most = min(SHARDS, int(session.value("SHOW pg_mine.total_threads")))
    servers = ShardServers(session, most)
    whole = generated_data.dense_quest(session, bench.scaled(1_000_000))
    expected = session.row(f"{COUNTED}('{whole}', 0.03)")
    print_heading(
        "shards", "device", "itemsets", "seconds", "one shard to this", "rounds", "MB moved"
    )
    seconds = []
    for count, device in [(1, "cpu"), (most, "cpu"), (1, "gpu")][: 2 + session.has_gpu()]:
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
