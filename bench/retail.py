"""A retailer's questions on Online Retail, beside the ways to answer them without one call."""

import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from bench import public_data
from bench.measure import (
    LISTED,
    Bench,
    Skip,
    beside_baselines,
    check_equal,
    need_public_data,
    peer,
    print_heading,
    print_row,
    time_once,
)

PARTNERS = 10
LINES = 'SELECT "InvoiceNo", "StockCode" FROM online_retail'

SELF_JOIN = f"""
WITH distinct_lines AS (SELECT DISTINCT * FROM lines),
counts AS (SELECT item, count(*) n FROM distinct_lines GROUP BY item),
pairs AS (SELECT a.item, b.item related, count(*) shared FROM distinct_lines a
    JOIN distinct_lines b ON a.basket = b.basket AND a.item <> b.item GROUP BY ALL)
SELECT count(*), sum(shared) FROM (
    SELECT shared FROM pairs JOIN counts ON counts.item = related
    QUALIFY row_number() OVER (
        PARTITION BY pairs.item ORDER BY shared * shared / n DESC, shared DESC) <= {PARTNERS})"""


def partners_by_scipy(baskets: Any, items: Any) -> tuple[int, int]:
    """From the lines as text, gives the number of partners and the sum of their counts."""
    numpy, pandas, sparse = peer("numpy"), peer("pandas"), peer("scipy.sparse")
    places = pandas.factorize(baskets)[0], pandas.factorize(items)[0]
    matrix = sparse.csr_matrix((numpy.ones(len(items), bool), places)).astype(numpy.int32)
    pairs = (matrix.T @ matrix).tocsr()
    counts = pairs.diagonal()
    kept = []
    for item in range(pairs.shape[0]):
        row = slice(*pairs.indptr[item : item + 2])
        others = pairs.indices[row] != item
        shared = pairs.data[row][others]
        scores = shared.astype(float) ** 2 / counts[pairs.indices[row][others]]
        if len(scores) > PARTNERS:
            best = scores >= numpy.partition(scores, -PARTNERS)[-PARTNERS]
            shared, scores = shared[best], scores[best]
        kept.extend(shared[numpy.lexsort((-shared, -scores))[:PARTNERS]])
    return len(kept), int(sum(kept))


def related(bench: Bench) -> None:
    """The 10 best partners of every product, on one thread. The peers have the lines in memory."""
    need_public_data()
    pandas, duckdb = peer("pandas"), peer("duckdb")
    public_data.load_online_retail(bench.session)
    frame = pandas.DataFrame(bench.session.rows(LINES), columns=["basket", "item"])
    database = duckdb.connect(config={"threads": 1})
    database.from_df(frame).create("lines")
    call = f"related_items($${LINES}$$, {PARTNERS})"
    ours = bench.query(f"{LISTED} {call}", threads=1)
    print_heading("way", "partners", "seconds", "ratio")
    for name, timing in (
        ("related_items", ours),
        ("scipy.sparse", bench.time(lambda: partners_by_scipy(frame.basket, frame["item"]))),
        ("DuckDB", bench.time(lambda: database.execute(SELF_JOIN).fetchone())),
    ):
        check_equal(timing.result, ours.result)
        print_row(name, timing.result[0], timing.seconds, timing.seconds / ours.seconds)


def recommending(bench: Bench) -> None:
    """10 products for every customer, from indexed rules at a count of 200."""
    need_public_data()
    session = bench.session
    public_data.load_online_retail(session)
    session.run(
        f"""CREATE TABLE retail_rules AS
            SELECT * FROM association_rules($${LINES}$$, min_count => 200, minconf => 0.2);
        CREATE INDEX ON retail_rules USING gin (antecedent);
        CREATE TABLE customers AS SELECT "CustomerID" id, array_agg(DISTINCT "StockCode") items
            FROM online_retail WHERE "CustomerID" IS NOT NULL GROUP BY 1;
        ANALYZE retail_rules, customers"""
    )
    summary = "SELECT count(*), sum(hashtext(concat({}, rank, item, because))) FROM "
    ours = bench.query(
        summary.format("basket_id") + "recommend_all('retail_rules', 'customers')", threads=1
    )
    lateral = summary.format("id") + "customers, recommend('retail_rules', items)"
    one_by_one = time_once(lambda: session.row(lateral))
    check_equal(ours.result, one_by_one.result)
    print_heading("rules", "rows", "recommend_all s", "LATERAL recommend s", "ratio")
    print_row(
        *(session.value("SELECT count(*) FROM retail_rules"), ours.result[0]),
        *(ours.seconds, one_by_one.seconds, one_by_one.seconds / ours.seconds),
    )
    session.run("DROP TABLE retail_rules, customers")


def load_sales(bench: Bench) -> None:
    need_public_data()
    public_data.load_online_retail(bench.session)
    bench.session.run(
        """CREATE TABLE IF NOT EXISTS sold AS
            SELECT "InvoiceNo" invoice, "StockCode" product FROM online_retail;
        CREATE TABLE IF NOT EXISTS valued AS
            SELECT "InvoiceNo" invoice, "StockCode" product, "Quantity" * "UnitPrice" amount
            FROM online_retail;
        CREATE TABLE IF NOT EXISTS labelled AS SELECT *, invoice LIKE 'C%' cancelled FROM sold;
        CREATE TABLE IF NOT EXISTS many_rules AS
            SELECT antecedent, consequent
            FROM association_rules('sold', minconf => 0, top_k => 100000);
        CREATE TABLE IF NOT EXISTS rare_rules AS
            SELECT ARRAY[a.item, b.item] antecedent, ARRAY[b.related] consequent
            FROM related_items('sold', 1) a, related_items('sold', 1) b
            ORDER BY hashtext(a.item || b.item) LIMIT 100000"""
    )
    bench.session.run("VACUUM ANALYZE sold, valued, labelled, many_rules, rare_rules")


def retail_questions(bench: Bench) -> None:
    """Given rules, a contrast and values on Online Retail, beside a call that only reads it."""
    load_sales(bench)
    calls = [
        "rule_support('sold', 'many_rules')",
        "rule_support('valued', 'many_rules', 'amount')",
        "rule_matches('sold', 'rare_rules')",
        "rule_matches('sold', 'SELECT * FROM many_rules LIMIT 10000')",
        "contrast_itemsets('labelled', 'cancelled', 'true')",
        "high_utility_itemsets('valued', 'amount', top_k => 100)",
    ]
    beside_baselines(bench, {"frequent_itemsets('sold', 1)": calls}, device="cpu")


def efim(bench: Bench) -> None:
    """Online Retail without returns, in pence, on one thread. SPMF reads a file, in a warm JVM."""
    if not os.environ.get("PG_MINE_SPMF"):
        raise Skip("no SPMF: set PG_MINE_SPMF to its jar")
    load_sales(bench)
    session = bench.session
    session.run(
        """CREATE TABLE IF NOT EXISTS pence AS
            SELECT invoice, product, round(100 * amount)::int amount
        FROM valued WHERE amount >= 0.01"""
    )
    baskets = session.rows(
        """SELECT format('%s:%s:%s', string_agg(n::text, ' ' ORDER BY n), sum(amount),
                string_agg(amount::text, ' ' ORDER BY n))
        FROM (SELECT invoice, dense_rank() OVER (ORDER BY product) n, sum(amount) amount
              FROM pence GROUP BY invoice, product) lines GROUP BY invoice"""
    )
    print_heading("itemsets", "top_k s", "min_value s", "SPMF's EFIM s", "ratio to top_k")
    for k in 100, 1000:
        call = "SELECT count(*), min(value) FROM high_utility_itemsets('pence', 'amount', {})"
        best = bench.query(call.format(f"top_k => {k}"), threads=1)
        told = bench.query(call.format(best.result[1]), threads=1)
        with tempfile.TemporaryDirectory() as folder:
            given, found = Path(folder, "input"), Path(folder, "output")
            given.write_text("".join(f"{line}\n" for (line,) in baskets))
            java = ["java", "-cp", os.environ["PG_MINE_SPMF"], "bench/programs/TimeEfim.java"]
            output = subprocess.check_output(
                [*java, given, found, str(best.result[1]), str(bench.repeats)]
            )
            check_equal(told.result[0], len(found.read_text().splitlines()))
        seconds = statistics.median(map(float, re.findall(rb"^seconds (.*)", output, re.M)))
        print_row(told.result[0], best.seconds, told.seconds, seconds, seconds / best.seconds)
