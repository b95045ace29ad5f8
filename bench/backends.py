"""The same card through both drivers."""

from bench import generated_data, public_data
from bench.biclusters import PAPER, SUMMARY
from bench.measure import (
    LISTED,
    Bench,
    Skip,
    check_equal,
    need_public_data,
    print_heading,
    print_row,
)


def opencl(bench: Bench) -> None:
    """OpenCL beside CUDA, which gets its POPC tiles, in a warm session."""
    session = bench.session
    need_public_data()
    for backend in "cuda", "opencl":
        with session.using(gpu_backend=backend):
            if not session.has_gpu():
                raise Skip(f"no card for {backend}")
    dense = generated_data.dense_quest(session, generated_data.QUEST_BASKETS)
    sparse = public_data.load_basket_arrays(session, "T10I4D100K")
    matrix = generated_data.random_matrix(session, *PAPER)
    jobs = {
        "Quest at 0.02": f"{LISTED} frequent_itemsets('{dense}', 0.02)",
        "apriori_gpu": f"{LISTED} apriori_gpu('{sparse}', min_count => 200)",
        "sequences": f"{LISTED} spam_mine('{generated_data.million_sequences(session)}', 0.02)",
        "row pairs, 256 x 2": f"{SUMMARY}('{matrix}', 256, 2)",
        "row pairs, 8 x 6": f"{SUMMARY}('{matrix}', 8, 6)",
        "sparse itemsets": f"{LISTED} frequent_itemsets('{sparse}', min_count => 20)",
    }
    timings = {}
    for backend in "cuda", "opencl":
        with session.using(
            gpu_backend=backend, device="gpu", force="gpu_kernel=popc,bibit_route=pairs"
        ):
            session.has_gpu()
            timings[backend] = [bench.query(query) for query in jobs.values()]
    print_heading(
        "job",
        "mining with CUDA s",
        "with OpenCL s",
        "ratio",
        "whole call with CUDA s",
        "with OpenCL s",
    )
    for name, cuda, other in zip(jobs, timings["cuda"], timings["opencl"], strict=True):
        check_equal(cuda.result, other.result)
        check_equal(["OpenCL" in each.run["algorithm"] for each in (cuda, other)], [False, True])
        print_row(
            name, cuda.mining, other.mining, other.mining / cuda.mining, cuda.seconds, other.seconds
        )
