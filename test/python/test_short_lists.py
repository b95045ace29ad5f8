"""Hierarchies and different results against their definitions, and results that are too large."""

import csv
import math
import random
from itertools import combinations

import psycopg
import pytest
from conftest import needs_public_data

from bench import public_data

LEVELS = ("item", "shelf", "floor")


class Shop:
    """An item is (level, value), which is also their order. Some have two rows, and some none."""

    def __init__(self, db, seed):
        draw = random.Random(seed)
        self.tree = [
            (item, draw.choice([2, 9, 10, None]), draw.choice(["a", "b", "b", None]))
            for item in [*draw.choices(range(1, 12), k=11), None]
        ]
        self.baskets = [
            (draw.randrange(2), draw.random() < 0.4, draw.sample(range(1, 11), draw.randint(0, 5)))
            for _ in range(40)
        ]
        db.create("tree", "item int, shelf int, floor text", self.tree)
        db.create("bought", "store int, late bool, items int[]", self.baskets)
        self.levels = draw.choice([LEVELS, LEVELS, LEVELS[1:], LEVELS[::2], LEVELS[:1]])
        self.across = draw.choice([None, None, 1, 2])
        self.excluded = draw.choice([None, (0, 3), (1, 9)])
        self.any_of = draw.choice([None, [(0, 1), (1, 10), (2, "a")]])
        self.max_overlap = draw.choice([None, 0, 0.3, 0.6])

    def arguments(self):
        given = {
            "hierarchy": "'tree'",
            "levels": f"ARRAY{list(self.levels)}",
            "across": self.across and f"'{LEVELS[self.across]}'",
            "excluding": self.excluded and f"ARRAY{self.names([self.excluded])}",
            "containing_any": self.any_of and f"ARRAY{self.names(self.any_of)}",
            "max_overlap": self.max_overlap,
            "top_k": 25,
            "max_len": 3,
        }
        return ", ".join(f"{name} => {value}" for name, value in given.items() if value is not None)

    def names(self, items):
        return [f"{LEVELS[level]}={value}" if level else str(value) for level, value in items]

    def above(self, item):
        rows = [row for row in self.tree if row[item[0]] == item[1]]
        return {cell for row in rows for cell in list(enumerate(row))[item[0] + 1 :] if cell[1]}

    def may_meet(self, a, b):
        shared = ({a} | self.above(a)) & ({b} | self.above(b))
        return b not in self.above(a) and all(level != self.across for level, _ in shared)

    def itemsets(self, store=None):
        """The baskets of every set of up to three items that may meet."""
        holders = {(): set()}
        for number, (own_store, _, bought) in enumerate(self.baskets):
            if store not in (None, own_store):
                continue
            items = {(0, item) for item in bought} - {self.excluded}
            items = items.union(*map(self.above, items)) - {self.excluded}
            items = sorted(item for item in items if LEVELS[item[0]] in self.levels)
            for size in range(4):
                for part in combinations(items, size):
                    if all(self.may_meet(*pair) for pair in combinations(part, 2)):
                        holders.setdefault(part, set()).add(number)
        return holders

    def top(self, ranked):
        """Takes (order, items, baskets, row) for each result."""
        kept = []
        for _, items, baskets, row in sorted(ranked, key=lambda result: result[0]):
            overlaps = [len(baskets & other) / len(baskets | other) for other, _ in kept]
            if (not self.any_of or set(items) & set(self.any_of)) and (
                self.max_overlap is None or max(overlaps, default=0) <= self.max_overlap
            ):
                kept.append((baskets, row))
        return [row for _, row in kept[:25]]

    def top_itemsets(self, store=None):
        return self.top(
            ((-len(baskets), len(items), items), items, baskets, (self.names(items), len(baskets)))
            for items, baskets in self.itemsets(store).items()
            if items
        )

    def top_rules(self, store=None):
        holders = self.itemsets(store)
        return self.top(
            (
                (-len(baskets) / len(holders[left]), -len(baskets), len(items), left, right),
                items,
                baskets,
                (self.names(left), self.names([right]), len(baskets)),
            )
            for items, baskets in holders.items()
            for right in items
            if len(baskets) > 1 and (left := tuple(item for item in items if item != right))
        )

    def top_contrasts(self):
        holders = self.itemsets()
        late = {number for number, basket in enumerate(self.baskets) if basket[1]}

        def rate(items):
            return len(holders[items] & late) / len(holders[items])

        return self.top(
            ((-excess, -count, len(items), items), items, baskets, (self.names(items), count))
            for items, baskets in holders.items()
            for count in [len(baskets & late)]
            if (excess := count * len(self.baskets) - len(baskets) * len(late)) > 0
            and all(rate(part) < rate(items) for part in combinations(items, len(items) - 1))
        )


@pytest.mark.parametrize("seed", range(25))
def test_short_lists_by_definition_and_in_order(db, any_device, seed):
    shop = Shop(db, seed)
    given = f"item_col => 'items', {shop.arguments()}"
    rules = f"min_count => 2, minconf => 0, rank_by => 'confidence', {given}"
    for columns, function, arguments, expected in (
        ("items, count", "frequent_itemsets", given, shop.top_itemsets),
        ("antecedent, consequent, count", "association_rules", rules, shop.top_rules),
    ):
        assert db.rows(f"SELECT {columns} FROM {function}('bought', {arguments})") == expected()
        by_store = db.rows(
            f"SELECT group_id::int, {columns} FROM {function}_by('bought', 'store', {arguments})"
        )
        for store in 0, 1:
            assert [row[1:] for row in by_store if row[0] == store] == expected(store)
    contrasts = f"contrast_itemsets('bought', 'late', 'true', alpha => 1, {given})"
    assert db.rows(f"SELECT items, count FROM {contrasts}") == shop.top_contrasts()


def test_many_ranked_rows_keep_their_order_in_each_group(db):
    db.set(threads=4, force="eager_threads")
    source = "SELECT b % 12 g, b, i FROM generate_series(1, 480) b, generate_series(1, 22) i"
    rows = db.rows(
        f"SELECT group_id, -count, length, items::int[] FROM frequent_itemsets_by("
        f"'{source} WHERE hashint4(b * 100 + i) > 0', 'g', top_k => 12000)"
    )
    assert len(rows) == 12 * 12000
    assert sorted(rows, key=lambda row: row[0]) == sorted(rows)


@needs_public_data
def test_groceries_by_category_has_the_count_of_arules(db, any_device):
    table = public_data.load_basket_arrays(db, "groceries")
    rows = csv.reader(public_data.lines("itemsets/groceries_taxonomy.csv")[1:])
    db.create("taxonomy", "labels text, level2 text, level1 text", rows)
    call = f"frequent_itemsets('{table}', 0.01, hierarchy => 'SELECT labels, level2 FROM taxonomy')"
    assert db.value(f"SELECT count(*) FROM {call}") == 2436


def test_a_label_gives_no_ancestor_away_and_ancestors_count_as_items(db):
    source = (
        "SELECT n, unnest(ARRAY['tea', CASE WHEN n % 2 = 0 THEN 'gin' END]) i"
        " FROM generate_series(1, 60) n"
    )
    call = (
        "contrast_itemsets($q${}$q$, 'i', 'gin', basket_col => 'n', item_col => 'i',"
        " hierarchy => $$VALUES ('gin', 'bar'), ('rum', 'bar')$$)"
    )
    assert db.rows(f"SELECT items FROM {call.format(source)}") == []
    source += " UNION ALL SELECT n, 'rum' FROM generate_series(2, 60, 2) n"
    fisher = 1 / math.comb(60, 30)
    assert db.rows(f"SELECT items, p_value FROM {call.format(source)}") == [
        ([name], pytest.approx(2 * 4 * fisher)) for name in ("rum", "column2=bar")
    ]


def test_ancestors_are_named_in_arguments_and_stay_text(db):
    tree = """$$SELECT 1, 'a",{b}' AS "my 'level'" $$"""
    call = f"association_rules('VALUES (ARRAY[1, 2])', 1, hierarchy => {tree}, consequent_in => %s)"
    name = """my 'level'=a",{b}"""
    assert db.rows(f"SELECT antecedent, consequent FROM {call}", [name]) == [(["2"], [name])]
    assert db.rows(f"SELECT * FROM {call}", ["my 'level'=a"]) == []
    assert f'the nearest item is "{name}"' in db.notices[0]


def test_a_hierarchy_that_matches_nothing_gets_a_notice(db):
    call = "frequent_itemsets($$VALUES (1, 'tea')$$, 1, hierarchy => $$VALUES ('drinks', 'tea')$$)"
    assert db.rows(f"SELECT items FROM {call}") == [(["tea"],)]
    assert "no item of the source is in the hierarchy" in db.notices[0]


def test_no_item_of_an_empty_containing_any_is_in_any_result(db):
    for function in "frequent_itemsets", "count_itemsets", "apriori_gpu", "spam_mine":
        call = f"SELECT count(*) FROM {function}('VALUES (ARRAY[1, 2])', 1, containing_any => %s)"
        assert [db.value(call, items) for items in ([], ["7"])] == [0, 0]
        assert db.value(call, ["7", "2"]) == 2


TREE = "hierarchy => $$VALUES ('a', 'x')$$"


@pytest.mark.parametrize(
    ("arguments", "sqlstate", "message"),
    [
        ("max_overlap => 0.5", "22023", "needs top_k"),
        ("top_k => 1, max_overlap => 1", "22023", "below 1"),
        ("top_k => 1, max_overlap => -0.1", "22023", "out of range"),
        ("top_k => 1, max_overlap => 'NaN'", "22023", "NaN"),
        ("levels => '{a}'", "22023", "need a hierarchy"),
        ("across => 'a'", "22023", "need a hierarchy"),
        (f"{TREE}, target => 'closed'", "22023", "target 'all'"),
        (f"{TREE}, levels => '{{aisle}}'", "42703", 'no column "aisle"'),
        (f"{TREE}, levels => '{{NULL}}'", "22023", "NULL"),
        (f"{TREE}, across => 'aisle'", "42703", 'no column "aisle"'),
        ("hierarchy => 7", "42804", "regclass or an array of rows"),
        ("hierarchy => 'SELECT 1'", "42804", "one of ancestors"),
        ("hierarchy => 'SELECT 1, 2, 3'", "42804", "several columns"),
        ("hierarchy => 'SELECT 1 a, ARRAY[2] b'", "42804", "is an array"),
        ("hierarchy => $$SELECT 'a' a, '{}'::json b$$", "42804", "cannot be sorted"),
        ("hierarchy => $$SELECT 'a' a, 'b' k$$", "22023", "both an item"),
        ("hierarchy => $$VALUES ('a', 'b'), ('b', 'a')$$", "22023", "cycle"),
        (
            "hierarchy => $$VALUES ('x', 'a'), ('a', 'b'), ('b', 'c'), ('c', 'a')$$",
            "22023",
            "cycle",
        ),
    ],
)
def test_mistakes_are_named(db, arguments, sqlstate, message):
    with pytest.raises(psycopg.Error, match=message) as failure:
        db.run(f"SELECT * FROM frequent_itemsets($$VALUES (ARRAY['a', 'k=b'])$$, 1, {arguments})")
    assert failure.value.sqlstate == sqlstate
    assert failure.value.diag.message_hint


@pytest.mark.parametrize("rows", ["('a', 'a')", "('1', '2'), ('2', '1')", "('a', 'b'), ('b', 'c')"])
def test_namesakes_are_no_cycle(db, rows):
    call = f"frequent_itemsets($$VALUES (ARRAY['a', '1'])$$, 1, hierarchy => $$VALUES {rows}$$)"
    assert db.value(f"SELECT count(*) FROM {call}") == 5


LONG_BASKETS = "$$SELECT b, i FROM generate_series(1, 5) b, generate_series(1, 60) i$$"
LONG_PATHS = "$$SELECT s, i t, i FROM generate_series(1, 5) s, generate_series(1, 60) i$$"
WIDE_STEPS = "$$SELECT s, t, i FROM generate_series(1, 5) s, generate_series(1, 2) t,"
WIDE_STEPS += " generate_series(1, 60) i$$"
WORTH = "$$SELECT b, i, 1 v FROM generate_series(1, 5) b, generate_series(1, 60) i$$, 'v'"
ONE_STEP = "'SELECT 1, 1, generate_series(1, 60)'"


@pytest.mark.parametrize(
    ("call", "rows"),
    [
        (f"frequent_itemsets({LONG_BASKETS}, top_k => 9, max_overlap => 0.5)", 1),
        (f"association_rules({LONG_BASKETS}, top_k => 9, max_overlap => 0.5)", 1),
        (f"association_rules({LONG_BASKETS}, 0.1, 0, NULL, 9, 'lift', max_overlap => 0.5)", 1),
        (f"high_utility_itemsets({WORTH}, top_k => 9, max_overlap => 0.5)", 1),
        (f"spam_mine({LONG_PATHS}, top_k => 9, max_overlap => 0.5)", 1),
        (f"spam_mine({LONG_PATHS}, top_k => 9, max_overlap => 0.5, max_skip => 3)", 1),
        (f"spam_mine({WIDE_STEPS}, top_k => 9, max_overlap => 0.5)", 1),
        (f"sequential_rules({LONG_PATHS}, top_k => 9, max_overlap => 0.5)", 1),
        (f"sequential_rules({WIDE_STEPS}, top_k => 9, max_overlap => 0.5)", 1),
        (f"sequential_rules({LONG_PATHS}, 0.1, top_k => 9, rank_by => 'confidence')", 9),
        (f"sequential_rules({ONE_STEP}, top_k => 5)", 0),
        (f"spam_mine({ONE_STEP}, top_k => 5, min_steps => 2)", 0),
        (f"spam_mine({WIDE_STEPS}, 1, min_steps => 3)", 0),
    ],
)
def test_countless_equal_results_are_not_listed(db, any_device, call, rows):
    """Each has 2^60 candidates, so the call ends only if they are skipped."""
    assert db.value(f"SELECT count(*) FROM {call}") == rows


@pytest.mark.parametrize(
    "call",
    [
        f"frequent_itemsets({LONG_BASKETS}, 0.5)",
        f"association_rules({LONG_BASKETS}, 0.5, 0.9)",
        f"spam_mine({LONG_PATHS}, 0.5)",
        f"spam_mine({WIDE_STEPS}, 0.5, max_skip => 0)",
    ],
)
def test_a_certain_excess_is_refused_before_it_is_listed(db, call):
    """Listing the rows would end at the limit on temporary files instead."""
    db.set(max_results=2_000_000_000)
    db.run("SET temp_file_limit = '10MB'")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded) as failure:
        db.run(f"SELECT count(*) FROM {call}")
    assert "a count of 3 out of 5" in failure.value.diag.message_detail
    assert "min_count" in failure.value.diag.message_hint


@pytest.mark.parametrize(
    "call",
    [
        "frequent_itemsets({}, min_count => 2)",
        "frequent_itemsets({}, min_count => 2, min_len => 9, containing => '{{3}}')",
        "frequent_itemsets({}, min_count => 2, containing_any => '{{3,4}}', max_len => 12)",
        "association_rules({}, NULL, 0.9, 2, consequent_in => '{{3,17}}')",
        "spam_mine({}, min_count => 2, starts_with => '1')",
    ],
)
def test_a_result_that_just_fits_is_not_refused(db, call):
    source = "$$SELECT ARRAY(SELECT generate_series(1, n)) FROM unnest('{18,19,9}'::int[]) n$$"
    query = f"SELECT count(*) FROM {call.format(source)}"
    rows = db.value(query)
    db.set(max_results=rows)
    assert db.value(query) == rows
    db.set(max_results=rows - 1)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        db.run(query)


@pytest.mark.parametrize(("items", "limit"), [(60, 2_000_000_000), (12, 24_600)])
def test_the_group_to_blame_is_named(db, items, limit):
    """The second case passes the limit only in a later, innocent group."""
    db.set(max_results=limit, threads=1)
    source = (
        f"SELECT 'tiny' g, 1 b, generate_series(1, {items}) i UNION ALL"
        " SELECT 'pair ' || g, 1, i FROM generate_series(1, 200) g, generate_series(1, 2) i"
        " UNION ALL SELECT 'large', b, b % 2 FROM generate_series(1, 500) b"
    )
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match='in group "tiny"') as failure:
        db.run(f"SELECT count(*) FROM association_rules_by($${source}$$, 'g', 0.05)")
    assert "a count of 1 out of 1" in failure.value.diag.message_detail
    assert "min_count" in failure.value.diag.message_hint
    assert "min_total" in failure.value.diag.message_hint
