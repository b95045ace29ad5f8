"""Where columns are cut, and that each segment is SQL which selects just its rows."""

from itertools import pairwise

import pytest
from workloads import VALUE_TYPES

from bench.database import Session

TYPES = """
DROP SCHEMA IF EXISTS "odd one" CASCADE; CREATE SCHEMA "odd one";
CREATE TYPE "odd one".mood AS ENUM ('it''s', 'b\\', 'c');
CREATE DOMAIN "odd one".temper AS "odd one".mood;
CREATE DOMAIN "odd one".amount AS numeric;
CREATE TYPE "odd one".pair AS (a int, b text);
CREATE EXTENSION IF NOT EXISTS citext;
"""


def one_of(kind, *texts):
    listed = ", ".join(f"$v${text}$v$" for text in texts)
    return f"(ARRAY[{listed}])[1 + n % {len(texts)}]::{kind}"


EXTREMES = ("NaN", "-Infinity", "Infinity", "0", "-0", "0.1", "-0.1")
COLUMNS = VALUE_TYPES | {
    "hostile text": one_of("text", "", "it's", "a\\", "x' OR '1' = '1", "a AND b", "\n--", "%s ü"),
    "varchar": one_of("varchar(3)", "a", "a ", "NULL"),
    "citext": one_of("citext", "Tea", "tea", "JAM"),
    "real": one_of("real", *EXTREMES, "1e-45", "3.4e38"),
    "double": one_of("float8", *EXTREMES, "5e-324", "1.7e308", "0.30000000000000004"),
    "wide numeric": one_of("numeric", *EXTREMES, "1e300", "-1e300", "1e-300", "-1e-300", "1e70"),
    "long numeric": "(n - 6) * 9999.99999999999999999 / 3 ^ (n % 4)::numeric",
    "close numeric": "(n % 2 * 2 - 1) * (1 + (n - 6) * 4e-17)",
    "bigint": one_of("bigint", -(2**63), 2**63 - 1, 2**53, 2**53 + 1),
    "boolean": "n % 2 = 0",
    "old date": one_of("date", "0044-03-15 BC", "infinity", "-infinity", "2024-02-01"),
    "timestamp": one_of("timestamp", "2024-02-01 03:04:05.000006", "infinity", "1900-01-02"),
    "time": one_of("time", "00:00", "24:00", "12:00:00.5"),
    "timetz": one_of("timetz", "12:00+02", "11:00+01", "00:30+15", "23:59-15:30"),
    "mixed interval": one_of("interval", "-1 day +2 hours", "1 mon -3 days", "-26 hours", "0"),
    "money": "(n - 5.25)::money",
    "bits": "n::bit(4)",
    "inet": one_of("inet", "10.0.0.1", "10.0.0.0/8"),
    "array": "CASE WHEN n IS NOT NULL THEN ARRAY['a\"b', NULL, n::text] END",
    "regclass": one_of("regclass", "pg_class", "pg_proc"),
    "enum": one_of('"odd one".mood', "it's", "b\\", "c"),
    "enum domain": one_of('"odd one".temper', "it's", "c"),
    "number domain": '(n / 4.0)::"odd one".amount',
    "row": one_of('"odd one".pair', "(,)", "(1,x)", "(1,)"),
}
OTHER_SESSIONS = (
    "SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kathmandu';"
    " SET extra_float_digits = -5; SET bytea_output = escape",
    "SET DateStyle = 'German'; SET IntervalStyle = iso_8601; SET TimeZone = 'America/Lima';"
    " SET search_path = ''; SET standard_conforming_strings = off",
)
NAME = '"sel""ect; --"'


@pytest.fixture(scope="module")
def reader():
    with Session() as session:
        session.run(f"{TYPES}; {OTHER_SESSIONS[1]}")
        yield session


@pytest.mark.parametrize("is_categorical", [False, True])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_segment_selects_its_rows_in_another_session(db, reader, kind, is_categorical):
    db.run(f"""DROP TABLE IF EXISTS typed; CREATE TABLE typed AS
        SELECT {COLUMNS[kind]} AS {NAME}, i % 3 AS "order", hashint4(i) / 1e9 AS y
        FROM generate_series(1, 390) i, LATERAL (SELECT nullif(i % 13, 12) n, i % 2 spelling) s;
        {OTHER_SESSIONS[0]}""")
    segments = db.rows(
        """SELECT segment, count, mean::numeric FROM key_drivers('typed', 'y', top_k => 50,
        min_count => 1, alpha => 1, direction => 'both', categorical => %s)""",
        ['sel"ect; --'] if is_categorical else None,
    )
    assert sum(NAME in segment for segment, *_ in segments) >= 4
    for segment, count, mean in segments:
        selected = reader.row(f"SELECT count(*), avg(y) FROM public.typed WHERE {segment}")
        assert selected == pytest.approx((count, mean)), segment


def bin_counts(db, value, rows=20000):
    """With a target of noise and no end to the list, each cut is taken once."""
    db.run(f"""DROP TABLE IF EXISTS cut; CREATE TABLE cut AS SELECT {value} c, hashint4(n) y
        FROM generate_series(1, {rows}) n, LATERAL (SELECT (n - 0.5) / {rows} u) s""")
    segments = db.rows("""SELECT segment FROM key_drivers('cut', 'y', top_k => 99, max_len => 1,
        min_count => 1, alpha => 1, direction => 'both')""")
    cuts = [segment.split(" ", 2)[2] for (segment,) in segments]
    assert all(db.value(f"SELECT bool_or(c = {cut}) FROM cut") for cut in cuts)
    below = sorted(db.value(f"SELECT count(*) FROM cut WHERE c < {cut}") for cut in cuts)
    return [high - low for low, high in pairwise([0, *below, rows])]


@pytest.mark.parametrize("values", [2, 17, 32])
def test_few_values_are_cut_at_each(db, values):
    value = f"CASE WHEN n < {values} THEN 1 + n * 1e-15::float8 ELSE 1e300 END"
    assert bin_counts(db, value) == [1] * (values - 1) + [20001 - values]


@pytest.mark.parametrize(
    "value",
    [
        "n",
        "n % 1000",
        "9000000000000000000 + n",
        "tan(3.14 * (u - 0.5))",
        "round((1 - u) ^ -3, 6)",
        "timestamptz '2024-01-01' + n * CASE WHEN n % 20 = 0 THEN interval '9 d' ELSE '1 ms' END",
    ],
)
def test_many_values_are_cut_evenly(db, value):
    assert bin_counts(db, value) == pytest.approx([1250] * 16, rel=0.07)


@pytest.mark.parametrize("place", [0, 7])
def test_a_value_that_fills_most_rows_leaves_the_cuts_to_the_rest(db, place):
    counts = bin_counts(db, f"CASE WHEN n <= 1500 THEN n ELSE {100 * place + 0.5} END")
    assert counts.pop(place) == 18500
    assert counts == pytest.approx([100] * 15, rel=0.07)
