"""The _by functions beside the same call on all rows together."""

from bench import generated_data, large_tables
from bench.measure import Bench, beside_baselines

GROUPS = {
    "of_1000": "n / 10 % 1000",
    "of_100000": "n / 10 % 100000",
    "skewed": "CASE WHEN n / 10 % 10 = 0 THEN n / 10 % 100000 ELSE 0 END",
}


def groups(bench: Bench) -> None:
    """The grocer and the clicks. In `skewed`, one group has nine tenths and 9,999 have the rest."""
    session = bench.session
    grocer = large_tables.GROCERS[0]
    session.run(f"SET max_parallel_workers_per_gather = {max(bench.workers)}")
    columns = ", ".join([grocer.columns, *(f"{name} int" for name in GROUPS)])
    row = ", ".join([grocer.row.format(basket="n / 10"), *GROUPS.values()])
    lines = generated_data.computed(
        session, "grouped_lines", columns, bench.scaled(large_tables.GROCER_LINES), row
    )

    def grouped(miner: str, table: str, names: list[str], arguments: str) -> dict[str, list[str]]:
        return {
            f"{miner}('{table}', {arguments})": [
                f"{miner}_by('{table}', '{name}', {arguments})" for name in names
            ]
        }

    with large_tables.dropping(session, lines):
        arguments = "top_k => 10, basket_col => 'basket', item_col => 'item'"
        beside_baselines(
            bench,
            grouped("frequent_itemsets", lines, [*GROUPS], arguments)
            | grouped("association_rules", lines, [*GROUPS], f"minconf => 0, {arguments}")
            | grouped("association_rules", lines, [*GROUPS][:2], arguments),
        )
    count = bench.scaled(large_tables.CLICKS)
    visitor = f"n % {count // 30}"
    row = f"{visitor}, {large_tables.CLICK}, {visitor} % 1000, {visitor} % 100000"
    columns = f"{large_tables.CLICK_COLUMNS}, of_1000 int, of_100000 int"
    clicks = generated_data.computed(session, "sites", columns, count, row)
    with large_tables.dropping(session, clicks):
        arguments = "top_k => 10, sequence_col => 'visitor', time_col => 'at', item_col => 'page'"
        names = [*GROUPS][:2]
        beside_baselines(
            bench,
            grouped("spam_mine", clicks, names, arguments)
            | grouped("sequential_rules", clicks, names, arguments),
        )
    session.run("RESET max_parallel_workers_per_gather")


def subqueries(bench: Bench) -> None:
    """The grocer as a subquery beside text, and one of 1,000 stores beside a filtered source."""
    grocer = large_tables.GROCERS[0]
    row = f"{grocer.row.format(basket='n / 10')}, {GROUPS['of_1000']}"
    count = bench.scaled(large_tables.GROCER_LINES)
    lines = generated_data.computed(
        bench.session, "stores", f"{grocer.columns}, store int", count, row
    )
    top = "top_k => 20, min_len => 2"
    pairs = "SELECT basket, item FROM stores WHERE store >= 0"
    calls = {
        f"frequent_itemsets('{pairs}', {top})": [
            f"frequent_itemsets(ARRAY(SELECT (basket, item) FROM stores WHERE store >= 0), {top})",
            f"frequent_itemsets(ARRAY(SELECT s FROM ({pairs}) s), {top})",
            f"(WITH s AS ({pairs})"
            f" SELECT * FROM frequent_itemsets(ARRAY(SELECT s FROM s), {top})) f",
        ],
        f"frequent_itemsets('SELECT basket, item FROM stores WHERE store = 7', {top})": [
            f"frequent_itemsets_by('stores', 'store', {top}) WHERE group_id = '7'"
        ],
    }
    with large_tables.dropping(bench.session, lines):
        for workers in bench.workers:
            bench.session.run(f"SET max_parallel_workers_per_gather = {workers}")
            print(f"\nWith {workers} workers:")
            beside_baselines(bench, calls)
