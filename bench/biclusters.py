"""bibit's two routes, and the published algorithm."""

import subprocess
from functools import partial

from bench import generated_data, public_data
from bench.measure import (
    Bench,
    beside_baselines,
    check_equal,
    need_public_data,
    print_heading,
    print_row,
)

PAPER = (25_600, 200, 0.15)
SUMMARY = "SELECT count(*), sum(n_rows), sum(n_cols) FROM bibit"


def bibit(bench: Bench) -> None:
    """The CUBiBit paper's matrix: 25,600 x 200 with 15% ones."""
    table = generated_data.random_matrix(bench.session, *PAPER)
    rows = "\n".join(generated_data.random_bit_rows(*PAPER))
    estimate = subprocess.check_output(
        [generated_data.program("plain_bibit"), "2"], input=rows, text=True
    )
    plain = float(estimate.split()[0])
    chosen = bench.query(f"{SUMMARY}('{table}', 256, 2)")
    print_heading("mnr x mnc", "way", "biclusters", "seconds", "Algorithm 1 to this")
    print_row("256 x 2", "Algorithm 1 on one thread, extrapolated", "", plain, 1.0)
    print_row("256 x 2", "bibit", chosen.result[0], chosen.seconds, plain / chosen.seconds)
    bench.speedups["biclusters, against Algorithm 1 (extrapolated)"] = plain / chosen.seconds
    if not bench.session.has_gpu():
        return
    for mnr, mnc in (256, 2), (8, 6):
        query = f"{SUMMARY}('{table}', {mnr}, {mnc})"
        pairs = bench.query(query, device="gpu", force="bibit_route=pairs")
        with bench.session.using(device="cpu"):
            check_equal(pairs.result, bench.session.row(query))
        print_row(f"{mnr} x {mnc}", "pair route on the GPU", pairs.result[0], pairs.seconds, "")


def routes(bench: Bench) -> None:
    """The chosen route beside both, in seconds. A route is stopped at 3 times the chosen one's."""
    print_heading("matrix", "ones", "mnr", "pairs", "columns", "chosen", "to the faster")
    for rows, columns in (500, 200), (4000, 100), (300, 3000):
        for density in 0.05, 0.15, 0.4:
            table = generated_data.random_matrix(bench.session, rows, columns, density)
            for mnr in 4, rows // 30, rows // 8:
                query = f"{SUMMARY}('{table}', {mnr}, 3, top_k => 1000)"
                chosen = bench.query(query)
                forced = [
                    bench.within(
                        3 * chosen.seconds,
                        partial(bench.query, query, force=f"bibit_route={route}"),
                    )
                    for route in ("pairs", "columns")
                ]
                finished = [timing for timing in forced if timing]
                check_equal(chosen.result, *(timing.result for timing in finished))
                print_row(
                    f"{rows} x {columns}",
                    density,
                    mnr,
                    *(timing.seconds if timing else "stopped" for timing in forced),
                    chosen.seconds,
                    chosen.seconds / min(timing.seconds for timing in finished),
                )


def overlap(bench: Bench) -> None:
    """The Gasch matrix, cut at an absolute value of 2, with a limit on overlap and with noise."""
    need_public_data()
    call = f"bibit('{public_data.load_bit_rows(bench.session, 'yeast_gasch_abs_ge2')}', top_k => 20"
    calls = [f"{call}, {more})" for more in ("max_overlap => 0.25", "noise => 0.2")]
    beside_baselines(bench, {f"{call})": calls}, device="cpu")
