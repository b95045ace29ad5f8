"""linfit and polyfit_degrees against NIST, exact rational arithmetic and statsmodels."""

import json
import math
import random
from fractions import Fraction

import psycopg
import pytest
from conftest import MEGABYTE, needs_public_data, status
from exact_fits import assert_digits

from bench import public_data
from bench.database import Session

FIELDS = "coefficients, std_errors, r2, adjusted_r2, residual_sd, n, p_values"
PARALLEL = """SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off"""


def load(db, rows):
    numbered = [(n, *row, "x" * 300) for n, row in enumerate(rows)]
    db.create("observed", "id int, x float8[], y float8, w float8, padding text", numbered)


def model(db, call="linfit(x, y, w)"):
    return db.row(f"SELECT {FIELDS} FROM (SELECT ({call}).* FROM observed) fitted")


def exact_model(rows):
    """Gauss-Jordan on the normal equations beside a unit matrix, which leaves the inverse."""
    rows = [([1, *map(Fraction, x)], Fraction(y), Fraction(w)) for x, y, w in rows]
    size, terms = len(rows[0][0]), range(len(rows[0][0]))
    matrix = [
        [sum(w * x[i] * x[j] for x, _, w in rows) for j in terms]
        + [Fraction(i == j) for j in terms]
        + [sum(w * x[i] * y for x, y, w in rows)]
        for i in terms
    ]
    for i in terms:
        matrix[i] = [value / matrix[i][i] for value in matrix[i]]
        for k in set(terms) - {i}:
            matrix[k] = [a - matrix[k][i] * b for a, b in zip(matrix[k], matrix[i], strict=True)]
    coefficients = [row[-1] for row in matrix]
    left = sum(w * (y - sum(c * x[i] for i, c in enumerate(coefficients))) ** 2 for x, y, w in rows)
    mean = sum(w * y for _, y, w in rows) / sum(w for *_, w in rows)
    total = sum(w * (y - mean) ** 2 for _, y, w in rows)
    variance = left / (len(rows) - size)
    errors = [math.sqrt(variance * matrix[i][size + i]) for i in terms]
    adjusted = 1 - variance / total * (len(rows) - 1)
    return coefficients, errors, [1 - left / total, adjusted, math.sqrt(variance)]


def random_rows(generator, count, variables):
    """Columns have very different sizes and offsets, and the first one drifts."""
    shapes = [
        generator.choice([(1, 0), (86400, 1.7e9), (1e-60, 0), (1e60, 1e62)])
        for _ in range(variables)
    ]
    rows = []
    for n in range(count):
        ts = [n / count, *(generator.random() for _ in shapes[1:])]
        x = [offset + scale * t for t, (scale, offset) in zip(ts, shapes, strict=True)]
        rows.append((x, sum(ts) + generator.gauss(0, 0.5), generator.uniform(0.1, 9)))
    return rows


@needs_public_data
def test_longley(db, any_device):
    folder = public_data.FOLDER / "nist"
    certified = json.loads((folder / "longley_certified.json").read_text())
    lines = [line.split(",") for line in (folder / "longley.csv").read_text().split()[1:]]
    load(db, [([float(value) for value in x], y, 1) for y, *x in lines])
    coefficients, errors, r2, _, deviation, *_ = model(db, "linfit(x, y)")
    assert db.last_run()["device"] == any_device
    assert_digits(coefficients + errors, certified["B"] + certified["SE"], 13)
    assert_digits([r2, deviation], [certified["r2"], certified["residual_sd"]], 13)


@pytest.mark.parametrize("is_parallel", [False, True])
def test_against_exact_arithmetic(db, any_device, is_parallel):
    generator = random.Random(is_parallel)
    for count, variables in (3, 1), (9, 6), (70, 2), (300, 7), (1100, 3):
        rows = random_rows(generator, count, variables)
        load(db, rows)
        db.set(force="simd=" + generator.choice(["portable", "avx2", "auto"]))
        if is_parallel and count > 50:
            db.run(PARALLEL)
            assert "Partial Aggregate" in str(db.rows("EXPLAIN SELECT linfit(x, y) FROM observed"))
        found = model(db)
        coefficients, errors, statistics = exact_model(rows)
        assert_digits([*found[0], *found[1], *found[2:5]], coefficients + errors + statistics, 12)
        assert found[5] == count


def test_one_variable_is_a_line_as_polyfit_gives_it(db):
    generator = random.Random(1)
    values = [None, math.nan, math.inf, 0.0]
    for place, value in [(place, value) for place in range(3) for value in values]:
        rows = [[generator.random() for _ in range(3)] for _ in range(20)]
        rows[7][place] = value
        load(db, [([x], y, w) for x, y, w in rows] + [(None, 1, 1)])
        answers = []
        for call in "linfit(x, y, w)", "polyfit_model(x[1], y, 1, w)":
            try:
                answers.append(
                    db.row(
                        "SELECT (m).coefficients || (m).std_errors || (m).r2"
                        f" || (m).n::float8 FROM (SELECT {call} m FROM observed) f"
                    )[0]
                )
            except psycopg.errors.InvalidParameterValue as error:
                answers.append(str(error))
        assert answers[0] == pytest.approx(answers[1], nan_ok=True), (place, value)


def test_a_variable_that_earlier_ones_determine_is_left_out(db):
    generator = random.Random(2)
    rows = [([generator.random(), generator.random()], generator.random(), 1) for _ in range(50)]
    load(db, rows)
    plain = model(db)
    found = model(db, "linfit(ARRAY[x[1], 5, x[2], x[1] / 3 + x[2] * 0.1 + 7], y)")
    for field in 0, 1, 6:
        assert [found[field][n] for n in (2, 4)] == [None, None]
        assert [found[field][n] for n in (0, 1, 3)] == pytest.approx(plain[field])
    assert found[2:6] == pytest.approx(plain[2:6])


@pytest.mark.parametrize(
    "frame",
    ["ROWS 6 PRECEDING", "ROWS BETWEEN 150 PRECEDING AND 3 FOLLOWING", "ROWS UNBOUNDED PRECEDING"],
)
def test_a_window_gives_the_fit_of_each_frame(db, frame):
    rows = random_rows(random.Random(3), 400, 2)
    for n in 0, 1, 50, 51:
        rows[n] = (None, 1, 1) if n % 2 == 0 else ([1.0, None], 1, 1)
    rows[90] = (rows[90][0], 1e15, 1)
    load(db, rows)
    found = db.rows(
        f"""SELECT (m).coefficients || (m).n::float8,
                   (SELECT (linfit(x, y, w)).coefficients || (linfit(x, y, w)).n::float8
                       FROM observed WHERE id = ANY (ids))
            FROM (SELECT linfit(x, y, w) OVER f m, array_agg(id) OVER f ids FROM observed
                WINDOW f AS (ORDER BY id {frame})) framed"""
    )
    for moving, alone in found:
        assert [v or 0 for v in moving] == pytest.approx([v or 0 for v in alone], rel=1e-9, abs=0)


def test_groups_and_filters(db):
    rows = random_rows(random.Random(4), 300, 3)
    load(db, rows)
    query = (
        "SELECT id % 3, (linfit(x, y, w) FILTER (WHERE id > 20)).coefficients FROM observed"
        " GROUP BY 1"
    )
    found = db.rows(query)
    assert len(found) == 3
    for group, coefficients in found:
        assert_digits(coefficients, exact_model(rows[21 + group :: 3])[0], 12)


@pytest.mark.long
def test_a_million_groups_stay_within_work_mem(db):
    db.run(
        "CREATE UNLOGGED TABLE small_groups AS SELECT n % 1000000 g, ARRAY[random(),"
        " random()] x, random() y FROM generate_series(1, 4000000) n; ANALYZE small_groups"
    )
    query = "SELECT sum((m).n) FROM (SELECT linfit(x, y) m FROM small_groups GROUP BY g) fits"
    with Session() as session:
        session.run(
            "SET work_mem = '8MB'; SET enable_sort = off;"
            " SET max_parallel_workers_per_gather = 0; SET jit = off"
        )
        plan = session.value(f"EXPLAIN (ANALYZE, TIMING off, FORMAT json) {query}")[0]["Plan"][
            "Plans"
        ][0]
        assert plan["Actual Rows"] == 1_000_000
        # Hash tables may take twice work_mem, and their spill buffers come on top.
        assert plan["Peak Memory Usage"] < 20 * MEGABYTE
        assert status(session, "RssAnon") < 100 * MEGABYTE
    db.run("DROP TABLE small_groups")


def test_a_forged_state_is_refused_or_harmless(db):
    step = "linfit_step({}, ARRAY[random(), random()], 1)"
    state = db.value(
        "WITH RECURSIVE s (n, state) AS (SELECT 0, NULL::bytea UNION ALL SELECT n + 1,"
        f" {step.format('state')} FROM s WHERE n < 41) SELECT state FROM s WHERE n = 41"
    )
    forged = [state[:size] for size in (0, 5, 40, len(state) - 1)]
    forged += [
        state[:at] + bytes([byte]) + state[at + 1 :] for at in range(200) for byte in (0, 127, 255)
    ]
    refusals = 0
    for other in forged:
        try:
            db.run(f"SELECT linfit_final(linfit_combine({step.format('%s')}, %s))", other, other)
        except psycopg.DataError:
            refusals += 1
    assert 4 < refusals < len(forged)


def test_statsmodels_agrees(db):
    api = pytest.importorskip("statsmodels.api")
    generator = random.Random(5)
    rows = [
        ([generator.gauss(0, 1) for _ in range(4)], generator.random(), generator.uniform(0.1, 9))
        for _ in range(60)
    ]
    rows = [(x, y + 3 * x[0] + x[1] / 10, w) for x, y, w in rows]
    load(db, rows)
    x, y, w = zip(*rows, strict=True)
    for call, weights in ("linfit(x, y)", 1), ("linfit(x, y, w)", w):
        fit, found = api.WLS(y, api.add_constant(x), weights).fit(), model(db, call)
        theirs = [
            *fit.params,
            *fit.bse,
            *fit.pvalues,
            fit.rsquared,
            fit.rsquared_adj,
            fit.scale**0.5,
        ]
        assert [*found[0], *found[1], *found[6], *found[2:5]] == pytest.approx(
            theirs, rel=1e-9, abs=0
        )
    degrees = db.rows(
        "SELECT * FROM polyfit_degrees((SELECT polyfit_sums(x[1], y, 5) FROM observed))"
    )
    assert [row[0] for row in degrees] == list(range(6))
    for degree, *found in degrees:
        fit = api.OLS(y, [[row[0] ** n for n in range(degree + 1)] for row in x]).fit()
        theirs = [fit.rsquared, fit.rsquared_adj, fit.scale**0.5, fit.aic, fit.bic]
        assert found == pytest.approx(theirs, rel=1e-9, abs=1e-12)
