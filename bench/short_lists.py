"""Different results and hierarchies, and calls that a weaker bound would make stall."""

import csv

from bench import large_tables, public_data, questions
from bench.measure import Bench, beside_baselines, need_public_data

RETAIL = "association_rules('invoices', {}, top_k => 20, rank_by => 'lift'"
CONTRASTS = "contrast_sequences('outcomes', 'declined', 'true', excluding => '{A_DECLINED}'"
CAUSES = "contrast_sequences('loans', 'activity', 'A_ACTIVATED', item_col => 'activity'"
AISLES = (
    "SELECT 'product ' || n, n % 2000 aisle, n % 40 department FROM generate_series(0, 50000) n"
)
GASCH = "bibit('gasch', threshold => 1, top_k => 10"

TABLES = {
    "purchases_by_country": 'SELECT "CustomerID" c, "InvoiceDate" t, "StockCode" s, "Country" g'
    ' FROM online_retail WHERE "CustomerID" IS NOT NULL',
    "november": 'SELECT "InvoiceNo", "StockCode" FROM online_retail'
    """ WHERE date_trunc('month', "InvoiceDate") = '2011-11-01'""",
    "groceries_by_hand": "TABLE groceries_lines UNION SELECT basket, 'level2=' || level2"
    " FROM groceries_lines JOIN taxonomy ON item = labels ORDER BY 1",
}


def load_tables(bench: Bench) -> None:
    need_public_data()
    session = bench.session
    questions.load_tables(session)
    public_data.load_loan_outcomes(session)
    public_data.load_purchases(session)
    public_data.load_basket_arrays(session, "chess")
    public_data.load_basket_lines(session, "groceries")
    taxonomy = csv.reader(public_data.lines("itemsets/groceries_taxonomy.csv")[1:])
    session.create("taxonomy", "labels text, level2 text, level1 text", taxonomy)
    genes = (line.split("\t") for line in public_data.lines("matrices/yeast_gasch_prelic.txt")[1:])
    rows = ((gene[0], list(map(float, gene[1:]))) for gene in genes)
    session.create("gasch", "gene text, cells float8[]", rows)
    for table, query in TABLES.items():
        session.run(f"CREATE TABLE IF NOT EXISTS {table} AS {query}")
    session.run("VACUUM ANALYZE")


def with_overlap(*calls: str) -> dict[str, list[str]]:
    return {f"{call})": [f"{call}, max_overlap => 0.5)"] for call in calls}


def short_lists(bench: Bench) -> None:
    """max_overlap and hierarchies beside the plain call, as whole calls under default settings."""
    load_tables(bench)
    calls = with_overlap(RETAIL.format(0.01), RETAIL.format(0.003), CONTRASTS, CAUSES)
    calls["frequent_itemsets('groceries_by_hand', 0.01)"] = [
        "frequent_itemsets('groceries_lines', 0.01,"
        " hierarchy => 'SELECT labels, level2 FROM taxonomy')"
    ]
    beside_baselines(bench, calls)
    with large_tables.dropping(bench.session, large_tables.GROCERS[0].create(bench)):
        calls = with_overlap(
            "frequent_itemsets('grocer', top_k => 20, min_len => 2",
            "association_rules('grocer', top_k => 20",
        )

        # The flat call gets the threshold at which it has as many rows.
        levels = f"frequent_itemsets('grocer', 0.0005, hierarchy => $${AISLES}$$)"
        rows = bench.session.value(f"SELECT count(*) FROM {levels}")
        flat = f"SELECT min(count) FROM frequent_itemsets('grocer', top_k => {rows})"
        calls[f"frequent_itemsets('grocer', min_count => {bench.session.value(flat)})"] = [levels]
        beside_baselines(bench, calls)


def bounds(bench: Bench) -> None:
    """Calls that need a tight bound, each beside an easier one, as whole calls on one thread."""
    load_tables(bench)
    calls = {
        "frequent_itemsets('invoices', top_k => 1)": [
            f"{RETAIL.format(f'min_count => {count}')})" for count in (10, 15)
        ],
        "frequent_itemsets('november', top_k => 1)": [
            f"{RETAIL.format(0.005).replace('invoices', 'november')})"
        ],
        "spam_mine('purchases', top_k => 1)": [
            "sequential_rules('purchases', top_k => 5, session_gap => '30 minutes')",
            "sequential_rules('purchases', top_k => 5, max_gap => '1 day')",
            "sequential_rules_by('purchases_by_country', 'g', top_k => 5)",
        ],
        "spam_mine('loans', top_k => 1)": [
            "sequential_rules('loans', 0.01, top_k => 20, rank_by => 'confidence')"
        ],
        "association_rules('chess_arrays', top_k => 20, min_lift => 2, min_count => 792)": [
            "association_rules('chess_arrays', top_k => 20, min_lift => 2)"
        ],
        f"{GASCH})": [f"{GASCH}, complete => true)"],
    }
    for call in (
        "frequent_itemsets('SELECT 1, generate_series(1, {}) UNION ALL SELECT 2, 1', 0.1,"
        " target => 'maximal')",
        "spam_mine('SELECT 1, n, n FROM generate_series(1, {} / 40) n', 1, target => 'closed')",
    ):
        calls[call.format(40_000)] = [call.format(160_000)]
    bench.session.run("SET max_parallel_workers_per_gather = 0")
    beside_baselines(bench, calls, threads=1, device="cpu")
    bench.session.run("RESET max_parallel_workers_per_gather")
    with large_tables.dropping(bench.session, large_tables.GROCERS[0].create(bench)):
        calls = {}
        for filters in "top_k => 1000", "top_k => 20, antecedent_in => '{product 1}'":
            call = f"association_rules('grocer', {filters}"
            count = bench.session.value(f"SELECT coalesce(min(count), 1) FROM {call})")
            calls[f"{call}, min_count => {count})"] = [f"{call})"]
        beside_baselines(bench, calls, threads=2, device="cpu")
