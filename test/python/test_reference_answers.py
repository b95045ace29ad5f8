"""The public data sets against the answers of other miners."""

import pytest
from conftest import needs_public_data

from bench import public_data

pytestmark = [needs_public_data, pytest.mark.long]
ITEMSETS = public_data.answers("itemsets")
ALL_ITEMSETS = [answer for answer in ITEMSETS if answer.target == "all"]
SEQUENCES = public_data.answers("sequences")


def summarize(db, function, table, answer):
    arguments = f"min_count => {answer.threshold}, target => '{answer.target}'"
    return db.row(
        f"SELECT count(*), sum(count), sum(length) FROM {function}('{table}', {arguments})"
    )


def assert_ran_on(db, device):
    run = db.last_run()
    assert run["device"] == device
    assert (run["gpu_launches"] > 0) == (device == "gpu") or run["results"] == 1


@pytest.mark.parametrize("answer", ITEMSETS, ids=str)
def test_itemsets(db, device, answer):
    table = public_data.load_basket_lines(db, answer.dataset)
    assert summarize(db, "frequent_itemsets", table, answer) == answer.summary
    assert_ran_on(db, device)


@pytest.mark.parametrize("simd", ["portable", "avx2", "avx512"])
@pytest.mark.parametrize("answer", ALL_ITEMSETS, ids=str)
def test_itemsets_at_each_simd_level(db, simd, answer):
    db.set(device="cpu", force=f"simd={simd}")
    if db.value("SELECT detail FROM mine_devices() WHERE device = 'cpu'") != simd:
        pytest.skip(f"this processor has no {simd}")
    table = public_data.load_basket_lines(db, answer.dataset)
    assert summarize(db, "frequent_itemsets", table, answer) == answer.summary


@pytest.mark.parametrize("answer", ITEMSETS, ids=str)
def test_counting(db, answer):
    table = public_data.load_basket_arrays(db, answer.dataset)
    call = f"count_itemsets('{table}', min_count => {answer.threshold}, target => %s)"
    counted = db.row(f"SELECT sum(itemsets), sum(itemsets * length) FROM {call}", answer.target)
    assert counted == answer.summary[::2]


@pytest.mark.parametrize("answer", ALL_ITEMSETS, ids=str)
def test_apriori(db, device, answer):
    table = public_data.load_basket_lines(db, answer.dataset)
    assert summarize(db, "apriori_gpu", table, answer) == answer.summary
    assert_ran_on(db, device)


@pytest.mark.parametrize("answer", public_data.answers("rules"), ids=str)
def test_rules(db, device, answer):
    table = public_data.load_basket_lines(db, answer.dataset)
    found = db.row(
        "SELECT count(*), sum(count), sum(cardinality(antecedent || consequent))"
        f" FROM association_rules('{table}', min_count => {answer.threshold},"
        f" {answer.target.replace('=', ' => ')})"
    )
    assert found == answer.summary
    assert_ran_on(db, device)


@pytest.mark.parametrize("answer", SEQUENCES, ids=str)
def test_sequences(db, device, answer):
    table = public_data.load_events(db, answer.dataset)
    both_modes = device == "gpu" and answer.target == "all"
    for mode in ("candidate", "transaction") if both_modes else ("auto",):
        db.set(force=f"spam_mode={mode}")
        assert summarize(db, "spam_mine", table, answer) == answer.summary
        assert_ran_on(db, device)
        assert mode == "auto" or mode in db.last_run()["algorithm"]


@pytest.mark.parametrize("route", ["pairs", "columns"])
@pytest.mark.parametrize("answer", public_data.answers("bibit"), ids=str)
def test_biclusters(db, device, route, answer):
    db.set(force=f"bibit_route={route}")
    table = public_data.load_bit_rows(db, answer.dataset)
    call = f"bibit('{table}', {answer.threshold.replace('=', ' => ')})"
    assert db.row(f"SELECT count(*), sum(n_rows), sum(n_cols) FROM {call}") == answer.summary
    assert_ran_on(db, device)
    assert route[:-1] in db.last_run()["algorithm"]


def test_yeast_as_wide_table_and_as_cells(db):
    header, *lines = (
        line.split("\t") for line in public_data.lines("matrices/yeast_gasch_prelic.txt")
    )
    db.create("yeast", "gene text, " + ", ".join(f"{name} real" for name in header[1:]), lines)
    cells = ((line[0], *cell) for line in lines for cell in zip(header[1:], line[1:], strict=True))
    db.create("yeast_cells", "gene text, condition text, value real", cells)
    query = "SELECT row_ids, col_ids FROM bibit(%s::text, 30, 3, threshold => 2)"
    wide, long = (
        {(tuple(genes), frozenset(conditions)) for genes, conditions in db.rows(query, table)}
        for table in ("yeast", "yeast_cells")
    )
    assert wide == long
    assert len(wide) > 1000


def test_online_retail_itemsets_as_loaded(db):
    public_data.load_online_retail(db)
    mined = db.rows(
        "SELECT items, count FROM frequent_itemsets('online_retail', 0.01,"
        " basket_col => 'InvoiceNo', item_col => 'Description') WHERE length = 2"
    )
    joined = db.rows(
        """WITH
        lines AS (SELECT DISTINCT "InvoiceNo" basket, "Description" item FROM online_retail),
        total AS (SELECT count(DISTINCT basket) n FROM lines),
        kept AS (SELECT * FROM lines WHERE item IN (
            SELECT item FROM lines GROUP BY item HAVING count(*) >= 0.01 * (TABLE total)))
        SELECT ARRAY[a.item, b.item], count(*) FROM kept a JOIN kept b USING (basket)
        WHERE a.item < b.item GROUP BY a.item, b.item HAVING count(*) >= 0.01 * (TABLE total)"""
    )
    assert sorted(mined) == sorted(joined) != []


def test_online_retail_top_k_of_one_basket(db):
    public_data.load_online_retail(db)
    source = """SELECT "InvoiceNo", "Description" FROM online_retail WHERE "Country" = 'Lebanon'"""
    lengths = "SELECT length, count(*) FROM frequent_itemsets(%s::text, top_k => 100) GROUP BY 1"
    assert sorted(db.rows(lengths, source)) == [(1, 45), (2, 55)]


def test_online_retail_purchases_within_30_days(db):
    public_data.load_online_retail(db)
    items, count = db.row(
        """SELECT items, count FROM spam_mine('online_retail', 0.02, max_gap => '30 days',
            sequence_col => 'CustomerID', time_col => 'InvoiceDate', item_col => 'StockCode')
        WHERE steps = '{1,2}' ORDER BY count DESC, items LIMIT 1"""
    )
    assert db.notices == ["skipped 135080 rows with a NULL id or time"]
    assert count == db.value(
        """SELECT count(DISTINCT "CustomerID") FROM online_retail a
        JOIN online_retail b USING ("CustomerID") WHERE a."StockCode" = %s AND b."StockCode" = %s
        AND b."InvoiceDate" - a."InvoiceDate" BETWEEN '1 microsecond' AND '30 days'""",
        *items,
    )


@pytest.mark.parametrize("arguments", ["target => 'closed'", "min_len => 5"])
def test_online_retail_top_sequences_need_no_threshold(db, device, arguments):
    public_data.load_online_retail(db)
    query = (
        f"SELECT pattern, count FROM spam_mine('online_retail', top_k => 100, {arguments},"
        " min_count => %s, sequence_col => 'CustomerID', time_col => 'InvoiceDate',"
        " item_col => 'StockCode') ORDER BY count, pattern"
    )
    unbounded = db.rows(query, None)
    assert len(unbounded) == 100
    assert unbounded == db.rows(query, unbounded[0][1])
