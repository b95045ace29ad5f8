"""Stored sums, intervals, slopes and moving frames, against exact rational arithmetic."""

import math
import random
from decimal import Decimal, localcontext
from fractions import Fraction

import psycopg
import pytest
from exact_fits import (
    MODEL_FIELDS,
    SHAPES,
    assert_digits,
    assert_model,
    exact_fit,
    random_points,
    solve_normal,
)

MERGED = """(SELECT polyfit_sums(s::text::polynomial_sums) FROM (
    SELECT polyfit_sums(x, y, {degree}, w) s FROM fit_rows GROUP BY {part}) parts)"""

# polyfit_sums(x, y, 1) of (0, 1), (1, 3) and (2, 8), as format 1 stores it.
FORMAT_1 = (
    "1:1:3,0,3,0,2,1,8,1,3,1,1,0.5,4.5,0.25,0.5,1.5,0,0,0,0.25,0,-0.1875,0,0.4375,0,0.8359375,0,0,1"
)


def load(db, points):
    rows = [(n, *point) for n, point in enumerate(points)]
    db.create("fit_rows", "n int, x float8, y float8, w float8", rows)


@pytest.mark.parametrize("part", ["n", "n / 7", "n % 3"])
@pytest.mark.parametrize("shape", SHAPES)
def test_merged_and_lower_degrees(db, shape, part):
    highest = 2 if shape in ("tiny", "huge") else 10
    points = random_points(random.Random(shape + part), shape)
    load(db, points)
    for degree in {0, 1, 2, min(7, highest), highest}:
        model = f"polyfit_solve({MERGED.format(degree=highest, part=part)}, {degree})"
        *fields, count = db.row(f"SELECT {MODEL_FIELDS}, n FROM {model}")
        is_hardest = shape == "outlier in x" and degree == 10
        assert_model(fields, points, degree, 10 if is_hardest else 11)
        assert count == len(points)


def decimal(fraction):
    return Decimal(fraction.numerator) / Decimal(fraction.denominator)


def student_bound(level, freedom):
    """By bisection on the finite series for an even number of degrees of freedom."""
    assert freedom % 2 == 0
    low, high = Decimal(0), Decimal(1)
    for _ in range(110):
        sine = (low + high) / 2
        term = total = Decimal(1)
        for n in range(1, freedom // 2):
            term *= (1 - sine * sine) * (2 * n - 1) / (2 * n)
            total += term
        low, high = (sine, high) if sine * total < Decimal(level) else (low, sine)
    return low * (freedom / (1 - low * low)).sqrt()


@pytest.mark.parametrize("shape", ["plain", "epoch", "outlier in x"])
@pytest.mark.parametrize(("degree", "level"), [(0, 0.5), (1, 0.95), (3, 0.999999), (6, 0.01)])
def test_intervals_and_slopes(db, shape, degree, level):
    points = random_points(random.Random(f"{shape} {degree}"), shape)
    points = points[: len(points) - (len(points) - degree - 1) % 2]
    load(db, points)
    freedom = len(points) - degree - 1
    coefficients = exact_fit(points, degree)

    def derivative(x, nth=0):
        powers = list(enumerate(coefficients))[nth:]
        return sum(c * math.perm(j, nth) * Fraction(x) ** (j - nth) for j, c in powers)

    variance = sum(Fraction(w) * (Fraction(y) - derivative(x)) ** 2 for x, y, w in points) / freedom
    sums = MERGED.format(degree=7, part="n % 2")
    for x in points[3][0], 2 * points[-1][0] - points[1][0]:
        powers = [Fraction(x) ** j for j in range(degree + 1)]
        leverage = sum(map(Fraction.__mul__, powers, solve_normal(points, powers)))
        with localcontext(prec=50):
            bound = student_bound(level, freedom)
            widths = [Fraction(bound * decimal(variance * (leverage + n)).sqrt()) for n in (0, 4)]
        fit = derivative(x)
        found = db.row(
            f"SELECT * FROM polyfit_interval({sums}, %s, %s, %s, weight => 0.25)".replace(
                "% 2", "%% 2"
            ),
            x,
            level,
            degree,
        )
        assert_digits(
            found, [fit, *(fit + sign * width for width in widths for sign in (-1, 1))], 9
        )
        assert_digits([found[2] - found[1]], [2 * widths[0]], 9)
        for nth in range(degree + 2):
            slope = db.value(f"SELECT polyfit_slope(polyfit_solve({sums}, {degree}), {x!r}, {nth})")
            assert_digits([slope], [derivative(x, nth)], 9)


@pytest.mark.parametrize(
    ("count", "level", "bound"),
    [
        (2, 0.5, 1),
        (2, 1 - 2**-40, 1 / math.tan(math.pi / 2**41)),
        (4, 0.5 + 1 / math.pi, math.sqrt(3)),
        (2002, 0.95, 1.9611502326224413),
        (3_000_000, 0.95, 1.959963984540054 + 2.372271230298562 / 2_999_999),
    ],
)
def test_odd_and_many_degrees_of_freedom(db, count, level, bound):
    width, deviation = db.row(
        f"""SELECT conf_high - fit, residual_sd
        FROM (SELECT polyfit_sums(n, n % 2, 0) s FROM generate_series(1, {count}) n) sums,
             polyfit_interval(s, 0, {level!r}), polyfit_solve(s)"""
    )
    assert width / deviation * math.sqrt(count) == pytest.approx(bound, rel=1e-11)


@pytest.mark.parametrize("form", ["x, y, 2, w", "ARRAY[x, x], ARRAY[y, y], 2, ARRAY[w, w]"])
@pytest.mark.parametrize(("before", "after"), [(4, 0), (63, 0), (64, 1), (150, 20), (0, 999)])
def test_moving_frames_forget_outliers(db, form, before, after):
    generator = random.Random(before)
    points = [
        [
            1.7e9 + 60 * n,
            math.sin(n / 9) + generator.random(),
            generator.choice([1, 2.5, 1, 0, None]),
        ]
        for n in range(420)
    ]
    wild = {5: (1, 1e150), 70: (0, 1e30), 71: (1, math.nan), 130: (2, 1e200)}
    for n, (coordinate, value) in wild.items():
        points[n][2] = 1
        points[n][coordinate] = value
    load(db, points)
    found = db.rows(
        f"""SELECT model = solved, {MODEL_FIELDS} FROM (
            SELECT n AS place, polyfit_model({form}) OVER w model,
                polyfit_solve(polyfit_sums({form}) OVER w) solved
            FROM fit_rows
            WINDOW w AS (ORDER BY n ROWS BETWEEN {before} PRECEDING AND {after} FOLLOWING)
        ) fits, LATERAL (SELECT (model).*) fields ORDER BY place"""
    )
    tame = [n for n in range(420) if not any(n - before <= at <= n + after for at in wild)]
    assert math.isnan(found[71][1][0])
    for n in tame[::7]:
        frame = [point for point in points[max(n - before, 0) : n + after + 1] if point[2]]
        is_same, *fields = found[n]
        if len(frame) < 3:
            assert fields == [None] * 4
        else:
            assert is_same
            assert_model(fields, frame, 2, 11)


def test_format_1_stays_readable(db):
    assert db.row(f"SELECT coefficients, n FROM polyfit_solve('{FORMAT_1}')") == ([0.5, 3.5], 3)
    assert db.value(f"SELECT '{FORMAT_1}'::polynomial_sums::text") == FORMAT_1


class RawSums(psycopg.adapt.Dumper):
    format = psycopg.pq.Format.BINARY

    def dump(self, obj):
        return bytes(obj)


class Received(bytes):
    """Bytes that go to the type's binary input function."""


def mutated(generator, text):
    fields = text.replace(":", ",").split(",")
    at = generator.randrange(len(fields))
    odd = [
        "NaN",
        "Infinity",
        "-Infinity",
        "0",
        "-1",
        "0.5",
        "2",
        "15",
        "1e308",
        "5e-324",
        "1e999",
        "",
        "x",
        "9" * 30,
    ]
    fields[at : at + generator.choice([0, 1, 1, 1, 1, 2])] = [generator.choice(odd)]
    changed = ":".join(fields[:2]) + ":" + ",".join(fields[2:])
    return changed[: generator.randrange(len(changed))] if generator.random() < 0.1 else changed


def test_fuzzed_input_is_refused_or_harmless(db):
    generator = random.Random(1)
    dumper = type("Dumper", (RawSums,), {"oid": db.value("SELECT 'polynomial_sums'::regtype::oid")})
    db.connection.adapters.register_dumper(Received, dumper)
    text, binary = db.row(
        "SELECT s::text, polynomial_sums_send(s)"
        " FROM (SELECT polyfit_sums(n, sin(n), 3, n) s FROM generate_series(1, 9) n) sums"
    )
    uses = """SELECT polyfit_solve(s), polyfit_interval(s, 2, 0.9, 0),
        s::text::polynomial_sums::text,
        polyfit_solve(polyfit_merge(s, s))::text FROM (SELECT %s::polynomial_sums s) given"""
    assert db.row(uses, Received(binary)) == db.row(uses, text)
    accepted = 0
    for n in range(3000):
        damaged = bytearray(binary[: generator.choice([3, 100, *[len(binary)] * 20])])
        for _ in range(generator.randint(1, 3)):
            damaged[generator.randrange(len(damaged))] = generator.choice([0, 1, 127, 240, 255])
        try:
            db.row(uses, Received(damaged) if n % 2 else mutated(generator, text))
            accepted += 1
        except psycopg.Error as error:
            assert error.sqlstate in ("22P02", "22P03", "08P01", "22023")
    assert 100 < accepted < 2500
