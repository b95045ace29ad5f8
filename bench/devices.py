"""Threads and GPUs against one another."""

from bench import generated_data, public_data
from bench.generated_data import QUEST_BASKETS, million_sequences, sparse_quest
from bench.measure import (
    COUNTED,
    LISTED,
    Bench,
    Timing,
    check_equal,
    need_public_data,
    print_heading,
    print_row,
)

QUEST_MINSUPS = (0.1, 0.02)


def threads(bench: Bench) -> None:
    """Mining on all threads against one."""
    baskets = generated_data.dense_quest(bench.session, QUEST_BASKETS // 10)
    sparse = sparse_quest(bench.session)
    print_heading("job", "one thread s", "threads", "all threads s", "ratio")
    for name, call in (
        ("T80I20N0.3D200K at 0.02", f"{COUNTED}('{baskets}', 0.02)"),
        ("T20I6N1D1000K at 0.0002", f"{COUNTED}('{sparse}', 0.0002)"),
    ):
        one = bench.query(call, device="cpu", threads=1)
        many = bench.query(call, device="cpu")
        check_equal(one.result, many.result)
        print_row(name, one.mining, many.run["threads"], many.mining, one.mining / many.mining)


def quest(bench: Bench) -> None:
    """Quest T80I20N0.3D2000K on the GPU's kernels and on all CPU threads."""
    bench.need_gpu()
    table = generated_data.dense_quest(bench.session, QUEST_BASKETS)
    quarter = f"{300 * QUEST_BASKETS // 8 // 4 // 1024}kB"
    ways: dict[str, dict[str, str]] = {
        "tensor tiles": {"device": "gpu"},
        "POPC tiles": {"device": "gpu", "force": "gpu_kernel=popc"},
        "block per candidate": {"device": "gpu", "force": "gpu_kernel=candidate"},
        "a quarter of the bitmaps resident": {"device": "gpu", "gpu_memory_limit": quarter},
        "CPU": {"device": "cpu"},
    }
    print_heading("minsup", "itemsets", "way", "mining s", "ratio", "whole call s")
    for minsup in QUEST_MINSUPS:
        query = f"{LISTED} frequent_itemsets('{table}', {minsup})"
        timings: dict[str, Timing] = {}
        for name, settings in ways.items():
            timing = timings[name] = bench.query(query, **settings)
            best = timings["tensor tiles"]
            check_equal(timing.result, best.result)
            check_equal(timing.run["device"], settings["device"])
            ratio = timing.mining / best.mining
            print_row(minsup, timing.result[0], name, timing.mining, ratio, timing.seconds)
        bench.speedups["itemsets, GPU against all threads"] = timings["CPU"].mining / best.mining


def apriori(bench: Bench) -> None:
    """apriori_gpu on T10I4D100K at a count of 200."""
    need_public_data()
    table = public_data.load_basket_arrays(bench.session, "T10I4D100K")
    query = f"{LISTED} apriori_gpu('{table}', min_count => 200)"
    expected = bench.session.row(query.replace("apriori_gpu", "frequent_itemsets"))
    print_heading("device", "counting", "mining s", "whole call s")
    for device in ("gpu", "cpu") if bench.session.has_gpu() else ("cpu",):
        for counting in "auto", "slicing", "bitmaps":
            timing = bench.query(query, device=device, force=f"apriori_counting={counting}")
            check_equal(timing.result, expected)
            print_row(device, counting, timing.mining, timing.seconds)


def gpu_sequences(bench: Bench) -> None:
    """A million generated sequences at minsup 0.02, in both GPU modes and on all threads."""
    bench.need_gpu()
    table = million_sequences(bench.session)
    query = f"{LISTED} spam_mine('{table}', 0.02)"
    cpu = bench.query(query, device="cpu")
    print_heading("patterns", "way", "mining s", "CPU to this")
    print_row(cpu.result[0], "CPU", cpu.mining, 1.0)
    for mode in "candidate", "transaction":
        gpu = bench.query(query, device="gpu", force=f"spam_mode={mode}")
        check_equal(cpu.result, gpu.result)
        print_row(gpu.result[0], f"{mode}-wise", gpu.mining, cpu.mining / gpu.mining)
    bench.speedups["sequences, GPU against all threads"] = cpu.mining / gpu.mining
