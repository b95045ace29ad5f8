"""More servers beside the throw-away cluster, and tables that postgres_fdw shards over them."""

import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.database import Session

FIRST_PORT = 6001
ADD_SERVER = Path(__file__).parent.parent / "scripts" / "add-server"


def start_server(port: int, *settings: str) -> None:
    if not Path(os.environ["PG_MINE_CLUSTER"], f"server{port}").exists():
        subprocess.run([ADD_SERVER, str(port), *settings], check=True)


def by_hash(count: int) -> list[str]:
    return [f"FOR VALUES WITH (MODULUS {count}, REMAINDER {n})" for n in range(count)]


class ShardServers:
    """Server n is known to the coordinator as shard_n."""

    def __init__(self, coordinator: Session, count: int) -> None:
        self.coordinator = coordinator
        self.count = count
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(start_server, range(FIRST_PORT, FIRST_PORT + count)))
        coordinator.run("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
        for n in range(count):
            self.add_server(f"shard_{n}", n)
        self.on_all("CREATE EXTENSION IF NOT EXISTS pg_mine")

    def add_server(self, name: str, n: int, database: str = "postgres") -> None:
        self.coordinator.run(
            f"""CREATE SERVER IF NOT EXISTS {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                host '{os.environ["PGHOST"]}', port '{FIRST_PORT + n}', dbname '{database}',
                extensions 'pg_mine', async_capable 'true', fetch_size '10000');
            CREATE USER MAPPING IF NOT EXISTS FOR PUBLIC SERVER {name}
                OPTIONS (user 'postgres', password_required 'false')"""
        )

    def connect(self, n: int, database: str = "postgres") -> Session:
        return Session(port=FIRST_PORT + n % self.count, dbname=database)

    def on_all(self, statement: str) -> None:
        for n in range(self.count):
            with self.connect(n) as shard:
                shard.run(statement)

    def configure(self, **settings: object) -> None:
        """Changes pg_mine's settings on the shards. None is the default."""
        for name, value in settings.items():
            text = "DEFAULT" if value is None else f"'{value}'"
            self.on_all(f"ALTER ROLE postgres SET pg_mine.{name} TO {text}")
        self.coordinator.run("SELECT postgres_fdw_disconnect_all()")

    def split(
        self, table: str, name: str, key: str, bounds: Sequence[str], local: Sequence[int] = ()
    ) -> str:
        """Copies a table into partitions name_0 and so on, which are foreign unless `local`."""
        session = self.coordinator
        if session.has_table(name):
            return name
        columns = session.value(
            """SELECT string_agg(format('%%I %%s', attname, format_type(atttypid, atttypmod)), ', '
                ORDER BY attnum) FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0""",
            table,
        )
        session.run(f"CREATE TABLE {name} ({columns}) PARTITION BY {key}")
        for n, bound in enumerate(bounds):
            kind, server = ("", "") if n in local else ("FOREIGN", f"SERVER shard_{n % self.count}")
            session.run(f"CREATE {kind} TABLE {name}_{n} PARTITION OF {name} {bound} {server}")

        def fill(n: int) -> None:
            leaf = f"{name}_{n}"
            file = Path(os.environ["PG_MINE_CLUSTER"], f"{leaf}.copy")
            with Session(dbname=session.connection.info.dbname) as own, self.connect(n) as shard:
                condition = own.value("SELECT pg_get_partition_constraintdef(%s::regclass)", leaf)
                own.run(f"COPY (SELECT * FROM {table} WHERE {condition or True}) TO '{file}'")
                if n not in local:
                    shard.run(f"DROP TABLE IF EXISTS {leaf}; CREATE TABLE {leaf} ({columns})")
                holder = own if n in local else shard
                holder.run(f"COPY {leaf} FROM '{file}'")
                holder.run(f"VACUUM ANALYZE {leaf}")
            file.unlink()

        with ThreadPoolExecutor(self.count) as pool:
            list(pool.map(fill, range(len(bounds))))
        return name
