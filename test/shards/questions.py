"""Seeded tables, and calls on them that shards can count or must ship for."""

import itertools
import random

TABLES = """
SELECT setseed(0.3);
CREATE TABLE lines AS
SELECT basket, 'i' || floor(14 * random() ^ 2) AS item, (random() * 9)::numeric(4, 1) AS amount,
       basket % 3 AS store
FROM generate_series(1, 400) basket, generate_series(1, 1 + basket % 7);
INSERT INTO lines SELECT basket, 'with i1', 1, store FROM lines WHERE item = 'i1';
INSERT INTO lines VALUES (NULL, 'i1', 1, 1), (401, NULL, 1, 1), (7, 'once', 1, 1);
CREATE TABLE events AS
SELECT md5(visitor::text)::uuid AS visitor,
       timestamptz '2025-01-01' + floor(12 * random()) * interval '1 day' AS at,
       floor(6 * random() ^ 2)::int AS page, (random() * 2)::numeric(2, 0) AS tie,
       visitor % 2 AS won
FROM generate_series(1, 150) visitor, generate_series(1, 1 + visitor % 9);
INSERT INTO events SELECT visitor, at + '1 hour', 100 + row_number() OVER (), NULL, won
FROM events WHERE page = 3;
CREATE TABLE spelled AS
SELECT round(basket, basket % 2 + store % 2) AS basket, (random() * 8)::numeric(3, 1) AS at,
       round(floor(5 * random())::numeric, (random() * 2)::int) AS item
FROM lines;
CREATE TABLE arrays AS
SELECT basket, array_agg(item ORDER BY amount) AS items FROM lines GROUP BY basket;
CREATE TABLE cells AS
SELECT id, random() < 0.6 a, random() < 0.6 b, random() < 0.6 c, random() < 0.6 d
FROM generate_series(1, 40) id;
CREATE TABLE given_rules AS
SELECT antecedent, consequent FROM association_rules('SELECT basket, item FROM lines', 0.05, 0)
UNION ALL VALUES ('{}'::text[], '{i1}'::text[]), ('{absent}', '{}'), ('{i2,i2,i0}', '{i2}');
CREATE TABLE given_paths AS
SELECT items, steps FROM spam_mine('SELECT visitor, at, page FROM events', 0.1)
UNION ALL VALUES ('{99,1}'::text[], '{1,2}'::int[]), ('{101}', '{1}');
"""
LINES = "basket_col => 'basket', item_col => 'item'"
EVENTS = "sequence_col => 'visitor', time_col => 'at', item_col => 'page'"
KEYS = {
    "lines": "basket",
    "events": "visitor",
    "spelled": "basket",
    "arrays": "basket",
    "cells": "id",
}


def drawn(count, *choices):
    """Seeded combinations of one argument from each group."""
    combinations = list(itertools.product(*choices))
    picked = random.Random(5).sample(combinations, min(count, len(combinations)))
    return [", ".join(filter(None, each)) for each in picked]


TARGETS = ["", "target => 'closed'", "target => 'maximal'"]
THRESHOLDS = ["min_count => 2", "minsup => 0.04", "min_count => 3, top_k => 7"]
LENGTHS = ["", "", "min_len => 3", "max_len => 2"]
ITEMS = ["", "", "containing => '{{i1}}'", "containing => '{{i0,i2}}'", "excluding => '{{i0}}'"]
RULES = [
    "",
    "max_consequent_len => 2",
    "non_redundant => true",
    "consequent_in => '{{i1,i3}}'",
    "antecedent_in => '{{i0,i1,i2}}'",
    "min_lift => 1.2",
]
RANKS = ["", *(f"rank_by => '{rank}'" for rank in ("lift", "confidence", "leverage"))]
LIMITS = [
    "",
    "max_gap => '3 days'",
    "min_gap => '2 days', max_span => '6 days'",
    "max_skip => 1",
    "session_gap => '2 days'",
    "collapse_repeats => true",
    "order_col => 'tie'",
]
ENDS = ["", "", "starts_with => '1'", "ends_with => '0'", "containing => '{{2}}'", "max_steps => 2"]

SHORT_LISTS = [
    "top_k => 12, max_overlap => 0.2",
    "top_k => 3, containing_any => '{{i9,i12}}'",
    "0.12, hierarchy => 'SELECT item, right(item, 1) < ''5'' AS low FROM lines'",
]


def calls(function, columns, arguments):
    return [f"{function}('{{}}', {each}, {columns})" for each in arguments]


COUNTED = {
    "lines": [
        *calls("frequent_itemsets", LINES, drawn(40, TARGETS, THRESHOLDS, LENGTHS, ITEMS)),
        *calls("frequent_itemsets", LINES, drawn(10, ["top_k => 5"], TARGETS[:2], LENGTHS, ITEMS)),
        *calls("count_itemsets", LINES, drawn(8, TARGETS, THRESHOLDS[:2], LENGTHS, ITEMS)),
        *calls("association_rules", LINES, drawn(40, THRESHOLDS, LENGTHS, ITEMS, RULES, RANKS)),
        *calls("association_rules", LINES, drawn(6, ["top_k => 9"], ITEMS, RULES)),
        *calls("related_items", LINES, ["k => 2", "rank_by => 'lift', min_count => 9"]),
        *calls("related_items", LINES, ["rank_by => 'count', k => 1, for_items => '{{i3,i5}}'"]),
        *calls("apriori_gpu", LINES, ["0.05"]),
        *calls("itemset_support", LINES, ["'SELECT antecedent FROM given_rules'"]),
        *calls("rule_support", LINES, ["'given_rules'"]),
    ],
    "events": [
        *calls("spam_mine", EVENTS, drawn(60, TARGETS, THRESHOLDS[1:], LENGTHS, LIMITS, ENDS)),
        *calls("spam_mine", EVENTS, drawn(10, ["top_k => 6"], TARGETS[:2], LENGTHS, LIMITS, ENDS)),
        *calls("spam_mine", EVENTS, drawn(4, ["min_count => 3"], TARGETS[1:], LIMITS[1:4:2])),
        *calls("pattern_support", EVENTS, drawn(7, ["'given_paths'"], LIMITS)),
    ],
    "spelled": [
        *calls("frequent_itemsets", LINES, ["0.05", "0.1, containing => '{{1.000}}'"]),
        "spam_mine('{}', 0.03, max_gap => 2.5)",
    ],
    "arrays": [
        "frequent_itemsets('{}', 0.03)",
        "frequent_itemsets('{}', 0.03, item_col => 'items')",
        "spam_mine('{}', 0.03)",
        "spam_mine('{}', 0.02, item_col => 'items', max_gap => 2)",
    ],
    "cells": [],
}
SHIPPED = {
    "lines": [
        *calls("frequent_itemsets_by", LINES, ["'store', top_k => 5"]),
        *calls("association_rules_by", LINES, ["'store', 0.05"]),
        *calls("rule_matches", LINES, ["'given_rules'"]),
        *calls("rule_support", LINES, ["'given_rules', value_col => 'amount'"]),
        *calls("high_utility_itemsets", LINES, ["value_col => 'amount', top_k => 10"]),
        *calls("contrast_itemsets", LINES, ["'store', '2', alpha => 1"]),
        *calls("frequent_itemsets", LINES, SHORT_LISTS),
        *calls("association_rules", LINES, SHORT_LISTS),
    ],
    "events": [
        *calls("sequential_rules", EVENTS, drawn(7, ["0.05, 0.1"], LIMITS)),
        *calls("spam_mine_by", EVENTS, ["'won', top_k => 9, order_col => 'tie'"]),
        *calls("contrast_sequences", EVENTS, ["'won', '1', max_len => 3, alpha => 1"]),
        *calls("pattern_matches", EVENTS, ["'given_paths', session_gap => '2 days'"]),
        *calls("spam_mine", EVENTS, ["top_k => 9, max_overlap => 0.4"]),
        *calls("spam_mine", EVENTS, ["top_k => 3, containing_any => '{{4,5}}'"]),
        *calls(
            "funnel", EVENTS, ["'{{0,1,2}}'", "'{{0,1}}', without => '{{2}}', excluding => '{{3}}'"]
        ),
        *calls("funnel_by", EVENTS, ["'won', '{{0,1}}'", "'tie', '{{1,0}}', max_gap => '4 days'"]),
        *calls("funnel_matches", EVENTS, ["'{{0,1,2}}', order_col => 'tie'"]),
        *calls("next_steps", EVENTS, ["2", "session_gap => '2 days', excluding => '{{0}}'"]),
        *calls("episodes", EVENTS, ["'3 days', min_count => 2, min_lift => 1"]),
        "episodes('{}', '1 day', min_lift => 0, max_len => 2, time_col => 'at',"
        " item_col => 'page')",
    ],
    "spelled": ["sequence_matches('{}', '{{1,2}}')"],
    "arrays": [],
    "cells": ["bibit('{}', 3, 2)", "trend_biclusters('{}', 3, 2)"],
}


def answer(db, call, table):
    return sorted(db.rows(f"SELECT r::text FROM {call.format(table)} r"))


def assert_same_answers(db, table, sharded, way):
    """Against the same rows in one local table."""
    for call in COUNTED[table] + (SHIPPED[table] if way == "ship" else []):
        with db.using(shards="auto", device="cpu"):
            expected = answer(db, call, table)
        with db.using(shards=way):
            assert answer(db, call, sharded) == expected, call
        assert f"shards: {way}" in db.last_run()["algorithm"], call
