"""The fits beside plain aggregates and numpy, and on the GPU."""

from bench import generated_data
from bench.database import Session
from bench.measure import Bench, check_equal, peer, print_heading, print_row

POINTS = 10_000_000


def points(session: Session) -> str:
    row = "n / 1e6::float8, sin(n / 1e6::float8) + random()"
    return generated_data.computed(session, "points", "x float8, y float8", POINTS, row)


def chunks(session: Session, size: int, total: int) -> str:
    table = f"chunks_{size}"
    if not session.has_table(table):
        session.run(
            f"""CREATE UNLOGGED TABLE {table} (x float8[], y float8[]);
            ALTER TABLE {table} ALTER x SET STORAGE EXTERNAL, ALTER y SET STORAGE EXTERNAL;
            INSERT INTO {table} SELECT array_agg(x), array_agg(y)
            FROM (SELECT *, (row_number() OVER () - 1) / {size} AS chunk
                  FROM {points(session)} LIMIT {total}) numbered GROUP BY chunk"""
        )
    return table


def rounded(coefficients: list[float]) -> list[str]:
    return [f"{coefficient:.6g}" for coefficient in coefficients]


def polyfit(bench: Bench) -> None:
    """A cubic over 10 million points, in a serial plan on the CPU."""
    numpy = peer("numpy")
    session = bench.session
    table, arrays = points(session), chunks(session, 100_000, POINTS)
    session.run("SET max_parallel_workers_per_gather = 0")
    slope = bench.query(f"SELECT regr_slope(y, x) FROM {table}")
    by_row = bench.query(f"SELECT polyfit(x, y, 3) FROM {table}", device="cpu")
    by_array = bench.query(f"SELECT polyfit(x, y, 3) FROM {arrays}", device="cpu")
    session.run("RESET max_parallel_workers_per_gather")
    stored = session.connection.execute(f"SELECT x, y FROM {arrays}".encode(), binary=True)
    x, y = numpy.concatenate([numpy.array(chunk) for chunk in stored], axis=1)
    theirs = bench.time(lambda: numpy.polyfit(x, y, 3))
    check_equal(*map(rounded, (by_row.result[0], by_array.result[0], theirs.result[::-1])))
    print_heading("ours", "seconds", "other", "seconds", "ours to other")
    for name, ours, other, timing in (
        ("rows", by_row, "regr_slope", slope),
        ("arrays", by_array, "numpy.polyfit", theirs),
    ):
        print_row(name, ours.seconds, other, timing.seconds, ours.seconds / timing.seconds)
    bench.speedups["polynomial fit, against numpy"] = theirs.seconds / by_array.seconds


def gpu_polyfit(bench: Bench) -> None:
    """Nanoseconds a point for the sums of arrays, with transfers and without reading the table."""
    bench.need_gpu()
    bench.session.run("SET max_parallel_workers_per_gather = 0")
    print_heading("degree", "array", "CPU", "GPU", "auto", "CPU to GPU")
    for degree in 3, 10:
        for size in 1000, 10_000, 30_000, 100_000, 1_000_000, 4_000_000:
            total = min(50 * size, 4_000_000)
            query = f"SELECT polyfit(x, y, {degree}) FROM {chunks(bench.session, size, total)}"
            timings = [bench.query(query, device=device) for device in ("cpu", "gpu", "auto")]
            check_equal(*(rounded(timing.result[0]) for timing in timings))
            costs = [1e9 * timing.mining / total for timing in timings]
            print_row(degree, size, *costs, costs[0] / costs[1])
    bench.session.run("RESET max_parallel_workers_per_gather")


def moving_fits(bench: Bench) -> None:
    """A cubic at each of 300,000 rows, over the last 10 and the last 10,000."""
    source = f"(SELECT * FROM {points(bench.session)} LIMIT 300000) points"
    fit = """SELECT count(m)
        FROM (SELECT polyfit_model(x, y, 3) OVER (ROWS {} PRECEDING) m FROM {}) fits"""
    short, long = (bench.query(fit.format(rows - 1, source)).seconds for rows in (10, 10_000))
    print_heading("10 rows s", "10,000 rows s", "ratio")
    print_row(short, long, long / short)


def variables(session: Session, count: int, rows: int) -> str:
    row = f"ARRAY[{', '.join(['random()'] * count)}], random()"
    return generated_data.computed(session, f"variables_{count}", "x float8[], y float8", rows, row)


def linfit(bench: Bench) -> None:
    """Whole calls in seconds, beside a query that sums the elements of the same arrays."""
    devices = ["cpu", "auto", *(["gpu"] if bench.session.has_gpu() else [])]
    print_heading("variables", "rows", "workers", "sum", *devices, "auto to sum")
    for count, rows in (10, bench.scaled(POINTS)), (100, bench.scaled(POINTS // 10)):
        table = variables(bench.session, count, rows)
        elements = " + ".join(f"x[{n}]" for n in range(1, count + 1))
        for workers in 0, 2:
            bench.session.run(f"SET max_parallel_workers_per_gather = {workers}")
            summed = bench.query(f"SELECT sum({elements} + y) FROM {table}").seconds
            query = f"SELECT (linfit(x, y)).coefficients FROM {table}"
            timings = [bench.query(query, device=device) for device in devices]
            check_equal(*(rounded(timing.result[0]) for timing in timings))
            seconds = [timing.seconds for timing in timings]
            print_row(count, rows, workers, summed, *seconds, seconds[1] / summed)
    bench.session.run("RESET max_parallel_workers_per_gather")
