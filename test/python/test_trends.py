"""trend_biclusters against its definition, planted blocks and real expression values."""

import itertools
import math
import random
from fractions import Fraction

import psycopg
import pytest
from conftest import needs_public_data

from bench import public_data, trends

FIELDS = "n_rows, n_cols, row_ids::int[], col_ids::int[], score"


def rises(row, order, sign=1):
    values = [row[column - 1] for column in order]
    return None not in values and all(sign * a < sign * b for a, b in itertools.pairwise(values))


def rows_of(cells, order, opposite):
    return [
        n
        for n, row in enumerate(cells)
        if rises(row, order) or (opposite and rises(row, order, -1))
    ]


def score(total, count, length, opposite):
    chance = Fraction(1 + opposite, math.factorial(length))
    tail = sum(
        math.comb(total, k) * chance**k * (1 - chance) ** (total - k)
        for k in range(count, total + 1)
    )
    return math.log10(tail.denominator) - math.log10(tail.numerator)


def random_cells(generator, rows, columns, levels):
    rare = [None, math.nan, math.inf, -math.inf, -0.0]

    def cell():
        return (
            generator.choice(rare)
            if generator.random() < 0.05
            else float(generator.randint(-1, levels))
        )

    return [[cell() for _ in range(columns)] for _ in range(rows)]


def assert_different(blocks, max_overlap):
    covered = set()
    for rows, columns in blocks:
        cells = set(itertools.product(rows, columns))
        assert len(cells & covered) <= max_overlap * len(cells)
        covered |= cells


@pytest.mark.parametrize("seed", range(12))
def test_results_keep_the_definition_and_the_first_is_the_best_of_all(db, any_device, seed):
    generator = random.Random(seed)
    columns = generator.randint(3, 6)
    cells = random_cells(
        generator, generator.randint(20, 150), columns, generator.choice([3, 10, 1000])
    )
    mnr, mnc, opposite = generator.randint(1, 4), generator.randint(2, 3), seed % 3 == 0
    overlap = generator.choice([0, 0.25, 1])
    found = db.rows(
        f"SELECT {FIELDS} FROM trend_biclusters('{trends.load_cells(db, cells)}', {mnr}, {mnc},"
        f" opposite => {opposite}, max_overlap => {overlap})"
    )
    assert db.last_run()["device"] == any_device
    for n_rows, n_cols, rows, order, given in found:
        assert rows == rows_of(cells, order, opposite)
        assert (n_rows, n_cols) == (len(rows), len(set(order)))
        assert n_rows >= mnr and n_cols >= mnc
        assert given == pytest.approx(score(len(cells), n_rows, n_cols, opposite), abs=1e-9)
    assert [row[4] for row in found] == sorted((row[4] for row in found), reverse=True)
    assert_different([row[2:4] for row in found], overlap)

    most = {
        length: max(
            len(rows_of(cells, o, opposite))
            for o in itertools.permutations(range(1, columns + 1), length)
        )
        for length in range(mnc, columns + 1)
    }
    best = max(
        score(len(cells), count, length, opposite) for length, count in most.items() if count >= mnr
    )
    assert found[0][4] == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("planting", trends.PLANTINGS, ids=str)
def test_planted_blocks_are_recovered(db, device, planting):
    cells, planted = planting.draw(seed=2)
    found = trends.found_blocks(db, trends.load_cells(db, cells))
    for block in planted:
        assert max(trends.jaccard(block, other) for other in found[:3]) >= 0.95


def test_every_layout_and_device_gives_the_same_rows(db, any_device):
    trends.load_cells(db, random_cells(random.Random(1), 300, 7, 1000))
    with db.using(device="cpu", max_threads=1):
        expected = db.rows(f"SELECT {FIELDS} FROM trend_biclusters('measured')")
    assert len(expected) == 10
    wide = ", ".join(f'cells[{n}] AS "{n}"' for n in range(1, 8))
    cells = "SELECT id, n, cell FROM measured, unnest(cells) WITH ORDINALITY u (cell, n)"
    for source in (
        "TABLE measured",
        f"SELECT id, {wide} FROM measured",
        cells,
        f"{cells} WHERE cell IS NOT NULL ORDER BY random()",
    ):
        assert db.rows(f"SELECT {FIELDS} FROM trend_biclusters(%s::text)", source) == expected, (
            source
        )
    array = "(SELECT array_agg(cells ORDER BY id) FROM measured)"
    from_one = [(a, b, [n + 1 for n in rows], *rest) for a, b, rows, *rest in expected]
    assert db.rows(f"SELECT {FIELDS} FROM trend_biclusters({array})") == from_one


def test_two_columns_are_enough(db):
    call = "SELECT row_ids, col_ids FROM trend_biclusters('{{1,2},{3,9},{5,4},{0,0}}'::int[], 2, 2)"
    assert db.rows(call) == [(["1", "2"], ["1", "2"])]


@needs_public_data
def test_yeast_has_ten_different_blocks(db, device):
    found = db.rows(
        f"SELECT row_ids, col_ids, score FROM trend_biclusters('{public_data.load_yeast(db)}')"
    )
    assert len(found) == 10
    assert min(row[2] for row in found) > 100
    assert_different([row[:2] for row in found], 0.25)


@pytest.mark.parametrize(
    ("rows", "columns", "memory", "limit"),
    [(2, 2001, "1GB", "2000"), (640, 1000, "64MB", r"\d\d\d")],
)
def test_too_many_columns_are_refused_with_the_limit(db, rows, columns, memory, limit):
    db.set(memory_limit=memory)
    source = f"SELECT r, array_fill(1, ARRAY[{columns}]) FROM generate_series(1, {rows}) r"
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=f"at most {limit}\n"):
        db.run(f"SELECT * FROM trend_biclusters('{source}')")
