"""Funnels by ClickHouse and episodes by SPMF, where those are installed."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

SPMF = os.environ.get("PG_MINE_SPMF")


def window_funnel_levels(
    chdb: ModuleType, rows: Sequence[tuple[int, int, str]], items: Sequence[str], span: int
) -> dict[int, int]:
    """How far each id that enters gets. With distinct items, its default is funnel's meaning."""
    steps = ", ".join(f"item = '{item}'" for item in items)
    table = f"VALUES('id Int32, at UInt32, item String', {', '.join(map(str, rows))})"
    query = f"SELECT id, windowFunnel({span})(at, {steps}) FROM {table} GROUP BY id"
    levels = json.loads(str(chdb.query(query, "JSONCompact")))["data"]
    return {id: level for id, level in levels if level > 0}


def emma(events: Sequence[tuple[int, int]], window: int, least: int) -> dict[tuple[int, ...], int]:
    """Episodes of two or more items, from one event a time. The window excludes its end."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "events"), Path(folder, "episodes")
        source.write_text("".join(f"{item}|{time}\n" for time, item in events))
        arguments = map(str, (SPMF, "run", "EMMA", source, output, least, window, "false"))
        subprocess.run(["java", "-jar", *arguments], check=True, stdout=subprocess.DEVNULL)
        lines = [line.split("#SUP:") for line in output.read_text().splitlines()]
    found = {
        tuple(int(n) for n in steps.split() if n != "-1"): int(count) for steps, count in lines
    }
    return {items: count for items, count in found.items() if len(items) > 1}
