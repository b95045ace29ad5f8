"""A coordinator with three more servers."""

import pytest
from questions import TABLES

from bench.database import Session
from bench.shard_servers import ShardServers


@pytest.fixture(scope="session")
def servers():
    with Session() as first:
        first.run("DROP DATABASE IF EXISTS coordinator WITH (FORCE)")
        first.run("CREATE DATABASE coordinator")
    with Session(dbname="coordinator") as session:
        session.run("CREATE EXTENSION pg_mine;" + TABLES)
        servers = ShardServers(session, 3)
        witnesses = [servers.connect(n) for n in range(servers.count)]
        yield servers
        assert [witness.value("SELECT 1") for witness in witnesses] == [1] * servers.count


@pytest.fixture
def db(servers):
    servers.coordinator.run("RESET ROLE; RESET ALL; LOAD 'pg_mine'")
    return servers.coordinator


@pytest.fixture
def on_shards(servers):
    """Changes the shards' settings for one test."""
    changed = {}

    def configure(**settings):
        changed.update(settings)
        servers.configure(**settings)

    yield configure
    servers.configure(**dict.fromkeys(changed))
