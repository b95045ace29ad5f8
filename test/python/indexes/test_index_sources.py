"""Each kind of source gives the same rows with an index as without,
or says why it has used none."""

import random

import pytest
from indexed import SMALL_PIECES, check, index_note, outcome, without_index

from bench.database import Session

# Some rows come after the vacuum, so that each call meets stored stripes and changed pages.
SHOP = """
DROP SCHEMA IF EXISTS shop CASCADE; CREATE SCHEMA shop; SET search_path = shop, public;
CREATE TABLE pool AS SELECT n, nullif((random() * 150)::int - 20, 7) AS basket,
    nullif('p' || (random() * random() * 12)::int, 'p9') AS item,
    nullif((random() * 5)::int, 4) AS store, date '2025-01-01' + (random() * 90)::int AS day,
    CASE WHEN n % 97 > 0 THEN timestamptz '2025-01-01' + (random() * 400)::int * interval '5 hours'
    END AS at, round((random() * 3)::numeric, n % 3) AS price
FROM generate_series(1, 3000) n;
CREATE TABLE sales AS SELECT * FROM pool WHERE n < 2000;
CREATE INDEX ON sales USING mine (basket, item) INCLUDE (store, day, price);
CREATE TABLE events AS SELECT * FROM pool WHERE n < 2000;
CREATE INDEX ON events USING mine (basket, at, item) INCLUDE (store, n, price);
CREATE TABLE parts (LIKE pool) PARTITION BY RANGE (day);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ('2025-02-01');
CREATE TABLE part_2 PARTITION OF parts FOR VALUES FROM ('2025-02-01') TO ('2025-03-01');
CREATE TABLE part_3 (price numeric, at timestamptz, day date, store int, item text, basket int,
    n int);
ALTER TABLE parts ATTACH PARTITION part_3 DEFAULT;
INSERT INTO parts SELECT * FROM pool WHERE n < 2000;
CREATE INDEX ON parts USING mine (basket, item) INCLUDE (store, day);
CREATE VIEW array_pool AS SELECT min(n) AS n, basket, min(at) AS at, min(store) AS store,
    CASE basket % 9 WHEN 0 THEN '{}' WHEN 1 THEN NULL ELSE array_agg(item ORDER BY n) END AS items
FROM pool GROUP BY basket, n % 4;
CREATE TABLE steps AS SELECT * FROM array_pool WHERE n < 400;
CREATE INDEX ON steps USING mine (basket, at, items) INCLUDE (store);
CREATE TABLE carts AS SELECT n, items, store FROM array_pool WHERE n < 400;
CREATE INDEX ON carts USING mine (n, items);
CREATE TABLE lone AS SELECT items, store FROM array_pool WHERE n < 400;
CREATE INDEX ON lone USING mine (items) INCLUDE (store);
CREATE MATERIALIZED VIEW kept AS SELECT basket, item FROM pool;
CREATE INDEX ON kept USING mine (basket, item);
CREATE TABLE orders AS SELECT n::bigint AS id, nullif('c' || n % 4, 'c3') AS country,
    n / 3 AS customer,
    n * 1.5 AS total FROM generate_series(-10, 100) n UNION ALL VALUES (NULL::bigint, 'c1', 1, 1.0),
    (4294967297, 'c2', 1, 1.0);
CREATE VIEW some_sales AS SELECT basket, item FROM sales WHERE store > 1;
CREATE VIEW guarded WITH (security_barrier) AS SELECT basket, item, day FROM sales WHERE store > 1;
CREATE FUNCTION is_odd(int) RETURNS boolean STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 % 2
    = 1; END';
"""
LATER = """
INSERT INTO sales SELECT * FROM pool WHERE n BETWEEN {0} AND {0} + 499;
INSERT INTO events SELECT * FROM pool WHERE n BETWEEN {0} AND {0} + 499;
INSERT INTO parts SELECT * FROM pool WHERE n BETWEEN {0} AND {0} + 499;
INSERT INTO steps SELECT * FROM array_pool WHERE n BETWEEN {0} - 1600 AND {0} - 1101;
INSERT INTO carts SELECT n, items, store FROM array_pool WHERE n BETWEEN {0} - 1600 AND {0} - 1101;
DELETE FROM sales WHERE n = {0} - 1000; DELETE FROM lone WHERE ctid = '(0,1)';
"""


def itemsets(source, more=""):
    return f"frequent_itemsets($q${source}$q$, min_count => 2, max_len => 3{more})"


def sales(rest):
    return itemsets(f"SELECT basket, item FROM sales {rest}")


def paths(source, more=""):
    return f"spam_mine($q${source}$q$, min_count => 3, max_len => 2{more})"


def events(rest):
    return paths(f"SELECT basket, at, item FROM events {rest}")


def by(source):
    return f"frequent_itemsets_by($q${source}$q$, 'g', min_count => 2, max_len => 2)"


NAMED = "basket_col => 'basket', item_col => 'item'"
TIMED = "sequence_col => 'basket', time_col => 'at', item_col => 'item'"
RULE = "$$SELECT '{p0}'::text[] antecedent, '{p1}'::text[] consequent$$"
USED = [
    f"association_rules('sales', 0.05, {NAMED})",
    "frequent_itemsets('some_sales'::regclass, 0.05)",
    "frequent_itemsets('kept', 0.2)",
    "frequent_itemsets(ARRAY(SELECT (basket, item) FROM sales WHERE store = 2), 0.05)",
    f"high_utility_itemsets('sales', 'price', top_k => 30, {NAMED})",
    "contrast_itemsets('SELECT basket, item, basket % 2 AS l FROM sales', 'l', '1', alpha => 1)",
    f"rule_matches('sales', {RULE}, {NAMED})",
    f"rule_matches('SELECT day, item FROM sales', {RULE})",
    f"rule_matches('SELECT price, item FROM sales', {RULE})",
    f"related_items('sales', {NAMED})",
    "bibit('SELECT basket, item FROM sales WHERE store = 1', 8, 3)",
    sales("WHERE store IN (1, 2) AND day BETWEEN '2025-01-10' AND '2025-03-01'"),
    sales("WHERE store IS NULL OR item = 'p1'"),
    sales("WHERE store <> 0 AND 6 / store > 1"),
    sales("WHERE is_odd(basket) AND is_odd(store) AND price > 1"),
    sales("WHERE day > (SELECT max(day) - 30 FROM sales) AND current_user > ''"),
    sales("WHERE store NOT IN (SELECT id FROM orders WHERE id < 2)"),
    sales("WHERE (SELECT country FROM orders WHERE id = basket) = 'c1' ORDER BY day"),
    sales("WHERE day = '2025-01-05' AND store > 100"),
    sales("JOIN orders ON id = basket WHERE country = 'c1'"),
    sales("JOIN orders ON id = basket AND total > store * 20 WHERE day > '2025-01-20'"),
    sales("WHERE basket IN (SELECT customer FROM orders WHERE country > 'c0')"),
    sales("WHERE basket IN (SELECT basket FROM sales WHERE item = 'p8')"),
    sales("WHERE NOT EXISTS (SELECT FROM orders WHERE id = basket)"),
    by("SELECT country AS g, basket, item FROM sales JOIN orders ON id = basket"),
    by("SELECT country AS g, id, item FROM orders JOIN parts ON id = basket"),
    by(
        "SELECT coalesce(country, '?') AS g, basket, item FROM sales LEFT JOIN orders ON"
        " id = basket"
    ),
    by("SELECT date_trunc('month', day) AS g, basket, upper(item) FROM sales"),
    by("SELECT price AS g, basket, item FROM sales"),
    by("SELECT store AS g, basket, items FROM steps"),
    itemsets("SELECT customer, item FROM sales JOIN orders ON id = basket"),
    itemsets("SELECT (store, day), item FROM sales"),
    itemsets("SELECT basket, store || item FROM sales"),
    itemsets("SELECT basket, price FROM sales"),
    itemsets("SELECT item, basket % 10 FROM sales"),
    itemsets("SELECT basket, day FROM sales WHERE day < '2025-01-20'"),
    itemsets("SELECT basket, item FROM guarded WHERE is_odd(day - '2025-01-01')"),
    itemsets("SELECT basket, item FROM parts"),
    itemsets("SELECT basket, item FROM parts WHERE day > '2025-02-10'::text::date"),
    itemsets("SELECT basket, item FROM sales UNION ALL SELECT basket + 1, 'x' FROM events"),
    itemsets("SELECT basket, item FROM events WHERE n > 100"),
    itemsets("SELECT basket, items FROM steps"),
    itemsets("SELECT items FROM steps WHERE store > 0"),
    itemsets("SELECT items FROM lone"),
    itemsets("SELECT items FROM lone WHERE items @> '{p1}' OR items IS NULL OR items = '{}'"),
    itemsets("SELECT store, items FROM lone"),
    itemsets("SELECT n, items FROM carts"),
    itemsets("SELECT n, cardinality(items) FROM carts"),
    events(""),
    events("WHERE at >= '2025-02-01' AND at < date '2025-03-01' AND 1500 > n"),
    events("WHERE at = '2025-01-01 05:00' OR n = 5"),
    events("WHERE at = '2025-01-01 05:00'"),
    events("WHERE at > '2026-01-01'"),
    events("WHERE at <> '2025-01-01 05:00' AND extract(hour FROM at) < 12"),
    events("WHERE at > (SELECT NULL::timestamptz)"),
    paths("events", f", {TIMED}, order_col => 'n', session_gap => '3 days'"),
    paths("events", f", {TIMED}, order_col => 'store', collapse_repeats => true"),
    paths("SELECT basket, at::date, item FROM events", ", max_gap => 3"),
    paths("SELECT basket, price, item FROM events", ", max_gap => 1"),
    paths("SELECT basket, day, item FROM parts"),
    paths("SELECT store, at, item FROM events"),
    paths("SELECT basket, at, items FROM steps", ", max_skip => 0"),
    paths("SELECT n, items FROM carts"),
    paths("SELECT items FROM lone"),
    f"spam_mine_by('events', 'store', 0.1, max_len => 2, {TIMED})",
    f"sequence_matches('events', '{{p0, p1}}', {TIMED})",
    f"funnel('events', '{{p0, p1, p2}}', max_span => '20 days', {TIMED})",
    f"funnel_by('events', 'store', '{{p0, p1}}', without => '{{p2}}', {TIMED})",
    "funnel_by($$SELECT date_trunc('week', at) g, basket, at, item FROM events$$, 'g', '{p0, p1}')",
    f"funnel_matches('events', '{{p0, p1}}', excluding => '{{p2}}', max_skip => 1, {TIMED})",
    f"next_steps('events', 2, {TIMED})",
    "episodes('SELECT at, item FROM events', '6 hours', min_lift => 1, max_len => 3)",
    f"episodes('events', '9 days', min_lift => 1, max_len => 3, {TIMED})",
    f"contrast_sequences('events', 'item', 'p3', alpha => 1, max_len => 2, {TIMED})",
]
UNUSED = {
    sales("WHERE n > 5"): "reads column n",
    sales("WHERE sales::text > ''"): "whole rows",
    sales("WHERE random() < 2"): "volatile",
    sales("LIMIT 5000"): "does more",
    sales("GROUP BY 1, 2"): "does more",
    sales("JOIN orders ON id = store"): "on the index's id",
    sales("JOIN orders ON customer = basket"): "several rows for one id",
    sales("JOIN orders ON total = basket"): "spelled differently",
    sales("UNION ALL SELECT basket, item FROM pool"): "pool has none",
    itemsets("SELECT basket, ARRAY[item, 'x'] FROM sales"): "an array that is not",
    f"rule_matches('SELECT items FROM lone', {RULE})": "in the table's order",
    "key_drivers('SELECT store, day, basket FROM sales', 'basket')": "wide table",
    "bibit('SELECT n, ARRAY[store > 1, store > 2, store > 3] FROM events', 2, 2)": "a matrix",
}


@pytest.fixture(scope="module", params=["", SMALL_PIECES], ids=["default", "small pieces"])
def shop(request, server_never_restarts):
    with Session() as session:
        session.run(f"SELECT setseed(0.5); {request.param}; {SHOP} {LATER.format(2000)}")
        session.run("VACUUM ANALYZE sales, events, parts, steps, carts, lone, kept, orders")
        session.run(LATER.format(2500))
        yield session
        session.run("DROP SCHEMA shop CASCADE")


@pytest.mark.parametrize("call", USED)
def test_source_uses_the_index(shop, call):
    check(shop, call)


@pytest.mark.parametrize("call", UNUSED)
def test_explain_says_why_the_index_was_not_used(shop, call):
    assert outcome(shop, call) == without_index(shop, call)
    assert UNUSED[call] in index_note(shop, call)


def test_a_repeated_id_is_the_same_error(shop):
    call = paths("SELECT basket, items FROM steps")
    assert outcome(shop, call) == without_index(shop, call) == "42804"


def test_the_setting_and_tables_without_an_index(shop):
    assert index_note(shop, itemsets("SELECT basket, item FROM pool")) is None
    with shop.using(use_index="off"):
        assert "use_index is off" in index_note(shop, sales(""))


def test_a_condition_on_the_group_filters_the_index(shop):
    call = f"{by('SELECT store AS g, basket, item FROM sales')} WHERE group_id = '2'"
    rows = shop.rows(f"SELECT * FROM {call}")
    assert "read from the table" in index_note(shop, call)
    assert shop.last_run()["rows_read"] == shop.value("SELECT count(*) FROM sales WHERE store = 2")
    with shop.using(use_index="off"):
        assert sorted(shop.rows(f"SELECT * FROM {call}")) == sorted(rows) != []


def test_a_btree_serves_a_few_rows(db):
    db.run(
        """CREATE TEMP TABLE many AS SELECT n / 5 basket, n % 11 item FROM generate_series(1,
            50000) n;
        CREATE INDEX ON many (basket); CREATE INDEX ON many USING mine (basket, item);
            ANALYZE many"""
    )
    source = "SELECT basket, item FROM many WHERE basket"
    assert "another index" in index_note(db, itemsets(f"{source} = 7"))
    check(db, itemsets(f"{source} < 700"))


TYPES = {
    "int2": "n - 9",
    "int8": "(n - 12) * 750000000000000000",
    "float8": "(ARRAY[0, '-0', 'NaN', n, -n]::float8[])[n % 5 + 1]",
    "float4": "(n - 9) / 3.0",
    "numeric": "round(n / 2, n % 3)",
    "uuid": "md5(n::text)",
    "text": "repeat(md5(n::text), n % 3 * 200)",
    "varchar(9)": "n",
    "char(4)": "n",
    "name": "n",
    "bytea": "int4send(n)",
    "boolean": "n % 2 = 0",
    "date": "CASE n WHEN 1 THEN 'infinity' ELSE date '1999-12-25' + n END",
    "timestamp": "CASE n WHEN 1 THEN '-infinity' ELSE date '1999-12-25' + n END",
    "interval": "CASE n % 2 WHEN 0 THEN n * interval '1 day' ELSE (n - 1) * interval '24h' END",
    "jsonb": "jsonb_build_object('n', n)",
    "mood": "(enum_range(NULL::mood))[n % 3 + 1]",
    "small": "n",
    "pair": "ROW(n, n::text)",
}


@pytest.mark.parametrize("name", TYPES)
def test_each_type_in_each_role(db, name):
    numbers = random.Random(name)
    rows = ", ".join(str(tuple(numbers.randrange(24) for _ in range(3))) for _ in range(400))
    value = f"(SELECT ({TYPES[name]})::{name} FROM (VALUES (nullif({{}}, 0))) v(n) WHERE n > 0)"
    a, b, c = (value.format(column) for column in "abc")
    db.run(
        f"""{SMALL_PIECES}; CREATE SCHEMA typed; SET search_path = typed, public;
        CREATE TYPE mood AS ENUM ('low', 'high', 'calm'); CREATE DOMAIN small AS int2;
        CREATE TYPE pair AS (n int, t text);
        CREATE TABLE t AS SELECT {a} k, {b} i, {c} g FROM (VALUES {rows}) r(a, b, c);
        CREATE TABLE u AS SELECT g, array_agg(i) items FROM t GROUP BY k, g;
        CREATE TABLE o AS SELECT DISTINCT k id FROM t ORDER BY 1 LIMIT 7;
        CREATE INDEX ON t USING mine (k, g, i); CREATE INDEX ON u USING mine (g, items);
        INSERT INTO t TABLE t LIMIT 30; ANALYZE t, o"""
    )
    try:
        check(db, by("SELECT g, k, i FROM t"))
        check(db, itemsets("SELECT g, k FROM t WHERE i >= (SELECT id FROM o OFFSET 1 LIMIT 1)"))
        check(db, itemsets("SELECT g, items FROM u WHERE items[1] IS NOT NULL"))
        for call in paths("SELECT k, g, i FROM t"), itemsets("SELECT k, i FROM t JOIN o ON k = id"):
            assert outcome(db, call) == without_index(db, call)
    finally:
        db.run("DROP SCHEMA typed CASCADE")
