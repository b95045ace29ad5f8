"""Sessions on the throw-away cluster that scripts/with-cluster starts."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg


def wait_until(condition: Callable[[], object]) -> None:
    """The deadline only keeps a fault from hanging the caller."""
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


class Session:
    def __init__(self, **options: Any) -> None:
        if "PG_MINE_CLUSTER" not in os.environ:
            raise SystemExit("run this through scripts/with-cluster, never on a real server")
        self.connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        self.notices: list[str] = []
        self.connection.add_notice_handler(
            lambda notice: self.notices.append(notice.message_primary or "")
        )

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    @property
    def pid(self) -> int:
        return self.connection.info.backend_pid

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        cursor = self.connection.execute(query.encode(), values or None)
        return cursor.fetchall() if cursor.description else []

    def run(self, query: str, *values: object) -> None:
        self.rows(query, *values)

    def row(self, query: str, *values: object) -> tuple[Any, ...]:
        (row,) = self.rows(query, *values)
        return row

    def value(self, query: str, *values: object) -> Any:
        return self.row(query, *values)[0]

    def set(self, **settings: object) -> None:
        """Sets pg_mine's own settings, named without their prefix. `force` adds to debug_force."""
        for name, value in settings.items():
            if name == "force":
                earlier = self.value("SELECT current_setting('pg_mine.debug_force', true)") or ""
                entries = {entry.split("=")[0]: entry for entry in f"{earlier},{value}".split(",")}
                name, value = "debug_force", ",".join(filter(None, entries.values()))
            self.run("SELECT set_config(%s, %s, false)", f"pg_mine.{name}", str(value))

    @contextmanager
    def using(self, **settings: object) -> Iterator[None]:
        self.run("LOAD 'pg_mine'")
        names = ["debug_force" if name == "force" else name for name in settings]
        before = {name: self.value(f"SHOW pg_mine.{name}") for name in names}
        self.set(**settings)
        try:
            yield
        finally:
            self.set(**before)

    def last_run(self) -> dict[str, Any]:
        record: dict[str, Any] = self.value("SELECT to_json(r) FROM mine_last_run() r")
        return record

    def has_gpu(self) -> bool:
        return bool(self.value("SELECT bool_or(usable AND device = 'gpu') FROM mine_devices()"))

    def has_table(self, name: str) -> bool:
        return self.value("SELECT to_regclass(%s)", name) is not None

    def create(self, table: str, columns: str, rows: Iterable[Sequence[object]]) -> str:
        self.run(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN".encode()) as copy:
            for row in rows:
                copy.write_row(row)
        self.run(f"VACUUM ANALYZE {table}")
        return table
