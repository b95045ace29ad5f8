"""polyfit against NIST's certified values and exact rational arithmetic."""

import math
import random
import re
from fractions import Fraction

import pytest
from conftest import needs_public_data
from exact_fits import MODEL_FIELDS, SHAPES, assert_digits, assert_model, random_points

from bench import public_data

NIST = ["Filip", "Norris", "Pontius", *(f"Wampler{n}" for n in range(1, 6))]
PARALLEL = (
    "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
    " SET min_parallel_table_scan_size = 0;"
    " SET parallel_leader_participation = off; ANALYZE fit_points"
)


def load_points(db, points):
    """Wide rows spread over many pages, so that each parallel worker gets some."""
    db.create("fit_points", "x float8, y float8, w float8", [])
    db.run(
        "ALTER TABLE fit_points ADD padding char(1500) DEFAULT '', ALTER padding SET STORAGE PLAIN"
    )
    with db.connection.cursor().copy("COPY fit_points (x, y, w) FROM STDIN") as copy:
        for point in points:
            copy.write_row(point)


def fit(db, form, degree, weighted=False):
    wrap = "array_agg({0}) {0}" if form == "arrays" else "{0}"
    source = f"(SELECT {', '.join(wrap.format(name) for name in 'xyw')} FROM fit_points) p"
    query = f"SELECT polyfit_model(x, y, {degree}{', w' if weighted else ''}) FROM {source}"
    if form == "parallel":
        db.run(PARALLEL)
        assert "Partial Aggregate" in str(db.rows(f"EXPLAIN {query}"))
    db.run(f"DROP TABLE IF EXISTS fitted; CREATE TABLE fitted AS {query}")
    return "(SELECT (polyfit_model).* FROM fitted) model"


@needs_public_data
@pytest.mark.parametrize("form", ["rows", "arrays", "parallel"])
@pytest.mark.parametrize("name", NIST)
def test_nist(db, any_device, form, name):
    lines = (public_data.FOLDER / "nist" / f"{name}.dat").read_text().splitlines()
    header = "\n".join(lines[:60])
    certified = [
        tuple(map(float, pair))
        for pair in re.findall(r"B\d+ +(\S+) +(\S+) *$", header, re.M)
        if re.match(r"[-\d]", pair[0]) and re.match(r"\d", pair[1])
    ]
    deviation = float(re.search(r"Standard Deviation +(\d\S*)", header)[1])
    r2 = float(re.search(r"R-Squared +(\S+)", header)[1])
    points = [(*map(float, line.split()[::-1]), 1) for line in lines[60:] if line.strip()]
    negligible = 1e-14 * max(abs(y) for _, y, _ in points)
    load_points(db, points)

    model = fit(db, form, len(certified) - 1)
    found = db.row(f"SELECT coefficients, std_errors, r2, residual_sd FROM {model}")
    assert db.last_run()["device"] == any_device
    assert_digits(found[0], [estimate for estimate, _ in certified], 13)
    assert_digits(found[1], [error for _, error in certified], 9, negligible)
    assert_digits(found[2:], [r2, deviation], 9, negligible)


@pytest.mark.parametrize("form", ["rows", "arrays", "parallel"])
@pytest.mark.parametrize("shape", SHAPES)
def test_against_exact_arithmetic(db, device, form, shape):
    generator = random.Random(f"{shape} {form}")
    for degree in (0, 1, 2) if shape in ("tiny", "huge") else (1, 3, 7, 10):
        weighted = generator.random() < 0.5
        points = [(x, y, w if weighted else 1) for x, y, w in random_points(generator, shape)]
        load_points(db, points)
        db.set(force="simd=" + generator.choice(["portable", "avx2", "auto"]))
        model = fit(db, form, degree, weighted)
        assert_model(db.row(f"SELECT {MODEL_FIELDS} FROM {model}"), points, degree, 11)


def test_a_million_groups_take_little_memory(db):
    db.run("SET work_mem = '2GB'; SET enable_sort = off; SET max_parallel_workers_per_gather = 0")
    (plan,) = db.value(
        "EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) SELECT polyfit(n, n % 7, 3)"
        " FROM generate_series(1, 2000000) n GROUP BY n / 2"
    )
    assert plan["Plan"]["Actual Rows"] == 1_000_001
    assert plan["Plan"]["Peak Memory Usage"] * 1024 / 1_000_001 < 700


@pytest.mark.parametrize("total", [10, 1000, 10**5, 10**9])
def test_fishers_p_value(db, total):
    generator = random.Random(total)
    for _ in range(30):
        antecedent = generator.randint(1, min(total, 300))
        consequent = generator.randint(1, total)
        count = generator.randint(
            max(0, antecedent + consequent - total), min(antecedent, consequent)
        )
        ways = sum(
            math.comb(consequent, both) * math.comb(total - consequent, antecedent - both)
            for both in range(count, antecedent + 1)
        )
        exact = float(Fraction(ways, math.comb(total, antecedent)))
        call = f"rule_measures({count}, {antecedent}, {consequent}, {total})"
        assert db.value(f"SELECT p_value FROM {call}") == pytest.approx(
            exact, rel=1e-10, abs=1e-300
        )
