"""Fixtures for tests that need more than SQL: data files, several sessions or other programs."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

import pytest
from workloads import SHORT, TABLES, digest

from bench import public_data
from bench.database import Session

RUN_FOLDER = Path(os.environ.get("PG_MINE_CLUSTER", "."))
needs_public_data = pytest.mark.skipif(not public_data.IS_PRESENT, reason=public_data.ABSENT)
MEGABYTE = 1024  # in the kB of /proc


def status(session, name):
    """Read by the backend itself, which needs no rights on another user's process."""
    text = session.value("SELECT pg_read_file('/proc/self/status')")
    return int(text.split(f"{name}:")[1].split()[0])


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def gpu_megabytes():
    if not shutil.which("nvidia-smi"):
        pytest.skip("no nvidia-smi")
    query = ("nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits")
    return int(run(*query).split()[0])


def run_as_server(*command):
    user = (
        {"user": "nobody", "group": pwd.getpwnam("nobody").pw_gid, "cwd": "/"}
        if os.getuid() == 0
        else {}
    )
    return run(*command, **user)


@pytest.fixture(scope="session", autouse=True)
def server_never_restarts():
    """A session that is open throughout would be cut off by a crash of any other."""
    with Session() as witness:
        witness.run("CREATE EXTENSION IF NOT EXISTS pg_mine")
        yield
        assert witness.value("SELECT 1") == 1


@pytest.fixture(scope="session")
def has_gpu(server_never_restarts):
    with Session() as session:
        return session.has_gpu()


@pytest.fixture(scope="session")
def lasting_session():
    """Shared, since each new session would have to start CUDA again."""
    with Session() as session:
        yield session


@pytest.fixture
def db(lasting_session):
    lasting_session.run("RESET ALL; LOAD 'pg_mine'")
    lasting_session.notices.clear()
    return lasting_session


def choose_device(session, name, has_gpu):
    if name == "gpu" and not has_gpu:
        pytest.skip("no GPU")
    session.set(
        device="cpu" if name == "cpu" else "gpu",
        force=f"emulate_gpu={'on' if name == 'emulated' else 'off'}",
    )
    return "cpu" if name == "cpu" else "gpu"


@pytest.fixture(params=["cpu", "gpu"])
def device(request, db, has_gpu):
    return choose_device(db, request.param, has_gpu)


@pytest.fixture(params=["cpu", "emulated", "gpu"])
def any_device(request, db, has_gpu):
    return choose_device(db, request.param, has_gpu)


@pytest.fixture
def new_database(db):
    """Makes databases, and returns a session on each."""
    sessions = []

    def create(name, options=""):
        db.run(f"CREATE DATABASE {name} {options}")
        sessions.append((name, Session(dbname=name, client_encoding="UTF8")))
        return sessions[-1][1]

    yield create
    for name, session in sessions:
        session.connection.close()
        db.run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def expected():
    """The workloads' tables, and the digest of each short call."""
    with Session() as session:
        session.run(TABLES)
        session.set(device="cpu")
        return {call: session.value(digest(call)) for call in SHORT}
