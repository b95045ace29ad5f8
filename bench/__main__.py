"""Runs benchmarks, checks that all answers agree, and prints Markdown tables."""

import argparse
from pathlib import Path

from bench import (
    backends,
    biclusters,
    chart,
    choice,
    crowd,
    devices,
    fits,
    gpu_jobs,
    groups,
    indexes,
    overheads,
    paths,
    peers,
    questions,
    reading,
    retail,
    segments,
    shards,
    short_lists,
    stalls,
    strategies,
    trends,
)
from bench.database import Session
from bench.measure import Bench, Skip

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(peers.counting, peers.listing, peers.higher_listing, peers.rules, peers.sequences),
        *(peers.selective_rules, peers.few_baskets, questions.questions),
        *(retail.related, retail.recommending, retail.retail_questions, retail.efim),
        *(short_lists.short_lists, short_lists.bounds),
        *(segments.flights, segments.wide_reading, segments.wide_calls),
        *(groups.groups, groups.subqueries, paths.path_questions, paths.shaping, paths.funnels),
        *(paths.cohorts_and_steps, paths.windowed_steps, paths.episodes),
        *(overheads.returning, overheads.top_k, overheads.small_calls),
        *(reading.reading, reading.random_reading, reading.array_reading),
        *(reading.large_reading, reading.shaped_reading),
        *(indexes.indexed_baskets, indexes.indexed_clicks, indexes.indexed_writes),
        indexes.window_funnel,
        *(overheads.growth, overheads.stopping, stalls.stalls, crowd.crowd),
        *(devices.threads, devices.quest, devices.apriori, devices.gpu_sequences, choice.auto),
        strategies.strategies,
        *(gpu_jobs.gpu_grocer, gpu_jobs.gpu_arrays, gpu_jobs.gpu_public),
        *(gpu_jobs.gpu_quest, gpu_jobs.gpu_paths, gpu_jobs.gpu_noise),
        *(biclusters.bibit, biclusters.routes, biclusters.overlap),
        *(shards.shard_ways, shards.shard_scaling, backends.opencl),
        *(fits.polyfit, fits.moving_fits, fits.gpu_polyfit, fits.linfit),
        *(trends.planted_trends, trends.gpu_trends),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default all")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    parser.add_argument("--scale", type=float, default=1, help="share of the reading tables' rows")
    parser.add_argument(
        "--workers", type=int, action="append", help="for reading; default 0, 2 and 8 in turn"
    )
    parser.add_argument("--chart", type=Path, help="draw the headline ratios to this SVG file")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    with Session() as session:
        session.run("CREATE EXTENSION IF NOT EXISTS pg_mine; SET pg_mine.progress_interval = 0")
        hardware = session.value(
            "SELECT string_agg(format('%s (%s)', name, detail), ', ') || ', '"
            " || current_setting('pg_mine.max_threads') || ' threads'"
            " FROM mine_devices() WHERE usable"
        )
        print(f"{hardware}, PostgreSQL {session.value('SHOW server_version')}")
        bench = Bench(session, arguments.repeats, arguments.scale, arguments.workers or (0, 2, 8))
        for name in arguments.names or BENCHMARKS:
            print(f"\n## {name}\n\n{BENCHMARKS[name].__doc__}", flush=True)
            try:
                BENCHMARKS[name](bench)
            except Skip as reason:
                print(f"\nSkipped: {reason}")
    if arguments.chart and bench.speedups:
        chart.draw(bench.speedups, f"Times as fast, on {hardware}", arguments.chart)


main()
