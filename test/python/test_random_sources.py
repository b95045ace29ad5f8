"""Seeded random tables of many types, against answers worked out here."""

import random
from collections import Counter
from itertools import combinations, product

import pytest
from exact_sequences import TIMES, as_text, earliest_matches, steps_of
from workloads import PARALLEL_READ, VALUE_TYPES


def typed(kind, column):
    return f"(SELECT {VALUE_TYPES[kind]} FROM (SELECT {column} AS n) n)"


@pytest.mark.parametrize("reading", ["serial", "parallel", "arrays"])
@pytest.mark.parametrize("kind", VALUE_TYPES)
def test_itemsets_of_any_type(db, kind, reading):
    generator = random.Random(kind)
    lines = [
        (generator.randrange(90), generator.choice([*range(7), None]), generator.randrange(2))
        for _ in range(400)
    ]
    db.create("numbers", "basket int, item int, spelling int", lines)
    db.run(
        f"DROP TABLE IF EXISTS lines; CREATE TABLE lines AS SELECT {typed(kind, 'basket')} basket,"
        f" {typed(kind, 'item')} item, item n FROM numbers"
    )
    texts = dict(db.rows('SELECT n, min(item::text COLLATE "C") FROM lines GROUP BY n'))
    counts = Counter(
        tuple(texts[item] for item in itemset)
        for basket in {line[0] for line in lines}
        for size in range(1, 8)
        for itemset in combinations(
            sorted({line[1] for line in lines if line[0] == basket} - {None}), size
        )
    )
    source = "SELECT basket, item FROM lines"
    if reading == "parallel":
        db.run(PARALLEL_READ)
    if reading == "arrays":
        source = "SELECT basket, array_agg(item) FROM lines GROUP BY basket, n % 2"
    found = db.rows("SELECT items, count FROM frequent_itemsets(%s::text, min_count => 3)", source)
    assert sorted((tuple(items), count) for items, count in found) == sorted(
        pair for pair in counts.items() if pair[1] >= 3
    )


@pytest.mark.parametrize(
    "columns",
    [
        "flag bool, basket int8, small int2, item int2",
        "item date, flag bool, basket int4",
        "basket int2, note text, item int8",
    ],
)
def test_columns_wherever_they_lie_in_a_tuple(db, columns):
    """A plain scan's tuples are read in place: with padding, NULLs, and columns added since."""
    values = {
        "flag": "nullif(n % 5, 0) > 2",
        "basket": "n / 4 - 100",
        "small": "n",
        "note": "repeat('x', n % 7)",
        "item": f"nullif(hashint4(n) % 5, 3) + {'current_date' if 'date' in columns else 0}",
    }
    row = ", ".join(values[column.split()[0]] for column in columns.split(", "))
    db.run(f"DROP TABLE IF EXISTS lines; CREATE TABLE lines ({columns})")
    db.run(f"INSERT INTO lines SELECT {row} FROM generate_series(1, 3000) n")
    for item, change in (
        ("item", "ADD late int"),
        ("late", "ADD later int DEFAULT 7"),
        ("later", ""),
    ):
        assert db.rows(
            "SELECT items[1], count FROM frequent_itemsets('TABLE lines', min_count => 1,"
            f" max_len => 1, basket_col => 'basket', item_col => '{item}') ORDER BY 1"
        ) == db.rows(
            f"SELECT {item}::text, count(DISTINCT basket) FROM lines WHERE {item} IS NOT NULL"
            " GROUP BY 1 ORDER BY 1"
        )
        if change:
            db.run(f"ALTER TABLE lines {change}; UPDATE lines SET late = 1 WHERE basket < 0")


@pytest.mark.parametrize("item", ["n % 11", "(n % 11)::text"])
def test_parallel_workers_read_a_large_join(db, item):
    db.run(
        f"DROP TABLE IF EXISTS lines; CREATE TABLE lines AS SELECT hashint4(n) % 40000 basket,"
        f" nullif({item}, '3') item, n FROM generate_series(1, 300000) n; ANALYZE lines"
    )
    source = (
        "SELECT basket, item FROM lines JOIN (VALUES (0), (1)) v(r) ON n % 3 = r -- two in three"
    )
    query = "SELECT * FROM frequent_itemsets(%s::text, min_count => 5) ORDER BY items"
    serial = db.rows(query, source)
    db.run(f"{PARALLEL_READ}; LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0")
    db.run("SET auto_explain.log_nested_statements = on; SET auto_explain.log_level = notice")
    assert db.rows(query, source) == serial != []
    assert any("pg_mine packing" in plan and "Gather" in plan for plan in db.notices)
    assert db.last_run()["rows_read"] == 200000


@pytest.mark.parametrize("target", ["all", "closed"])
@pytest.mark.parametrize(("items", "limit"), [(70_000, "4GB"), (3_000, "4GB"), (3_000, "7MB")])
@pytest.mark.long
def test_large_sparse_baskets(db, items, limit, target):
    """More items than two bytes can number, and too little memory for one round of the root."""
    generator = random.Random(items)
    baskets = [
        sorted({first, *((first + generator.randrange(9)) % items for _ in range(size))})
        for first in range(items)
        for size in generator.choices(range(5), k=210_000 // items)
    ]
    db.create("sparse", "items int[]", ([basket] for basket in baskets))
    counts = Counter(
        part for basket in baskets for n in range(1, 6) for part in combinations(basket, n)
    )
    wanted = {itemset: count for itemset, count in counts.items() if count >= 3}
    for itemset, count in list(wanted.items()) if target == "closed" else ():
        for part in combinations(itemset, len(itemset) - 1):
            if counts[part] == count:
                wanted.pop(part, None)
    db.set(memory_limit=limit, device="cpu")
    found = db.rows(
        "SELECT items::int[], count FROM frequent_itemsets('sparse', min_count => 3, target => %s)",
        target,
    )
    assert sorted((tuple(itemset), count) for itemset, count in found) == sorted(wanted.items())
    assert db.last_run()["algorithm"].endswith("lists")


@pytest.mark.parametrize("target", ["closed", "maximal"])
def test_baskets_of_thousands_of_items(db, any_device, target):
    """Many items have the same baskets. A closed set is what some baskets have in common."""
    generator = random.Random(target)
    baskets = [frozenset(generator.sample(range(4000), 2500)) for _ in range(5)]
    db.create("long_baskets", "items int[]", ([sorted(basket)] for basket in baskets))
    wanted = {
        frozenset.intersection(*some) for n in range(2, 6) for some in combinations(baskets, n)
    }
    if target == "maximal":
        wanted = {items for items in wanted if not any(items < other for other in wanted)}
    db.set(force="itemsets=bitmaps")
    call = "frequent_itemsets('long_baskets', min_count => 2, target => %s)"
    found = db.rows(f"SELECT items::int[], count FROM {call}", target)
    assert sorted(found) == sorted(
        (sorted(items), sum(items <= basket for basket in baskets)) for items in wanted
    )


def test_many_events_of_few_items_take_step_masks(db):
    generator = random.Random(0)
    sequences = [generator.choices(range(200), k=20) for _ in range(15_000)]
    db.create("paths", "items int[]", ([items] for items in sequences))
    counts = Counter(
        pair
        for items in sequences
        for pair in {(a, b) for at, a in enumerate(items) for b in items[at + 1 : at + 16]}
    )
    db.set(device="cpu")
    call = "spam_mine('paths', min_count => 100, min_len => 2, max_len => 2, max_gap => 15)"
    found = db.rows(f"SELECT items::int[], count FROM {call}")
    assert found and sorted(found) == sorted(([*p], n) for p, n in counts.items() if n >= 100)
    assert "sequences=step_masks" in str(db.rows(f"EXPLAIN ANALYZE SELECT * FROM {call}"))


@pytest.mark.parametrize("items", [500, 2_500])
def test_counts_on_demand_in_sparse_baskets(db, any_device, items):
    """Among few items all but the rarest get a bitmap, and among many only the most frequent."""
    generator = random.Random(items)

    def draw():
        first = int(items * generator.random() ** 1.5)
        return sorted({first, *generator.choices(range(first // 2, first // 2 + 4), k=3)})

    baskets = [draw() for _ in range(60_000)]
    db.create("sparse", "id int, items int[]", enumerate(baskets))
    counts = Counter(
        part for basket in baskets for n in range(1, 5) for part in combinations(basket, n)
    )
    rules = {
        (antecedent, *set(both) - set(antecedent)): (count, counts[antecedent])
        for both, count in counts.items()
        for antecedent in combinations(both, len(both) - 1)
        if antecedent
    }
    columns = "antecedent::int[], consequent[1]::int, count, antecedent_count"
    for minconf in 0.1, 1 / 3, 0.5, 1:
        call = f"association_rules('sparse', minconf => {minconf}, top_k => 3000)"
        found = {(tuple(a), c): (n, of) for a, c, n, of in db.rows(f"SELECT {columns} FROM {call}")}
        sure = {rule: (n, of) for rule, (n, of) in rules.items() if n / of >= minconf}
        assert found.items() <= sure.items()
        assert sorted(n for n, _ in found.values()) == sorted(n for n, _ in sure.values())[-3000:]

    given = generator.sample(sorted(rules), 300)
    db.create("given", "antecedent int[], consequent int[]", ((list(a), [c]) for a, c in given))
    matches = db.rows(
        "SELECT antecedent::int[], consequent[1]::int, array_agg(basket_id::int),"
        " count(*) FILTER (WHERE holds) FROM rule_matches('sparse', 'given') GROUP BY 1, 2"
    )
    assert len(matches) == len(given)
    for antecedent, consequent, holders, holding in matches:
        assert (holding, len(set(holders))) == rules[tuple(antecedent), consequent]
        assert all(set(antecedent) <= set(baskets[holder]) for holder in holders)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", TIMES)
def test_sequences_with_any_times(db, kind, seed):
    generator = random.Random(f"{kind} {seed}")
    rows = [
        (generator.randrange(12), generator.randint(-6, 6), generator.choice([*"abc", None]))
        for _ in range(110)
    ]
    db.create("events", "id int, step int, item text", rows)
    names = generator.sample(
        ["min_gap", "max_gap", "max_span", "max_skip"], generator.randint(1, 3)
    )
    limits = {name: generator.randint(0, 3 if name == "min_gap" else 6) for name in names}
    time, bound = TIMES[kind]
    source = f"$$SELECT id, {time}, item FROM events$$"
    arguments = ", ".join(
        f"{name} => {n if name == 'max_skip' else bound.format(n)}" for name, n in limits.items()
    )
    texts = dict(db.rows(f"SELECT step, ({time})::text FROM events"))
    matches = {
        id: earliest_matches(steps_of([row[1:] for row in rows if row[0] == id]), limits)
        for id in range(12)
    }
    counts = Counter(pattern for found in matches.values() for pattern in found)

    mined = db.rows(
        f"""SELECT pattern, count, (SELECT json_object_agg(sequence_id, times)
            FROM sequence_matches({source}, items, steps, {arguments}))
        FROM spam_mine({source}, min_count => 2, max_len => 3, {arguments})"""
    )
    assert {pattern: rest for pattern, *rest in mined} == {
        as_text(pattern): [
            count,
            {
                str(id): [texts[at] for at in found[pattern]]
                for id, found in matches.items()
                if pattern in found
            },
        ]
        for pattern, count in counts.items()
        if count >= 2
    }


@pytest.mark.parametrize("size", [(100_000, 200), (200, 100_000)], ids=str)
@pytest.mark.long
def test_large_matrices(db, device, size):
    """A planted block of 40 x 12 stands out from 2% of noise."""
    rows, columns = size
    generator = random.Random(rows)
    cells = {(generator.randrange(rows), generator.randrange(columns)) for _ in range(400_000)}
    block = [range(rows - 40, rows), range(columns - 12, columns)]
    db.create("ones", "r int, c int", cells | set(product(*block)))
    found = db.rows(
        "SELECT row_ids::int[], col_ids::int[] FROM bibit('ones', 40, 12, complete => true)"
    )
    assert found == [tuple(map(list, block))]
    for route in "pairs", "columns":
        with db.using(force=f"bibit_route={route}"):
            paired = db.rows("SELECT row_ids::int[], col_ids::int[] FROM bibit('ones', 40, 12)")
        sets = [{c for r, c in cells if r == row} - set(block[1]) for row in block[0]]
        assert paired == (found if any(not a & b for a, b in combinations(sets, 2)) else [])
