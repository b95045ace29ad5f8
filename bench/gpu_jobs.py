"""The GPU beside all threads on tables shaped like users' own, with 8 workers to read them."""

from bench import generated_data, large_tables, public_data
from bench.generated_data import QUEST_BASKETS, million_sequences, sparse_quest
from bench.measure import (
    COUNTED,
    LISTED,
    Bench,
    check_equal,
    need_public_data,
    print_heading,
    print_ratios,
    print_row,
)


def begin(bench: Bench) -> None:
    bench.need_gpu()
    bench.session.run("SET max_parallel_workers_per_gather = 8")
    print_heading(
        *("job", "results", "mining on the CPU s", "on the GPU s", "ratio"),
        *("whole call on the CPU s", "on the GPU s", "under auto s"),
    )


def compare(bench: Bench, name: str, query: str) -> float:
    """Returns how many times as fast the GPU mines."""
    gpu, cpu, auto = (bench.query(query, device=device) for device in ("gpu", "cpu", "auto"))
    check_equal(cpu.result, gpu.result, auto.result)
    check_equal(gpu.run["device"], "gpu")
    ratio = cpu.mining / gpu.mining
    seconds = (cpu.seconds, gpu.seconds, auto.seconds)
    print_row(name, int(gpu.result[0]), cpu.mining, gpu.mining, ratio, *seconds)
    return ratio


def gpu_grocer(bench: Bench) -> None:
    """32M order lines as (uuid, text), in baskets of 10 out of 50,000 products."""
    begin(bench)
    with large_tables.dropping(bench.session, large_tables.GROCERS[0].create(bench)) as table:
        for count in 10, 3:
            query = f"{COUNTED}('{table}', min_count => {count})"
            ratio = compare(bench, f"grocer, counted at {count}", query)
        bench.speedups["sparse itemsets, GPU against all threads"] = ratio
        for name, arguments in (
            ("rules at 10", "min_count => 10, minconf => 0.01"),
            ("top 10 rules by lift at 4", "min_count => 4, top_k => 10, rank_by => 'lift'"),
            ("top 10 rules with a lift of 2", "top_k => 10, min_lift => 2"),
        ):
            call = f"association_rules('{table}', {arguments})"
            compare(bench, f"grocer, {name}", f"{LISTED} {call}")
        compare(bench, "grocer, related items", f"{LISTED} related_items('{table}')")


def gpu_noise(bench: Bench) -> None:
    """bibit with noise, on a matrix of 8,000 x 200 with 15% ones."""
    begin(bench)
    table = generated_data.random_matrix(bench.session, 8000, 200, 0.15)
    call = f"bibit('{table}', 2, 6, noise => 0.25, top_k => 100)"
    compare(bench, "biclusters with noise", f"SELECT count(*), sum(n_rows) FROM {call}")


def gpu_arrays(bench: Bench) -> None:
    """76.9M arrays of 4 out of 1,002 items."""
    begin(bench)
    table = large_tables.short_arrays(bench, *large_tables.ARRAYS_OF_FOUR)
    with large_tables.dropping(bench.session, table):
        compare(bench, "arrays at 77", f"{LISTED} frequent_itemsets('{table}', min_count => 77)")


def gpu_public(bench: Bench) -> None:
    """The public baskets at their lowest listed counts."""
    need_public_data()
    begin(bench)
    ratios = []
    for answer in public_data.hardest_answers("itemsets"):
        table = public_data.load_basket_arrays(bench.session, answer.dataset)
        arguments = f"('{table}', min_count => {answer.threshold}"
        if answer.target == "all":
            ratios.append(compare(bench, f"{answer.dataset}, counted", f"{COUNTED}{arguments})"))
        else:
            call = f"frequent_itemsets{arguments}, target => '{answer.target}')"
            compare(bench, f"{answer.dataset}, {answer.target}", f"{LISTED} {call}")
    print_ratios("counted", ratios)


def gpu_quest(bench: Bench) -> None:
    """Quest's dense T80I20N0.3D2000K, and its sparse T20I6N1D1000K."""
    begin(bench)
    dense = generated_data.dense_quest(bench.session, QUEST_BASKETS)
    for name, arguments in (
        ("at 0.02", "0.02"),
        ("closed at 0.02", "0.02, target => 'closed'"),
        ("top 1,000 of 4 or more", "top_k => 1000, min_len => 4"),
    ):
        compare(
            bench, f"dense Quest, {name}", f"{LISTED} frequent_itemsets('{dense}', {arguments})"
        )
    query = f"{COUNTED}('{sparse_quest(bench.session)}', 0.0002)"
    compare(bench, "sparse Quest, counted at 0.0002", query)


def gpu_paths(bench: Bench) -> None:
    """A million generated sequences over 100 items, and 30M clicks of a million visitors."""
    begin(bench)
    table = million_sequences(bench.session)
    for limit in "0.02", "0.005, max_gap => 3", "0.02, max_span => 8":
        compare(bench, f"sequences at {limit}", f"{LISTED} spam_mine('{table}', {limit})")
    with large_tables.dropping(bench.session, large_tables.clicks(bench)) as clicks:
        limit = "0.005, max_gap => '3 days'"
        compare(bench, f"clicks at {limit}", f"{LISTED} spam_mine('{clicks}', {limit})")
