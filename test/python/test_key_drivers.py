"""key_drivers against brute force, planted segments and shuffles."""

import random
from fractions import Fraction
from itertools import combinations

import pytest
from conftest import needs_public_data
from workloads import PARALLEL_READ, digest

from bench import public_data, wide_tables


def records(db, call):
    return [row for (row,) in db.rows(f"SELECT to_json(r) FROM {call} r")]


def ids_where(db, table, condition):
    return frozenset(n for (n,) in db.rows(f"SELECT id FROM {table} WHERE {condition}"))


def least_squares(segments, targets, weights):
    """The coefficients and the residuals, in exact fractions."""
    regressors = [frozenset(targets), *segments]
    rows = [
        [sum(weights[n] for n in a & b) for b in regressors]
        + [sum(weights[n] * targets[n] for n in a)]
        for a in regressors
    ]
    for i in range(len(rows)):
        pivot = [Fraction(cell) / rows[i][i] for cell in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    fit = [row[-1] for row in rows]
    return fit[1:], {
        n: y - sum(c for c, held in zip(fit, regressors, strict=True) if n in held)
        for n, y in targets.items()
    }


@pytest.mark.parametrize("seed", range(9))
def test_every_round_is_the_best_of_all_segments(db, any_device, seed):
    draw = random.Random(seed)
    domains = {
        "n": [1, 2, 3, 5, None],
        "x": [-0.5, 0.1, 1e9, float("nan")],
        "t": ["a", "b", "c", None],
        "b": [True, False],
        "k": [7, 8, 9],
    }
    rows = [
        (n, *map(draw.choice, domains.values()), draw.choice([*range(-9, 30), None]), n % 7 + 1)
        for n in range(160)
    ]
    db.create("few", "id int, n int, x float8, t text, b bool, k int, y int, w int", rows)
    direction, max_len, is_weighted = ("high", "low", "both")[seed % 3], 2 + seed % 2, seed > 4
    found = records(
        db,
        f"""key_drivers('few', 'y', top_k => 5, max_len => {max_len}, min_count => 6, alpha => 1,
        direction => '{direction}', ignoring => '{{id, w}}', categorical => '{{k}}',
        weight_col => {"'w'" if is_weighted else "NULL"})""",
    )
    targets = {row[0]: row[-2] for row in rows if row[-2] is not None}
    weights = {row[0]: row[-1] if is_weighted else 1 for row in rows}
    total = sum(weights[n] for n in targets)
    conditions = [
        ids_where(db, "few", f"y IS NOT NULL AND {name} {test}")
        for name, values in domains.items()
        for value in values
        for sign in (("<", ">=") if name in "nx" else "=")
        for test in ["IS NULL" if value is None else f"{sign} '{value}'"]
    ]
    candidates = [
        (frozenset.intersection(*picked), length)
        for length in range(1, max_len + 1)
        for picked in combinations(conditions, length)
    ]

    def mean(ids, values):
        return sum(weights[n] * values[n] for n in ids) / sum(weights[n] for n in ids)

    def score(ids, length, residuals):
        excess = sum(weights[n] * residuals[n] for n in ids)
        weight = sum(weights[n] for n in ids)
        is_wanted = {"high": excess > 0, "low": excess < 0, "both": True}[direction]
        if not (is_wanted and 6 <= len(ids) <= len(targets) - 6):
            return 0
        return excess**2 / (weight * (1 - weight / total)) * 0.9 ** (length - 1)

    def variance(segments):
        residuals = least_squares(segments, targets, weights)[1]
        return mean(targets, {n: residual**2 for n, residual in residuals.items()})

    assert [row["rank"] for row in found] == [1, 2, 3, 4, 5]
    chosen = [ids_where(db, "few", f"y IS NOT NULL AND {row['segment']}") for row in found]
    effects = least_squares(chosen, targets, weights)[0]
    for i, (row, ids) in enumerate(zip(found, chosen, strict=True)):
        residuals = {n: float(r) for n, r in least_squares(chosen[:i], targets, weights)[1].items()}
        parts = row["segment"].split(" AND ")
        assert score(ids, len(parts), residuals) == pytest.approx(
            max(score(*candidate, residuals) for candidate in candidates), rel=1e-7
        )
        assert row["columns"] == list(dict.fromkeys(part[0] for part in parts))
        assert [row[name] for name in ("count", "share", "mean", "other_mean", "effect")] + [
            row["explained"]
        ] == pytest.approx(
            [
                len(ids),
                sum(weights[n] for n in ids) / total,
                mean(ids, targets),
                mean(targets.keys() - ids, targets),
                float(effects[i]),
                float(1 - variance(chosen[: i + 1]) / variance([])),
            ],
            rel=1e-11,
        )


@pytest.fixture(scope="module")
def planted(lasting_session):
    return wide_tables.create(lasting_session, "planted", 60_000, 20)


def test_ten_planted_segments_are_found_and_no_other(db, planted):
    found = db.rows(f"SELECT segment FROM key_drivers('{planted}', 'y', top_k => 20)")
    assert {segment for (segment,) in found} == set(wide_tables.PLANTED)


def test_a_strong_segment_of_a_rare_label_brings_no_false_ones(db):
    """The label varies 40 times as much within it as elsewhere."""
    db.run("""DROP TABLE IF EXISTS rare; SELECT setseed(0.3);
        CREATE TABLE rare AS SELECT *, CASE WHEN random() < CASE WHEN a = 3 THEN 0.3 ELSE 0.005 END
            THEN 'lost' ELSE 'kept' END state
        FROM (SELECT (random() * 30)::int a, random() b, random() c, random() d
              FROM generate_series(1, 50000)) r""")
    call = "key_drivers('rare', 'state', 'lost', categorical => '{a}')"
    assert db.rows(f"SELECT segment FROM {call}") == [("a = 3",)]


def test_a_few_huge_values_hide_no_segment(db):
    """An order and its refund are each as large as the segment's whole excess."""
    source = """SELECT n / 2 % 50 shop, n / 2 % 7 AS day, abs(hashint4(n)) % 40
        + CASE n WHEN 2 THEN 1e5 WHEN 3 THEN -1e5 ELSE 250 * (n / 2 % 50 = 9)::int END y
        FROM generate_series(1, 20000) n"""
    call = "key_drivers(%s, 'y', categorical => '{shop}')"
    assert db.rows(f"SELECT segment FROM {call}", source) == [("shop = 9",)]


SHUFFLED = {
    "normal": ("sqrt(-2 * ln(1 - u)) * cos(2 * pi() * v)", "1", ""),
    "rare label": ("id % 150 = 0", "1", ""),
    "common label": ("id % 150 > 0", "1", ", direction => 'both'"),
    "heavy tail": ("(1 - u) ^ -0.9", "1", ""),
    "heavy tail, weights": ("tan(3.14 * (u - 0.3))", "1 + 50 * a ^ 4", ", weight_col => 'w'"),
    "weights": ("-ln(1 - u)", "(1 - a) ^ -0.8", ", weight_col => 'w'"),
    "rare label, weights": (
        "id % 100 = 0",
        "CASE WHEN a < 0.05 THEN 200 ELSE 1 END",
        ", weight_col => 'w', direction => 'both'",
    ),
    "ratios": ("u * (1 - v) ^ -0.5", "shuffled", ", weight_col => 'w'"),
}


@pytest.mark.parametrize("case", SHUFFLED)
def test_a_shuffled_target_seldom_gives_a_row(db, case):
    """Weights stay with their rows, but for the ratios', which move with their targets."""
    target, weight, arguments = SHUFFLED[case]
    weight = "1 / (1 - v)" if weight == "shuffled" else weight
    wide_tables.create_noise(db, 1500)
    source = f"""SELECT a, b, c, d, {target} y, {weight} w FROM noise
        JOIN (SELECT row_number() OVER (ORDER BY hashint4extended(id, %s)) place, id, u, v
              FROM draws) draws USING (place)"""
    call = f"key_drivers(%s, 'y', top_k => 1, ignoring => '{{w}}'{arguments})"
    sources = [source.replace("%s", str(seed)) for seed in range(200)]
    assert sum(db.value(f"SELECT count(*) FROM {call}", each) for each in sources) <= 10


@pytest.mark.parametrize(
    ("source", "setup"),
    [
        ("SELECT * FROM planted ORDER BY y", "SET pg_mine.threads = 1"),
        ("planted", f"{PARALLEL_READ}; SET max_parallel_workers_per_gather = 3"),
        ("planted", "SET pg_mine.debug_force = 'simd=portable, eager_threads'"),
        ("planted", "SET pg_mine.memory_limit = '6MB'"),
    ],
)
def test_rows_depend_on_nothing_but_the_data(db, planted, source, setup):
    calls = [
        "key_drivers('{}', 'y', top_k => 3, max_len => 2, weight_col => 'x0', direction => 'both')",
        "explain_change('{}', 'b4', 'false', 'true', 'y', 2, max_len => 2, alpha => 1)",
    ]
    plain = [db.rows(f"SELECT * FROM {call.format(planted)}") for call in calls]
    db.run(setup)
    assert [db.rows(f"SELECT * FROM {call.format(source)}") for call in calls] == plain
    assert list(map(len, plain)) == [3, 2]


def test_values_past_half_of_the_memory_wait_in_a_file(db, planted):
    db.run("SET pg_mine.memory_limit = '6MB'; SET temp_file_limit = 0")
    with pytest.raises(Exception, match="temp_file_limit"):
        db.run(f"SELECT * FROM key_drivers('{planted}', 'y', max_len => 1)")


@pytest.mark.parametrize("limit", ["0", "2MB"])
def test_a_gpu_gives_the_same_rows_also_if_the_table_streams(db, any_device, limit):
    db.run("""CREATE TABLE IF NOT EXISTS tall AS SELECT n % 7 a, n % 11 b, n % 13 c, n % 2 d,
        n % 3 e, (n % 301)::text f, n % 7 * (n % 13) + (n % 301 = 5)::int * 50 y, n % 5 w
        FROM generate_series(1, 600000) n""")
    call = digest("key_drivers('tall', 'y', top_k => 2, weight_col => 'w', alpha => 1)")
    with db.using(device="cpu", threads=1):
        on_one_thread = db.value(call)
    db.set(gpu_memory_limit=limit)
    assert db.value(call) == on_one_thread is not None
    assert db.last_run()["device"] == any_device


def test_two_hundred_columns(db):
    columns = ", ".join(f"abs(hashint4extended(n, {i})) % {2 + i % 3} c{i}" for i in range(200))
    source = f"""SELECT *, (c7 >= 1 AND c100 < 1 AND c198 >= 1)::int y
        FROM (SELECT {columns} FROM generate_series(1, 500) n) r"""
    assert db.rows("SELECT segment, explained::real FROM key_drivers(%s, 'y')", source) == [
        ("c7 >= 1 AND c100 < 1 AND c198 >= 1", 1)
    ]


def test_a_million_distinct_values_and_columns_that_say_nothing(db):
    source = """SELECT CASE WHEN n % 9000 = 0 THEN 'often' ELSE n::text END id, n * 0.001 amount,
        NULL::int nothing, NULL::text no_text, 1 one, 'same' same, (n % 9000 = 0)::int y
        FROM generate_series(1, 1000000) n"""
    db.set(memory_limit="128MB")
    assert db.rows("SELECT segment, count FROM key_drivers(%s, 'y')", source) == [
        ("id = 'often'", 111)
    ]


@needs_public_data
def test_the_flights(db):
    """The manual shows these rows."""
    public_data.load_flights(db)
    call = "key_drivers('flights', 'arr_delay', top_k => 4)"
    assert db.rows(f"SELECT segment, count FROM {call}") == [
        ("hour >= 13 AND humid >= 69.85", 47566),
        ("month < 8 AND hour >= 14 AND temp >= 73.04", 25074),
        ("day < 19 AND precip >= 0.01", 12762),
        ("hour >= 12 AND carrier = 'EV'", 31025),
    ]
