"""Narrow questions that a listing could not answer, each beside a call of like size."""

from bench import public_data
from bench.database import Session
from bench.measure import Bench, beside_baselines, need_public_data

TABLES = {
    "twins": "SELECT b, i FROM generate_series(1, 2) b, generate_series(1, 40) i UNION ALL"
    " SELECT b, unnest(ARRAY[100 + b % 7, 200 + b % 5]) FROM generate_series(3, 100) b",
    "same": "SELECT s, n AS at, n FROM generate_series(1, 3) s, generate_series(1, 30) n",
    "invoices": 'SELECT "InvoiceNo", "StockCode" FROM online_retail',
}

TWINS = "association_rules('twins', min_count => 2"
INVOICES = "association_rules('invoices', min_count => 20, top_k => 50"
MUSHROOM = "association_rules('mushroom_arrays'"
CLOSED_MUSHROOM = "frequent_itemsets('mushroom_arrays', 0.01, target => 'closed')"
SHORT_PATHS = "spam_mine('leviathan_events', min_count => 3, max_skip => 2, max_len => 3"

# Each baseline, and the questions beside it.
QUESTIONS = {
    f"{MUSHROOM}, min_count => 4, antecedent_in => '{{8}}', max_len => 2)": [
        f"{MUSHROOM}, min_count => 4, antecedent_in => '{{8}}')"
    ],
    f"{TWINS}, max_len => 2)": [
        f"{TWINS}, top_k => 10, rank_by => 'lift')",
        f"{TWINS}, non_redundant => true)",
    ],
    "frequent_itemsets('invoices', top_k => 50)": [
        f"{INVOICES}, rank_by => '{rank}')" for rank in ("lift", "confidence", "leverage")
    ],
    CLOSED_MUSHROOM: [
        f"{MUSHROOM}, 0.01, top_k => 10, rank_by => 'lift', consequent_in => '{{1}}')",
        f"{MUSHROOM}, 0.01, non_redundant => true)",
    ],
    "spam_mine('same', 1, max_len => 3)": [
        "spam_mine('same', top_k => 5, min_len => 15)",
        "spam_mine('same', 1, target => 'closed', max_gap => 5)",
    ],
    "spam_mine('loans', 0.05, ends_with => 'A_DECLINED')": [
        "sequential_rules('loans', 0.05, 0.1, ends_with => 'A_DECLINED')"
    ],
    "spam_mine('loans', 0.2)": [
        f"spam_mine('loans', 0.2, {limit})"
        for limit in ("max_gap => '30 days'", "max_skip => 30", "max_span => '60 days'")
    ],
    "spam_mine('loans', 0.1, target => 'closed')": [
        "spam_mine('loans', 0.1, target => 'closed', max_gap => '30 days')"
    ],
    f"{SHORT_PATHS})": [f"{SHORT_PATHS}, target => 'closed')"],
    "spam_mine('sign_events', min_count => 50)": [
        "spam_mine('sign_events', min_count => 50, target => 'closed')"
    ],
}


def load_tables(session: Session) -> None:
    public_data.load_basket_arrays(session, "mushroom")
    public_data.load_online_retail(session)
    public_data.load_loans(session)
    for dataset in "LEVIATHAN", "SIGN":
        public_data.load_events(session, dataset)
    for table, query in TABLES.items():
        session.run(f"CREATE TABLE IF NOT EXISTS {table} AS {query}")


def questions(bench: Bench) -> None:
    """Filters, rankings and time limits beside their baselines, as whole calls on one thread."""
    need_public_data()
    load_tables(bench.session)
    beside_baselines(bench, QUESTIONS, threads=1, device="cpu")
