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
