"""Many clients at once, with cancels."""

import os
import threading
import time

from conftest import RUN_FOLDER, run
from workloads import SHORT, digest

# pgbench gives up a client on any error, so this absorbs the cancels. A client may be cancelled
# only while it holds lock 1, and cannot let go of that while a canceller holds lock 2.
TRY_MINER = """
DROP TABLE IF EXISTS load_log;
CREATE TABLE load_log (outcome text);
CREATE OR REPLACE FUNCTION try_miner(pick int, device text) RETURNS text AS $$
DECLARE
    task load_answers;
    found numeric;
BEGIN
    SELECT * INTO task FROM load_answers ORDER BY query OFFSET pick;
    PERFORM set_config('pg_mine.device', device, true);
    PERFORM pg_advisory_xact_lock(pg_backend_pid(), 1);
    EXECUTE task.query INTO found;
    PERFORM pg_advisory_xact_lock(pg_backend_pid(), 2);
    RETURN CASE found WHEN task.answer THEN 'right' ELSE 'wrong' END;
EXCEPTION WHEN query_canceled THEN
    RETURN 'cancelled';
END $$ LANGUAGE plpgsql
"""

HOLDERS = "FROM pg_locks WHERE locktype = 'advisory' AND objid = 1"


def cancel_one(db):
    for (pid,) in db.rows(f"SELECT pid {HOLDERS} ORDER BY random() LIMIT 1"):
        if db.value(f"SELECT pg_try_advisory_lock({pid}, 2)"):
            holding = f"SELECT virtualtransaction {HOLDERS} AND pid = {pid}"
            if turn := db.rows(holding):
                db.run(f"SELECT pg_cancel_backend({pid})")
                while db.rows(holding) == turn:
                    time.sleep(0.001)
            db.run("SELECT pg_advisory_unlock_all()")


def test_sixteen_clients_with_random_cancels(db, expected, has_gpu, tmp_path):
    answers = [(digest(call), answer) for call, answer in expected.items()]
    db.create("load_answers", "query text, answer numeric", answers)
    db.run(TRY_MINER)
    script = tmp_path / "miners.sql"
    script.write_text(
        f"\\set pick random(0, {len(SHORT) - 1})\n\\set gpu random(0, 1)\n"
        "INSERT INTO load_log"
        " SELECT try_miner(:pick, CASE :gpu WHEN 1 THEN 'gpu' ELSE 'cpu' END);\n"
    )
    options = f"-c pg_mine.eager_threads=on -c pg_mine.emulate_gpu={not has_gpu}"
    command = ("pgbench", "-n", "-c", "16", "-j", "2", "-T", "8", "--random-seed=1", "-f", script)
    outputs = []
    load = threading.Thread(
        target=lambda: outputs.append(run(*command, env=os.environ | {"PGOPTIONS": options}))
    )
    load.start()
    while load.is_alive():
        cancel_one(db)
        time.sleep(0.01)
    outcomes = dict(db.rows("SELECT outcome, count(*) FROM load_log GROUP BY 1"))
    assert set(outcomes) == {"right", "cancelled"}
    assert outputs
    assert "terminated by signal" not in (RUN_FOLDER / "log").read_text()
