"""Given rules, values and contrasts on seeded tables, against their definitions."""

import math
import random
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import pytest
from conftest import needs_public_data
from workloads import PARALLEL_READ, VALUE_TYPES

from bench import public_data

ITEMS = range(7)
SETS = [part for size in range(1, 8) for part in combinations(ITEMS, size)]
VALUES = {
    "numeric": "amount",
    "float8": "amount::float8",
    "int2": "(amount * 10)::int2",
}


class Sales:
    """Lines repeat, and any of their columns may be NULL."""

    def __init__(self, db, kind, value="amount", seed=0):
        generator = random.Random(f"{kind} {value} {seed}")
        lines = [
            (
                generator.choice([*range(50), None]),
                generator.choice([*ITEMS, 0, 1, None]),
                generator.choice(
                    [0, 1, 2, -3, None, Decimal(generator.randint(-(10**5), 10**6)) / 10**5]
                ),
                generator.choice([True, *[None] * 7, *[False] * 3]),
                generator.randrange(2),
            )
            for _ in range(280)
        ]
        typed = f"(SELECT {VALUE_TYPES[kind]} FROM (SELECT item n) n)"
        db.create("numbers", "basket int, item int, amount numeric, late bool, spelling int", lines)
        db.run(
            f"DROP TABLE IF EXISTS valued_lines; CREATE TABLE valued_lines AS"
            f" SELECT late, basket, {value} amount, {typed} item, item n FROM numbers"
        )
        self.texts = dict(
            db.rows(
                'SELECT n, min(item::text COLLATE "C") FROM valued_lines WHERE n >= 0 GROUP BY n'
            )
        )
        self.lines = db.rows(
            "SELECT basket, n, coalesce(amount::numeric, 0), late"
            " FROM valued_lines WHERE basket >= 0"
        )
        self.baskets = {line[0]: set() for line in self.lines}
        for basket, item, _, _ in self.lines:
            self.baskets[basket].add(item)

    def names(self, items):
        return [self.texts.get(item) for item in items]

    def holders(self, items):
        return {basket for basket, own in self.baskets.items() if set(items) - {None} <= own}

    def value(self, items):
        holders = self.holders(items)
        return sum(
            amount
            for basket, item, amount, _ in self.lines
            if basket in holders and item in set(items) - {None}
        )


VALUED = "'SELECT basket, amount, item FROM valued_lines'"


@pytest.mark.parametrize("kind", VALUE_TYPES)
def test_given_rules(db, kind):
    sales = Sales(db, kind)
    generator = random.Random(kind)
    rules = [
        [generator.choices([*ITEMS, *ITEMS, None], k=generator.randrange(most)) for most in (5, 3)]
        for _ in range(60)
    ]
    db.create(
        "given",
        "consequent text[], antecedent text[]",
        [map(sales.names, rule[::-1]) for rule in rules] + [[None, []]],
    )
    total = len(sales.baskets)
    found = db.rows(
        f"""SELECT antecedent, consequent, count, antecedent_count, consequent_count,
                total, value, confidence
        FROM rule_support({VALUED}, 'given', value_col => 'amount')"""
    )
    expected = []
    for first, second in rules:
        counts = [len(sales.holders(items)) for items in (first + second, first, second)]
        confidence = counts[0] / counts[1] if counts[1] else None
        sides = sales.names(first), sales.names(second)
        expected.append((*sides, *counts, total, sales.value(first + second), confidence))
    assert sorted(found, key=lambda row: str(row[:2])) == sorted(
        expected, key=lambda row: str(row[:2])
    )

    matches = db.rows(
        "SELECT * FROM rule_matches('SELECT basket, item FROM valued_lines', 'given')"
    )
    assert sorted(map(str, matches)) == sorted(
        str((sales.names(first), sales.names(second), str(basket), basket in sales.holders(second)))
        for first, second in rules
        for basket in sales.holders(first)
    )


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("kind", ["int2", "text", "numeric", "uuid"])
def test_valuable_itemsets(db, kind, value):
    sales = Sales(db, kind, VALUES[value])
    ranked = sorted(SETS, key=lambda items: -sales.value(items))
    rows = [(sales.names(items), sales.value(items), len(sales.holders(items))) for items in ranked]
    rows = [row for row in rows if row[1] > 0]
    one = sales.texts[1]
    if value == "float8":
        db.run(PARALLEL_READ)

    def found(arguments, *values):
        call = f"high_utility_itemsets({VALUED}, 'amount', {arguments})"
        return sorted(db.rows(f"SELECT items, value, count FROM {call}", *values))

    assert found("top_k => 999") == sorted(rows)
    assert found("top_k => 12") == sorted(rows[:12])
    assert found("%s", rows[20][1]) == sorted(row for row in rows if row[1] >= rows[20][1])
    assert found("%s", rows[0][1] + Decimal("1e-9")) == []
    assert found(
        "top_k => 5, min_len => 3, max_len => 4, min_count => 6, containing => %s", [one]
    ) == sorted(
        [row for row in rows if 3 <= len(row[0]) <= 4 and row[2] >= 6 and one in row[0]][:5]
    )
    assert found("top_k => 5, excluding => %s", [one]) == sorted(
        [row for row in rows if one not in row[0]][:5]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["int2", "text", "numeric", "date"])
def test_contrast(db, kind, seed):
    sales = Sales(db, kind, seed=seed)
    labelled = {basket for basket, _, _, late in sales.lines if late}
    others = {basket for basket, _, _, late in sales.lines if late is not None} - labelled
    totals = len(labelled), len(others)
    total = sum(totals)
    counts = {
        items: (len(sales.holders(items) & labelled), len(sales.holders(items) & others))
        for items in SETS
    }
    rates = {items: Fraction(pair[0], sum(pair)) for items, pair in counts.items() if pair[0]}
    marking = [
        items
        for items, rate in rates.items()
        if rate * total > totals[0]
        and all(rates[part] < rate for part in combinations(items, len(items) - 1) if part)
    ]

    def leverage(items):
        return Fraction(counts[items][0] * totals[1] - counts[items][1] * totals[0], total**2)

    def row(items):
        size = sum(counts[items])
        ways = sum(
            math.comb(totals[0], n) * math.comb(totals[1], size - n)
            for n in range(counts[items][0], size + 1)
        )
        measures = (
            rates[items],
            rates[items] * total / totals[0],
            leverage(items),
            min(1, ways / math.comb(total, size) * 2 ** len(items) * math.comb(7, len(items))),
        )
        return (
            sales.names(items),
            len(items),
            *counts[items],
            *totals,
            *(pytest.approx(float(m)) for m in measures),
        )

    for arguments, measure, passes in (
        ("NULL", leverage, lambda items: True),
        ("3, max_len => 2", leverage, lambda items: len(items) <= 2),
        ("6, 'lift', 0.25", rates.get, lambda items: counts[items][0] / totals[0] >= 0.25),
    ):
        best = sorted(
            filter(passes, marking), key=lambda items: (-measure(items), -counts[items][0])
        )
        best = best[: 20 if arguments == "NULL" else int(arguments[0])]
        source = "SELECT late, basket, item FROM valued_lines"
        call = f"contrast_itemsets('{source}', 'late', 'yes', {arguments}, alpha => 1)"
        assert db.rows(f"SELECT * FROM {call}") == list(map(row, best))
    assert marking


@needs_public_data
def test_a_random_label_seldom_marks_anything(db):
    """Fisher's test alone is below 0.05 for the best set of every such label."""
    groceries = public_data.load_basket_arrays(db, "groceries")
    query = f"""SELECT count(*) FROM generate_series(1, 40) seed WHERE EXISTS (
        SELECT FROM contrast_itemsets(format(
            'SELECT items, hashint4extended(basket, %%s) & 3 = 0 won FROM {groceries}', seed),
            'won', 't', max_len => 3, alpha => %s))"""
    assert db.value(query, 1) == 40
    assert db.value(query, 0.05) <= 2
