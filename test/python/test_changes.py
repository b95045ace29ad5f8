"""explain_change on planted changes, on changes that are the same everywhere, and on shuffles."""

import pytest

from bench import wide_tables

MOBILE = "device = 'mobile' AND age >= 6"


@pytest.fixture(scope="module", autouse=True)
def compared_visits(lasting_session):
    """Large shops have five times the amounts. `u` decides which rows a case keeps."""
    lasting_session.run("""DROP TABLE IF EXISTS compared_visits; SELECT setseed(0.1);
        CREATE TABLE compared_visits AS
        SELECT *, CASE WHEN shop = 'large' THEN 50 ELSE 10 END * (0.5 + random()) amount
        FROM (SELECT n % 3 > 0 AS later,
                     (ARRAY['mobile', 'desk'])[1 + (random() < 0.6)::int] device,
                     (ARRAY['large', 'small', 'stall'])[1 + floor(3 * random())] shop,
                     floor(10 * random())::int age, random() noise, random() u, 1 + n % 5 w
              FROM generate_series(1, 40000) n) r""")


def define_source(db, value, kept):
    db.run(f"""DROP VIEW IF EXISTS changed; CREATE TEMP VIEW changed AS
        SELECT later, device, shop, age, noise, w, {value} y FROM compared_visits WHERE {kept}""")


def changes(db, measure, weight="NULL"):
    return db.rows(f"""SELECT * FROM explain_change('changed', 'later', 'false', 'true', 'y',
        measure => '{measure}', weight_col => {weight}, ignoring => '{{w}}')""")


def expected_columns(db, segment, measure, weight):
    value = "1" if measure == "count" else "y"
    query = f"""SELECT count(*), coalesce(sum({weight}), 0)::float8,
        coalesce(sum({weight} * {value}), 0)::float8 FROM changed WHERE later = {{}} AND ({{}})"""
    (rows0, size0, sum0), (rows1, size1, sum1), (_, all0, total0), (_, all1, _) = (
        db.row(query.format(later, where)) for where in (segment, True) for later in (False, True)
    )
    mean0 = sum0 / size0 if size0 else sum1 / size1
    mean1 = sum1 / size1 if size1 else mean0
    if measure != "mean":
        return rows0, rows1, sum0, sum1, size1 * (mean1 - mean0), (size1 - size0) * mean0
    return (
        *(rows0, rows1, mean0 if size0 else None, mean1 if size1 else None),
        size1 * (mean1 - mean0) / all1,
        (size1 / all1 - size0 / all0) * (mean0 - total0 / all0),
    )


@pytest.mark.parametrize("weight", ["1", "w"])
@pytest.mark.parametrize(
    ("measure", "value", "kept", "segment"),
    [
        ("mean", f"amount + 9 * (later AND {MOBILE})::int", "true", MOBILE),
        ("mean", f"amount + later::int * (20 - 9 * ({MOBILE})::int)", "true", MOBILE),
        ("mean", "amount - 6 * (later AND device = 'desk')::int", "true", "device = 'desk'"),
        ("mean", "amount", "later OR shop <> 'large' OR u < 0.5", "shop = 'large'"),
        ("mean", "amount", "later OR shop <> 'large'", "shop = 'large'"),
        ("sum", f"amount * (1 + (later AND {MOBILE})::int)", "true", MOBILE),
        ("sum", "amount", f"NOT (later AND {MOBILE})", MOBILE),
        ("count", "amount", f"later OR NOT ({MOBILE}) OR u < 0.6", MOBILE),
    ],
)
def test_a_planted_change_is_the_one_row(db, measure, value, kept, segment, weight):
    define_source(db, value, kept)
    (row,) = changes(db, measure, "NULL" if weight == "1" else "'w'")
    assert row[1] == segment
    assert row[3:9] == pytest.approx(expected_columns(db, segment, measure, weight), abs=1e-7)


@pytest.mark.parametrize("rare_rows", ["true", "NOT later OR u < 0.05"])
def test_columns_that_give_the_period_away_are_left_out(db, rare_rows):
    source = f"""SELECT later, device, age, amount + 40 * (later AND {MOBILE})::int y,
        row_number() OVER (ORDER BY later, u) id, date '2024-01-01' + 7 * later::int + w AS day,
        'batch ' || later || w batch FROM compared_visits WHERE {rare_rows}"""
    found = db.rows("SELECT segment FROM explain_change(%s, 'later', 'f', 't', 'y')", source)
    assert found == [(MOBILE,)]
    assert [notice.split('"')[1] for notice in db.notices] == ["id", "day", "batch"]


@pytest.mark.parametrize("value", ["'new'", "u"])
def test_a_column_that_is_new_in_some_rows_stays(db, value):
    source = f"SELECT later, CASE WHEN later AND u < 0.9 THEN {value} END c FROM compared_visits"
    call = "explain_change(%s, 'later', 'f', 't')"
    assert db.rows(f"SELECT columns, before_count FROM {call}", source) == [(["c"], 0)]


@pytest.mark.parametrize("measure", ["mean", "sum", "count"])
@pytest.mark.parametrize(
    "value",
    [
        "amount",
        "amount + 15 * later::int",
        "amount * (1 + 0.5 * later::int)",
        "(amount - 12) * (1 + 3 * later::int)",
    ],
)
def test_a_change_that_is_the_same_everywhere_gives_no_row(db, measure, value):
    define_source(db, value, "true")
    assert changes(db, measure) == []


@pytest.mark.parametrize(
    ("value", "later", "arguments"),
    [
        ("1", "id % 2 = 0", "measure => 'count'"),
        ("(place % 100 = 0)::int", "id % 10 = 0", "measure => 'mean'"),
        ("(1 - b) ^ -0.9", "id % 2 = 0", "measure => 'mean'"),
        ("(1 - b) ^ -0.9", "id % 9 = 0", "measure => 'sum'"),
        ("tan(3.1 * (b - 0.4))", "id % 3 = 0", "measure => 'sum'"),
        ("CASE WHEN a < 0.1 THEN 99 * b ELSE b END", "id % 2 = 0", "weight_col => 'w'"),
    ],
)
def test_shuffled_periods_seldom_give_a_row(db, value, later, arguments):
    """The values stay with their rows, so some segments have far larger ones than others."""
    wide_tables.create_noise(db, 1500)
    source = f"""SELECT a, b, c, d, {later} later, {value} y, 1 / (1.01 - a) w FROM noise
        JOIN (SELECT row_number() OVER (ORDER BY hashint4extended(id, %s)) place, id
              FROM draws) draws USING (place)"""
    call = f"explain_change(%s, 'later', 'f', 't', 'y', 1, ignoring => '{{w}}', {arguments})"
    sources = [source.replace("%s", str(seed)) for seed in range(200)]
    assert sum(db.value(f"SELECT count(*) FROM {call}", each) for each in sources) <= 10
