"""pg_mine beside other miners, each on one thread. A peer's data is already in its memory."""

import tempfile
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from bench import generated_data, public_data
from bench.measure import (
    COUNTED,
    Bench,
    Timing,
    check_equal,
    need_public_data,
    peer,
    print_heading,
    print_ratios,
    print_row,
)


def fastest(timings: Iterable[Timing]) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)


def a_third_higher(answer: public_data.Answer) -> int:
    return 4 * int(answer.threshold) // 3 + 1


def counting(bench: Bench) -> None:
    """count_itemsets against the faster of pyfim's fpgrowth and eclat, counting only."""
    need_public_data()
    fim = peer("fim")
    ratios = []
    print_heading("data", "min_count", "itemsets", "pg_mine s", "pyfim s", "ratio")
    for answer in public_data.hardest_answers("itemsets"):
        if answer.target != "all":
            continue
        table = public_data.load_basket_arrays(bench.session, answer.dataset)
        baskets = public_data.baskets(answer.dataset)
        for count in (int(answer.threshold), a_third_higher(answer)):
            ours = bench.query(
                f"{COUNTED}('{table}', min_count => {count})", threads=1, device="cpu"
            )
            theirs = fastest(
                bench.time(partial(miner, baskets, supp=-count, report="#"))
                for miner in (fim.fpgrowth, fim.eclat)
            )
            # pyfim leaves out the sets made only of items that are in every basket.
            universal = sum(all(item in basket for basket in baskets) for item in baskets[0])
            check_equal(ours.result[0], int(sum(theirs.result.values())) + 2**universal - 1)
            ratio = theirs.seconds / ours.seconds
            ratios.append(ratio)
            print_row(
                answer.dataset, count, int(ours.result[0]), ours.seconds, theirs.seconds, ratio
            )
    bench.speedups["count itemsets, against pyfim"] = print_ratios("lowest counts", ratios[::2])
    print_ratios("counts a third higher", ratios[1::2])


def compare_listings(bench: Bench, is_higher: bool) -> float:
    need_public_data()
    fim = peer("fim")
    ratios = []
    print_heading("data", "target", "rows", "pg_mine s", "pyfim s", "ratio")
    for answer in public_data.hardest_answers("itemsets"):
        table = public_data.load_basket_arrays(bench.session, answer.dataset)
        baskets = public_data.baskets(answer.dataset)
        count = a_third_higher(answer) if is_higher else int(answer.threshold)
        call = f"frequent_itemsets('{table}', min_count => {count}, target => '{answer.target}')"
        ours = bench.query(f"SELECT count(*) FROM {call}", threads=1, device="cpu")
        target = "s" if answer.target == "all" else answer.target[0]
        timings = [
            bench.time(partial(miner, baskets, target=target, supp=-count))
            for miner in (fim.fpgrowth, fim.eclat)
        ]
        theirs = fastest(timings)
        if not is_higher:
            check_equal(ours.result[0], answer.summary[0])
        check_equal(ours.result[0] - theirs.result in (0, 1), True)  # see counting()
        ratios.append(theirs.seconds / ours.seconds)
        print_row(
            answer.dataset, answer.target, ours.result[0], ours.seconds, theirs.seconds, ratios[-1]
        )
    return print_ratios("all targets", ratios)


def listing(bench: Bench) -> None:
    """frequent_itemsets against pyfim returning its list."""
    bench.speedups["list itemsets, against pyfim"] = compare_listings(bench, is_higher=False)


def higher_listing(bench: Bench) -> None:
    """The same at counts a third higher."""
    compare_listings(bench, is_higher=True)


def rules(bench: Bench) -> None:
    """Groceries rules at minsup 0.001 and minconf 0.5."""
    need_public_data()
    fim, pandas = peer("fim"), peer("pandas")
    patterns, preprocessing = peer("mlxtend.frequent_patterns"), peer("mlxtend.preprocessing")
    table = public_data.load_basket_arrays(bench.session, "groceries")
    baskets = public_data.baskets("groceries")
    encoder = preprocessing.TransactionEncoder()
    frame = pandas.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)

    def with_mlxtend() -> int:
        itemsets = patterns.fpgrowth(frame, min_support=0.001)
        found = patterns.association_rules(itemsets, min_threshold=0.5 - 1e-12)
        return int((found.consequents.map(len) == 1).sum())

    ours = bench.query(f"SELECT count(*) FROM association_rules('{table}', 0.001, 0.5)", threads=1)
    pyfim = bench.time(lambda: fim.fpgrowth(baskets, "r", supp=-10, conf=50, zmin=2, mode="o"))
    mlxtend = bench.time(with_mlxtend)
    check_equal(ours.result[0], pyfim.result, mlxtend.result)
    print_heading("miner", "seconds", "ratio")
    for name, timing in ("pg_mine", ours), ("pyfim", pyfim), ("mlxtend", mlxtend):
        print_row(name, timing.seconds, timing.seconds / ours.seconds)
    bench.speedups["rules, against mlxtend"] = mlxtend.seconds / ours.seconds


def selective_rules(bench: Bench) -> None:
    """Rules with one consequent that few itemsets give, against pyfim's filters."""
    need_public_data()
    fim = peer("fim")
    print_heading(
        "data", "min_count", "minconf", "min_lift", "rows", "pg_mine s", "pyfim s", "ratio"
    )
    for dataset, count, confidence, lift in (
        ("chess", 1500, 0.9, 1.3),
        ("mushroom", 800, 0.9, 5),
        ("retail", 10, 0.8, 100),
    ):
        table = public_data.load_basket_arrays(bench.session, dataset)
        baskets = public_data.baskets(dataset)
        arguments = f"min_count => {count}, minconf => {confidence}, min_lift => {lift}"
        ours = bench.query(
            f"SELECT count(*) FROM association_rules('{table}', {arguments})", threads=1
        )
        filters = {"conf": 100 * confidence, "eval": "l", "thresh": 100 * lift}
        theirs = fastest(
            bench.time(partial(miner, baskets, "r", supp=-count, zmin=2, mode="o", **filters))
            for miner in (fim.fpgrowth, fim.eclat)
        )
        check_equal(ours.result[0], theirs.result)
        ratio = theirs.seconds / ours.seconds
        print_row(
            dataset, count, confidence, lift, theirs.result, ours.seconds, theirs.seconds, ratio
        )


def few_baskets(bench: Bench) -> None:
    """Closed itemsets of few baskets with many items, against pyfim's carpenter and ista."""
    fim = peer("fim")
    print_heading("baskets", "items", "min_count", "rows", "pg_mine s", "carpenter s", "ista s")
    for rows, items, density, count in ((20, 2000, 0.5, 1), (20, 2000, 0.5, 6), (60, 5000, 0.1, 2)):
        baskets = [
            [item for item, bit in enumerate(row) if bit == "1"]
            for row in generated_data.random_bit_rows(rows, items, density)
        ]
        table = bench.session.create("few_baskets", "basket int, items int[]", enumerate(baskets))
        call = f"frequent_itemsets('{table}', min_count => {count}, target => 'closed')"
        ours = bench.query(f"SELECT count(*) FROM {call}", threads=1, device="cpu")
        theirs = [
            bench.time(partial(miner, baskets, target="c", supp=-count))
            for miner in (fim.carpenter, fim.ista)
        ]
        check_equal(ours.result[0], *(timing.result for timing in theirs))
        print_row(
            rows, items, count, ours.result[0], ours.seconds, *(each.seconds for each in theirs)
        )


def time_cspade(dataset: str, count: int, repeats: int) -> tuple[float, int]:
    """cSPADE's own work, from its input file to its text of patterns."""
    cspade = peer("pycspade.helpers")
    steps: dict[tuple[int, int], list[int]] = {}
    for sequence, step, item in public_data.events(dataset):
        steps.setdefault((sequence, step), []).append(item)
    support = (count - 0.6) / max(steps)[0]  # its two stages round differently
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events"
        path.write_text(
            "".join(
                f"{sequence} {step} {len(items)} {' '.join(map(str, sorted(items)))}\n"
                for (sequence, step), items in steps.items()
            )
        )
        for _ in range(repeats):
            start = time.perf_counter()
            found = cspade.spade(str(path), support=support, parse=False)
            seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2], found["seqstrm"].count(" -- ")


def sequences(bench: Bench) -> None:
    """spam_mine against Zaki's cSPADE."""
    need_public_data()
    ratios = []
    print_heading("data", "min_count", "patterns", "cSPADE found", "pg_mine s", "cSPADE s", "ratio")
    for answer in public_data.hardest_answers("sequences"):
        if answer.target != "all":
            continue
        table = public_data.load_events(bench.session, answer.dataset)
        count = int(answer.threshold)
        call = f"spam_mine('{table}', min_count => {count})"
        ours = bench.query(
            f"SELECT count(*) FROM {call}", threads=1, device="cpu", parallel_read_rows=2**31 - 1
        )
        seconds, patterns = time_cspade(answer.dataset, count, bench.repeats)
        check_equal(ours.result[0], answer.summary[0])
        # pycspade misses patterns with several items in a step, and so does less work there.
        plain = bench.session.value(f"SELECT count(*) FROM {call} WHERE steps[length] = length")
        check_equal(patterns == plain or plain < ours.result[0], True)
        ratios.append(seconds / ours.seconds)
        print_row(
            answer.dataset, count, ours.result[0], patterns, ours.seconds, seconds, ratios[-1]
        )
    bench.speedups["sequences, against cSPADE"] = print_ratios("lowest counts", ratios)
