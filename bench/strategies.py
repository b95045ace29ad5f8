"""What each optional strategy is worth: a call that it suits, with it and without."""

from functools import partial

from bench import generated_data, large_tables, public_data, wide_tables
from bench.measure import Bench, check_equal, need_public_data, print_heading, print_row

GIVEN_UP_AT = 5


def suited_calls(bench: Bench) -> list[tuple[str, str, str, int]]:
    """Each strategy, what switches it off, its call, and the call's threads, or 0 for all."""
    session = bench.session
    chess = public_data.load_basket_arrays(session, "chess")
    sign = public_data.load_events(session, "SIGN")
    loans = public_data.load_loans(session)
    dense = generated_data.dense_quest(session, bench.scaled(generated_data.QUEST_BASKETS))
    sequences = generated_data.quest(session, "sequences", 200_000, 100, (2.5, 10))
    short_dense = generated_data.dense_quest(session, 200_000)
    row = f"n / 10, {large_tables.PRODUCT}"
    grocer = generated_data.computed(
        session, "fifth_grocer", "basket int, item int", 6_400_000, row
    )
    shop = generated_data.computed(session, "corner_shop", "basket int, item int", 500_000, row)
    stores = f"$$SELECT *, basket / 32 AS store FROM {shop}$$"
    declined = f"""$$SELECT *, bool_or(activity = 'A_DECLINED') OVER (PARTITION BY case_id) declined
        FROM {loans}$$, 'declined', 'true', excluding => '{{A_DECLINED}}'"""
    session.create("equal_sequences", "items int[]", [[list(range(22))]] * 5)
    ones = generated_data.random_bit_rows(20, 2000, 0.5)
    baskets = [[[item for item, bit in enumerate(row) if bit == "1"]] for row in ones]
    session.create("long_baskets", "items int[]", baskets)
    wide = wide_tables.create(session, "wide", bench.scaled(500_000), 20)
    closed = "target => 'closed'"
    switched = {
        "projection": (f"frequent_itemsets('{short_dense}', 0.02)", 1),
        "wide_bitmaps": (f"frequent_itemsets('{dense}', 0.02, {closed})", 0),
        "small_nodes": (f"count_itemsets('{chess}', min_count => 1000)", 1),
        "sparse_pairs": (f"apriori_gpu('{shop}', min_count => 2, max_len => 2)", 1),
        "lone_pairs": (f"association_rules_by({stores}, 'store', top_k => 10, minconf => 0)", 1),
        "counterexamples": (f"association_rules('{chess}', NULL, 0.8, 1300, min_lift => 1.3)", 1),
        "position_masks": (f"spam_mine('{sign}', min_count => 50, {closed})", 1),
        "backward_pruning": (f"spam_mine('equal_sequences', 1, {closed}, max_skip => 3)", 1),
        "cancelling": (f"contrast_sequences({declined})", 1),
        "kept_cubes": (f"key_drivers('{wide}', 'y')", 1),
    }
    return [
        *((name, f"{name}=off", *call) for name, call in switched.items()),
        ("transposing", "itemsets=bitmaps", f"count_itemsets('long_baskets', 0.01, {closed})", 1),
        (
            "rules in rounds",
            "rules=branch_and_bound",
            f"association_rules('{grocer}', top_k => 10, min_lift => 2)",
            1,
        ),
        (
            "bitmaps under time limits",
            "sequences=lists",
            f"spam_mine('{loans}', 0.2, {closed}, max_gap => '1 day')",
            1,
        ),
        ("step masks", "sequences=lists", f"spam_mine('{sequences}', 0.02, max_span => 8)", 1),
        ("step masks", "sequences=bitmaps", f"spam_mine('{sequences}', 0.02, max_span => 8)", 1),
    ]


def strategies(bench: Bench) -> None:
    """Whole calls on the CPU. One is given up once it has taken 5 times as long."""
    need_public_data()
    print_heading("strategy", "without it", "seconds", "times as long without")
    for name, without, call, threads in suited_calls(bench):
        query = partial(bench.query, f"SELECT count(*) FROM {call}", device="cpu", threads=threads)
        planned = query()
        forced = bench.within(GIVEN_UP_AT * planned.seconds, partial(query, force=without))
        if forced:
            check_equal(planned.result, forced.result)
        ratio = forced.seconds / planned.seconds if forced else f"over {GIVEN_UP_AT}"
        print_row(name, f"`{without}`", planned.seconds, ratio)
