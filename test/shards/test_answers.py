"""Both ways give the answers of one local table, and the reference answers."""

import os

import pytest
from questions import COUNTED, KEYS, assert_same_answers

from bench import public_data
from bench.shard_servers import by_hash

WAYS = ["ship", "count"]
SKEWED = [
    "FOR VALUES FROM (MINVALUE) TO (3)",
    "FOR VALUES FROM (100000000) TO (MAXVALUE)",
    "FOR VALUES FROM (3) TO (40)",
    "DEFAULT",
]


def hashed(servers, table):
    return servers.split(table, f"hashed_{table}", f"HASH ({KEYS[table]})", by_hash(4), local=[3])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("table", COUNTED)
def test_every_miner(db, servers, table, way):
    assert_same_answers(db, table, hashed(servers, table), way)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("key", "bounds"),
    [("RANGE", SKEWED), ("LIST", ["FOR VALUES IN (7, 9, NULL)", "DEFAULT", "FOR VALUES IN (8)"])],
)
def test_ranges_and_lists(db, servers, key, bounds, way):
    sharded = servers.split("arrays", f"arrays_by_{key.lower()}", f"{key} (basket)", bounds)
    assert_same_answers(db, "arrays", sharded, way)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("device", ["emulated", "gpu"])
def test_on_gpus(db, servers, on_shards, device, way):
    """Shipped baskets go to the coordinator's GPU, and counts are made on the shards'."""
    if device == "gpu" and not db.has_gpu():
        pytest.skip("no GPU")
    settings = {"device": "gpu", "debug_force": "emulate_gpu" * (device == "emulated")}
    on_shards(**settings)
    db.set(**settings)
    assert_same_answers(db, "lines", hashed(servers, "lines"), way)


@pytest.mark.parametrize("table", ["lines", "events"])
def test_small_batches_and_many_threads(db, servers, on_shards, table):
    on_shards(debug_force="eager_threads,representation=lists")
    sharded = servers.split(table, f"far_{table}", f"HASH ({KEYS[table]})", by_hash(2))
    db.set(memory_limit="1MB")
    assert_same_answers(db, table, sharded, "count")


MINERS = {"itemsets": "frequent_itemsets", "rules": "association_rules", "sequences": "spam_mine"}
ANSWERS = [(kind, answer) for kind in MINERS for answer in public_data.answers(kind)]
LAYOUTS = [(count, way) for count in (1, 4, 32) for way in WAYS]


def reference_cases():
    """All of them take long, so by default each data set has one answer, in one of the layouts."""
    if os.environ.get("PG_MINE_EXHAUSTIVE"):
        return [(*answer, *layout) for answer in ANSWERS for layout in LAYOUTS]
    by_size = sorted(ANSWERS, key=lambda each: -each[1].summary[0])
    smallest = {(kind, answer.dataset): (kind, answer) for kind, answer in by_size}
    return [(*answer, *LAYOUTS[n % len(LAYOUTS)]) for n, answer in enumerate(smallest.values())]


@pytest.mark.skipif(not public_data.IS_PRESENT, reason=public_data.ABSENT)
@pytest.mark.parametrize(("kind", "answer", "count", "way"), reference_cases(), ids=str)
@pytest.mark.long
def test_reference_answers(db, servers, kind, answer, count, way):
    """Of the four shards, one is empty and one has nearly all."""
    load = public_data.load_events if kind == "sequences" else public_data.load_basket_lines
    table = load(db, answer.dataset)
    key = "sequence" if kind == "sequences" else "basket"
    method, bounds = ("RANGE", SKEWED) if count == 4 else ("HASH", by_hash(count))
    sharded = servers.split(table, f"{table}_in{count}", f"{method} ({key})", bounds)
    length, more = "length", f"target => '{answer.target}'"
    if kind == "rules":
        length, more = "cardinality(antecedent || consequent)", answer.target.replace("=", " => ")
    db.set(shards=way)
    assert answer.summary == db.row(
        f"SELECT count(*), sum(count), sum({length})"
        f" FROM {MINERS[kind]}('{sharded}', min_count => {answer.threshold}, {more})"
    )
