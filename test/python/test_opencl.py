"""OpenCL within a backend. `scripts/test opencl` runs these."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from conftest import RUN_FOLDER, run_as_server
from workloads import SHORT, digest

from bench.database import Session, wait_until

pytestmark = pytest.mark.skipif(
    "gpu_backend=opencl" not in os.environ.get("PGOPTIONS", ""), reason="not run on OpenCL"
)


@pytest.fixture
def cold(expected):
    """A session that must build all kernels anew."""
    for folder in RUN_FOLDER.glob("kernels/*"):
        shutil.rmtree(folder, ignore_errors=True)
    with Session() as session:
        session.set(device="gpu")
        yield session


def handlers(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return [
        line for line in lines if line.startswith(("SigCgt", "SigIgn", "Seccomp:", "NoNewPrivs"))
    ]


def test_backends(db):
    devices = (
        "SELECT detail LIKE 'OpenCL%', usable FROM mine_devices() WHERE device = 'gpu' AND id >= 0"
    )
    assert set(db.rows(devices)) == {(True, True)}
    db.set(gpu_backend="cuda")
    cuda = db.rows(devices)
    assert not any(is_opencl for is_opencl, _ in cuda)
    db.set(gpu_backend="auto")
    both = db.rows(devices)
    assert both[: len(cuda)] == cuda
    others = db.rows("SELECT usable, detail FROM mine_devices() WHERE detail LIKE 'OpenCL%'")
    assert len(others) == len(both) - len(cuda) > 0
    assert all(usable == (not cuda and "a CPU" not in detail) for usable, detail in others)


def test_any_role_may_list_devices_while_the_cache_is_unwritable(db, expected):
    """PoCL aborts if it cannot store a kernel, but `auto` only asks it for its devices."""
    run_as_server("mkdir", "-p", RUN_FOLDER / "kernels")
    folders = [RUN_FOLDER / "kernels", *RUN_FOLDER.glob("kernels/**/")]
    try:
        for folder in folders:
            folder.chmod(0o555)
        with Session(options="-c role=pg_monitor") as session:
            session.run("SELECT * FROM mine_devices()")
            assert session.value("SELECT count FROM apriori_gpu('SELECT 1, 1', 1)") == 1
    finally:
        for folder in folders:
            folder.chmod(0o755)


def test_the_servers_signals_stay_its_own(db, cold, expected):
    # The C library installs a handler of its own with the first thread.
    with cold.using(device="cpu", force="eager_threads=on"):
        cold.run(f"LISTEN news; {digest(SHORT[0])}")
    pid = cold.pid
    before = handlers(pid)
    with ThreadPoolExecutor() as pool:
        mining = pool.submit(lambda: {call: cold.value(digest(call)) for call in SHORT})
        while not mining.done():
            assert handlers(pid) == before
            db.run("SELECT pg_sleep(0.002)")
    assert mining.result() == expected
    cold.run(digest(SHORT[0]))
    assert cold.last_run()["algorithm"].endswith("with OpenCL")
    db.run("NOTIFY news")
    assert [note.channel for note in cold.connection.notifies(timeout=60, stop_after=1)] == ["news"]


def test_a_cancel_does_not_wait_for_the_build(db, cold, expected):
    """The builder is seen at work after the call has ended."""
    tasks = Path(f"/proc/{cold.pid}/task")

    def is_building():
        return "pg_mine opencl" in str(
            [
                db.value("SELECT pg_read_file(%s, 0, 20, true)", str(name))
                for name in tasks.glob("*/comm")
            ]
        )

    with ThreadPoolExecutor() as pool:
        mining = pool.submit(cold.run, digest(SHORT[0]))
        wait_until(is_building)
        cold.connection.cancel()
        assert isinstance(mining.exception(), psycopg.errors.QueryCanceled)
    wait_until(is_building)
    assert cold.value(digest(SHORT[0])) == expected[SHORT[0]]


@pytest.mark.parametrize("jit_is_first", [True, False])
def test_beside_the_servers_jit(cold, expected, jit_is_first):
    if not jit_is_first:
        cold.run(digest(SHORT[0]))
    if not cold.value("SELECT pg_jit_available()"):
        pytest.skip("this server has no JIT")
    cold.run("SET jit_above_cost = 0; SET jit_optimize_above_cost = 0")
    assert {call: cold.value(digest(call)) for call in SHORT} == expected
