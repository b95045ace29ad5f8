"""trend_biclusters on planted blocks, beside RecBic and UniBic where those are installed."""

import os
import random
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import public_data
from bench.database import Session
from bench.measure import (
    Bench,
    Timing,
    check_equal,
    need_public_data,
    print_heading,
    print_row,
    time_once,
)

Block = tuple[frozenset[int], frozenset[int]]
"""Its rows and its columns."""

BLOCKS = 3
PEERS = {"RecBic": "PG_MINE_RECBIC", "UniBic": "PG_MINE_UNIBIC"}
PEER_SECONDS = 60
PEER_BLOCK = re.compile(r"Genes \[\d+\]:(.*)\n\s*Conds \[\d+\]:(.*)")


@dataclass(frozen=True)
class Planting:
    """Three blocks in normal values. Neighbours share `overlap` of their rows and columns."""

    rows: int
    columns: int
    block_rows: int
    block_columns: int
    overlap: float = 0
    noise: float = 0

    def __str__(self) -> str:
        more = f", {self.overlap:.0%} shared" if self.overlap else ""
        more += f", noise {self.noise}" if self.noise else ""
        return f"{self.block_rows} x {self.block_columns} in {self.rows:,} x {self.columns}{more}"

    def draw(self, seed: int = 1) -> tuple[list[list[float]], list[Block]]:
        """A block's cells keep their values, and are only sorted along its columns."""
        generator = random.Random(seed)
        cells = [[generator.gauss(0, 1) for _ in range(self.columns)] for _ in range(self.rows)]
        all_rows = generator.sample(range(self.rows), self.rows)
        all_columns = generator.sample(range(self.columns), self.columns)
        orders: dict[int, list[int]] = {}
        blocks = []
        for block in range(BLOCKS):
            rows = all_rows[round(block * self.block_rows * (1 - self.overlap)) :][
                : self.block_rows
            ]
            first = round(block * self.block_columns * (1 - self.overlap))
            columns = all_columns[first : first + self.block_columns]
            for row in rows:
                orders[row] = list(dict.fromkeys(orders.get(row, []) + columns))
            blocks.append((frozenset(rows), frozenset(columns)))
        for row, order in orders.items():
            for column, value in zip(order, sorted(cells[row][c] for c in order), strict=True):
                cells[row][column] = value + generator.gauss(0, self.noise)
        return cells, blocks


PLANTINGS = [Planting(1000, 100, 100, 10), Planting(150, 100, 15, 15), Planting(20_000, 30, 200, 8)]
# These are small enough for RecBic to finish.
HARDER = [
    *(Planting(300, 40, 40, 10, overlap=share) for share in (0.3, 0.5)),
    *(Planting(300, 40, 40, 10, noise=deviation) for deviation in (0.01, 0.05, 0.2)),
]


def jaccard(a: Block, b: Block) -> float:
    shared = len(a[0] & b[0]) * len(a[1] & b[1])
    return shared / (len(a[0]) * len(a[1]) + len(b[0]) * len(b[1]) - shared)


def recovery(planted: Sequence[Block], found: Sequence[Block]) -> float:
    """The mean over the planted blocks of the best Jaccard index of cells."""
    best = [max((jaccard(block, other) for other in found), default=0) for block in planted]
    return sum(best) / len(best)


def load_cells(session: Session, cells: Sequence[Sequence[float | None]]) -> str:
    return session.create("measured", "id int, cells float8[]", enumerate(cells))


def found_blocks(session: Session, table: str) -> list[Block]:
    """The columns of an array count from 1."""
    found = session.rows(f"SELECT row_ids::int[], col_ids::int[] FROM trend_biclusters('{table}')")
    return [(frozenset(rows), frozenset(n - 1 for n in columns)) for rows, columns in found]


def run_peer(program: str, cells: Sequence[Sequence[float]]) -> Timing | None:
    """It is asked for ten blocks, as ours returns. None means that it was stopped."""
    lines = ["\t".join(["o", *(f"c{n}" for n in range(len(cells[0])))])]
    lines += ["\t".join([f"r{n}", *(f"{v:.6f}" for v in row)]) for n, row in enumerate(cells)]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "matrix")
        source.write_text("\n".join(lines) + "\n")
        command = [program, "-i", str(source), "-o", "10"]
        try:
            timing = time_once(
                lambda: subprocess.run(
                    command, check=True, stdout=subprocess.DEVNULL, timeout=PEER_SECONDS
                )
            )
        except subprocess.TimeoutExpired:
            return None
        text = "".join(path.read_text() for path in Path(folder).glob("*blocks"))
    timing.result = [
        tuple(frozenset(map(int, re.findall(r"[rc](\d+)", names))) for names in block)
        for block in PEER_BLOCK.findall(text)
    ]
    return timing


def planted_trends(bench: Bench) -> None:
    """Recovery and seconds on one thread. PG_MINE_RECBIC and PG_MINE_UNIBIC name the programs."""
    peers = {
        name: os.environ[variable] for name, variable in PEERS.items() if variable in os.environ
    }
    print_heading("blocks", "recovery", "seconds", *(f"{n}{s}" for n in peers for s in ("", " s")))
    for planting in PLANTINGS + HARDER:
        cells, planted = planting.draw()
        table = load_cells(bench.session, cells)
        ours = bench.query(
            f"SELECT count(*) FROM trend_biclusters('{table}')", device="cpu", max_threads=1
        )
        row: list[object] = [recovery(planted, found_blocks(bench.session, table)), ours.seconds]
        for program in peers.values():
            theirs = run_peer(program, cells)
            row += (
                [recovery(planted, theirs.result), theirs.seconds]
                if theirs
                else ["", f"over {PEER_SECONDS}"]
            )
        print_row(planting, *row)
    for name in PEERS.keys() - peers.keys():
        print(f"\nSkipped: {name} is not installed")


def compare_devices(bench: Bench, name: str, table: str) -> None:
    query = f"SELECT count(*), sum(n_rows), sum(score) FROM trend_biclusters('{table}')"
    cpu, gpu, auto = (bench.query(query, device=device) for device in ("cpu", "gpu", "auto"))
    check_equal(cpu.result, gpu.result, auto.result)
    print_row(name, gpu.result[0], cpu.seconds, gpu.seconds, auto.seconds, cpu.mining / gpu.mining)


def gpu_trends(bench: Bench) -> None:
    """Whole calls in seconds, with all threads."""
    bench.need_gpu()
    bench.session.run("SELECT * FROM mine_devices()")
    print_heading("matrix", "blocks", "CPU", "GPU", "auto", "mining, CPU to GPU")
    for planting in PLANTINGS[0], Planting(20_000, 200, 200, 10):
        compare_devices(bench, str(planting), load_cells(bench.session, planting.draw()[0]))
    need_public_data()
    compare_devices(bench, "Gasch's yeast", public_data.load_yeast(bench.session))
