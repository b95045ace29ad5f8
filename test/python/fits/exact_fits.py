"""Least squares in rational arithmetic, and points that are hard for it in floats."""

import math
from fractions import Fraction

SHAPES = ["plain", "sorted", "epoch", "outlier in x", "outlier in y", "tiny", "huge"]


def assert_digits(found, expected, digits, negligible=0):
    for value, exact in zip(found, expected, strict=True):
        assert abs(Fraction(value) - Fraction(exact)) <= (
            abs(Fraction(exact)) / 10**digits if exact else negligible
        ), (value, float(exact))


def solve_normal(points, right_side):
    size = len(right_side)
    sums = [sum(Fraction(w) * Fraction(x) ** j for x, _, w in points) for j in range(2 * size - 1)]
    rows = [[*sums[i : i + size], right_side[i]] for i in range(size)]
    for i in range(size):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for k in set(range(size)) - {i}:
            rows[k] = [a - rows[k][i] * b for a, b in zip(rows[k], rows[i], strict=True)]
    return [row[-1] for row in rows]


def exact_fit(points, degree):
    points = [tuple(map(Fraction, point)) for point in points]
    return solve_normal(
        points, [sum(w * y * x**i for x, y, w in points) for i in range(degree + 1)]
    )


MODEL_FIELDS = "coefficients, center, scale, scaled_coefficients"


def value_at(coefficients, x):
    return sum(Fraction(c) * Fraction(x) ** j for j, c in enumerate(coefficients))


def assert_model(fields, points, degree, digits):
    """Coefficients are there if they give the fit as doubles. Else the scaled ones must do."""
    coefficients, center, scale, scaled = fields
    exact = exact_fit(points, degree)
    xs, ys, _ = zip(*points, strict=True)
    tolerance = (max(ys) - min(ys)) / 1000

    def miss(rounded):
        return max(abs(value_at(rounded, x) - value_at(exact, x)) for x in xs)

    if coefficients is not None:
        assert_digits(coefficients, exact, digits)
        assert miss(coefficients) <= 1.1 * tolerance
    else:
        assert miss([float(c) for c in exact]) > 0.5 * tolerance
        moved = [((Fraction(x) - Fraction(center)) / Fraction(scale), y, w) for x, y, w in points]
        assert_digits(scaled, exact_fit(moved, degree), digits)


def random_points(generator, shape):
    count = generator.choice([20, 50, 300])
    ts = [generator.uniform(0, 1) for _ in range(count)]
    if shape in ("sorted", "epoch"):
        ts.sort()
    points = [[t, math.sin(5 * t) + generator.gauss(0, 0.3), generator.uniform(0.1, 9)] for t in ts]
    if shape == "outlier in x":
        points.insert(0, [4.0, 1.0, 1.0])
    if shape == "outlier in y":
        points.insert(0, [0.5, 1e12, 1.0])
    scale, offset = {"epoch": (86400, 1.7e9), "tiny": (1e-150, 0), "huge": (1e150, 0)}.get(
        shape, (1, 0)
    )
    return [(offset + scale * x, y, w) for x, y, w in points]
