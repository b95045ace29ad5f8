"""Seeded synthetic tables. Large ones are written by several sessions at once."""

import os
import random
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from bench.database import Session

SHARDS = 16
QUEST_BASKETS = 2_000_000


@cache
def program(name: str, *flags: str) -> Path:
    """Compiles one of bench/programs to where the server can read it too."""
    output = Path(os.environ["PG_MINE_CLUSTER"]).parent / name
    source = Path(__file__).parent / "programs" / f"{name}.c"
    subprocess.run(["gcc", "-O3", "-march=native", *flags, source, "-lm", "-o", output], check=True)
    return output


def create_if_missing(session: Session, table: str, columns: str) -> bool:
    is_missing = not session.has_table(table)
    if is_missing:
        session.run(f"CREATE UNLOGGED TABLE {table} ({columns}) WITH (autovacuum_enabled = off)")
    return is_missing


def fill_in_shards(
    session: Session, table: str, count: int, fill: Callable[[int, int], None]
) -> None:
    firsts = [count * shard // SHARDS for shard in range(SHARDS + 1)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, firsts, firsts[1:]))

    # Small samples will do, and a table may have a thousand partitions to sample.
    session.run("SET default_statistics_target = 10")
    session.run(f"VACUUM ANALYZE {table}")
    session.run("RESET default_statistics_target")


def quest(session: Session, kind: str, count: int, items: int, sizes: tuple[float, float]) -> str:
    table = f"quest_{kind}_{count}_{items}_{sizes[0]}_{sizes[1]}".replace(".", "_")
    columns = "basket int, items int[]" if kind == "baskets" else "id int, step int, item int"
    generator = program("quest")

    def fill(first: int, end: int) -> None:
        arguments = map(str, (generator, kind, first, end - first, items, *sizes))
        with subprocess.Popen(list(arguments), stdout=subprocess.PIPE) as shard:
            copy = ["psql", "-Xqc", f"COPY {table} FROM STDIN"]
            subprocess.run(copy, stdin=shard.stdout, check=True)

    if create_if_missing(session, table, columns):
        fill_in_shards(session, table, count, fill)
    return table


def dense_quest(session: Session, baskets: int) -> str:
    """T80I20N0.3: 80 of 300 items a basket, from patterns of 20."""
    return quest(session, "baskets", baskets, 300, (80, 20))


def million_sequences(session: Session) -> str:
    """Quest C10 T2.5 over 100 items."""
    return quest(session, "sequences", 1_000_000, 100, (2.5, 10))


def sparse_quest(session: Session) -> str:
    """T20I6N1D1000K."""
    return quest(session, "baskets", 1_000_000, 1000, (20, 6))


def insert_computed(session: Session, table: str, count: int, row: str) -> None:
    """`row` lists expressions over n, in which random() is seeded."""

    def fill(first: int, end: int) -> None:
        with Session() as shard:
            shard.run("SELECT setseed(%s)", first / count)
            series = f"(SELECT generate_series({first}, {end - 1}) AS n) numbers"
            shard.run(f"INSERT INTO {table} SELECT {row} FROM {series}")

    fill_in_shards(session, table, count, fill)


def computed(session: Session, table: str, columns: str, count: int, row: str) -> str:
    if create_if_missing(session, table, columns):
        insert_computed(session, table, count, row)
    return table


def random_lines(session: Session, count: int) -> str:
    """Baskets of 10 lines on average, in random order, over 10,000 items of falling frequency."""
    row = f"random() * {count // 10}::float8, random() * random() * random() * 10000"
    return computed(session, f"lines_{count}", "basket int, item int", count, row)


def random_bit_rows(rows: int, columns: int, density: float) -> list[str]:
    generator = random.Random(rows + columns)
    weights = (1 - density, density)
    return ["".join(generator.choices("01", weights, k=columns)) for _ in range(rows)]


def random_matrix(session: Session, rows: int, columns: int, density: float) -> str:
    table = f"matrix_{rows}_{columns}_{round(100 * density)}"
    if not session.has_table(table):
        bits = random_bit_rows(rows, columns, density)
        session.create(table, "id int, cells varbit", enumerate(bits))
    return table
