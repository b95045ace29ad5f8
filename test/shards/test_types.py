"""Shards do the work for any id, unless they would read or order values otherwise."""

import itertools

import pytest
from questions import answer

from bench.database import Session
from bench.shard_servers import FIRST_PORT, ShardServers, by_hash

NUMBERS = itertools.count()
TYPES = """
CREATE EXTENSION pg_mine; CREATE EXTENSION citext; CREATE DOMAIN code AS int CHECK (VALUE > 0);
CREATE TYPE size AS ENUM ({}); CREATE TYPE boxed AS (size size);
CREATE TYPE sizes AS RANGE (subtype = size);
CREATE COLLATION ours (provider = icu, locale = '{}');
"""
SIZES = ["'tiny'", "'small'", "'médium'", "'large'", "'huge'", "'vast'"]
ICU = "LOCALE_PROVIDER icu ICU_LOCALE 'en'"


class Pair:
    """A coordinator whose table has a local partition, and one in another server's database."""

    def __init__(self, servers, options="", sizes=SIZES, locale="en"):
        self.name = f"typed{next(NUMBERS)}"
        with servers.connect(0) as other:
            other.run(f"CREATE DATABASE {self.name} TEMPLATE template0 {options}")
        servers.coordinator.run(f"CREATE DATABASE {self.name}")
        self.shard = Session(port=FIRST_PORT, dbname=self.name, client_encoding="UTF8")
        self.db = Session(dbname=self.name)

        # So that the enum's values get other OIDs than on the coordinator.
        self.shard.run("CREATE TYPE unused AS ENUM ('a', 'b', 'c')")
        self.shard.run(TYPES.format(", ".join(sizes), locale))
        self.db.run(TYPES.format(", ".join(SIZES), "en"))
        ShardServers(self.db, 1).add_server("far", 0, self.name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shard.connection.close()
        self.db.connection.close()

    def split(self, columns, rows, method="HASH", bounds=None):
        """Makes `whole`, and `split` with the same rows."""
        near, far = bounds or by_hash(2)
        self.shard.run(f"DROP TABLE IF EXISTS far; CREATE TABLE far ({columns})")
        self.db.run(
            f"""DROP TABLE IF EXISTS whole, split; CREATE TABLE whole ({columns});
            CREATE TABLE split (LIKE whole) PARTITION BY {method} (id);
            CREATE TABLE near PARTITION OF split {near};
            CREATE FOREIGN TABLE far PARTITION OF split {far} SERVER far;
            INSERT INTO whole {rows}; INSERT INTO split TABLE whole"""
        )

    def way_of(self, call):
        expected = answer(self.db, call, "whole")
        assert answer(self.db, call, "split") == expected != []
        return self.db.last_run()["algorithm"].partition("shards: ")[2]


@pytest.fixture(scope="module")
def alike(servers):
    with Pair(servers) as pair:
        yield pair


CALL = "frequent_itemsets('{}', min_count => 1)"
PATHS = "spam_mine('{}', min_count => 1, max_len => 2, time_col => 'at')"
EACH_SIZE = "unnest(enum_range(NULL::size)) WITH ORDINALITY s(size, n)"


@pytest.mark.parametrize(
    ("kind", "value", "method", "bounds"),
    [
        ("code", "n", "HASH", None),
        ("citext", "size::text", "HASH", None),
        ("size", "size", "HASH", None),
        ("size", "size", "RANGE", ["DEFAULT", "FOR VALUES FROM ('small') TO ('huge')"]),
        ("size", "size", "LIST", ["DEFAULT", "FOR VALUES IN ('huge', 'tiny')"]),
    ],
)
def test_an_id_of_a_users_type(alike, kind, value, method, bounds):
    rows = f"SELECT {value}, size FROM {EACH_SIZE}"
    alike.split(f"id {kind}, item size", rows, method, bounds)
    assert alike.way_of(CALL).startswith("ship")


def test_an_id_that_hashes_an_enum(alike):
    alike.split("id boxed, item int", f"SELECT ROW(size)::boxed, n FROM {EACH_SIZE}")
    assert "hashes the enum" in alike.way_of(CALL)


@pytest.mark.parametrize("remote_estimates", ["false", "true"])
def test_a_shard_that_was_empty_when_analyzed(alike, remote_estimates):
    alike.split("id int, item int", "SELECT 1, 1 WHERE false")
    alike.shard.run("ANALYZE far")
    alike.db.run(
        f"""ALTER FOREIGN TABLE far OPTIONS (use_remote_estimate '{remote_estimates}');
        ANALYZE split; INSERT INTO whole SELECT n, n % 2 FROM generate_series(1, 9) n;
        INSERT INTO split TABLE whole"""
    )
    assert alike.way_of(CALL).startswith("ship")


def test_a_value_that_sorts_by_its_oid(alike):
    rows = "SELECT n, unnest('{size, code}'::regtype[]), 1 FROM generate_series(1, 9) n"
    alike.split("id int, at regtype, item int", rows)
    assert "column at is not" in alike.way_of(PATHS)


@pytest.mark.parametrize(("kind", "value"), [("jsonb", "to_jsonb(size)"), ("size", "size")])
def test_another_encoding(servers, kind, value):
    with Pair(servers, "ENCODING LATIN1") as pair:
        pair.split(
            f"id int, item {kind}", f"SELECT id, {value} FROM {EACH_SIZE}, generate_series(1, 9) id"
        )
        assert "in LATIN1" in pair.way_of(CALL)


@pytest.mark.parametrize(
    ("difference", "kinds"),
    [
        ({"options": ICU}, {"jsonb": "to_jsonb(word)", "text[]": "ARRAY[word]"}),
        ({"locale": "sv"}, {"text[] COLLATE ours": "ARRAY[word]"}),
        (
            {"sizes": SIZES[::-1]},
            {
                "size": "size",
                "size[]": "ARRAY[size]",
                "boxed": "ROW(size)::boxed",
                "sizes": "sizes(size, size, '[]')",
            },
        ),
    ],
    ids=["database", "collation", "enum"],
)
def test_another_order(servers, difference, kinds):
    words = "LATERAL (SELECT ('{a,B,c,ä,z,Z}'::text[])[n] word) w"
    with Pair(servers, **difference) as pair:
        for kind, value in kinds.items():
            rows = f"SELECT id, {value}, n FROM {EACH_SIZE}, {words}, generate_series(1, 9) id"
            pair.split(f"id int, at {kind}, item int", rows)
            assert "column at is not" in pair.way_of(PATHS)
        pair.split("id int, item int", "SELECT n, n % 2 FROM generate_series(1, 9) n")
        assert pair.way_of(CALL).startswith("ship")
