"""Stored definitions, standbys, other encodings, a scheduler, a driver and Graphviz."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import RUN_FOLDER, run, run_as_server
from doc_examples import examples
from workloads import SHORT, digest

from bench.database import Session, wait_until

COLUMNS = "sequence_col => 'id', time_col => 'at', item_col => 'item'"
BASKETS = "basket_col => 'id', item_col => 'item'"
STORED = {
    "items": f"tools.frequent_itemsets('facts'::regclass, 0.2, {BASKETS})",
    "items, count": f"tools.apriori_gpu('facts'::regclass, 0.2, {BASKETS})",
    "length": f"tools.count_itemsets('facts'::regclass, 0.2, {BASKETS})",
    "antecedent, consequent": f"tools.association_rules('facts'::regclass, 0.2, {BASKETS})",
    "items, total": f"tools.itemset_support('facts'::regclass, 'wanted'::regclass, {BASKETS})",
    "pattern": f"tools.spam_mine('facts'::regclass, 0.2, max_gap => '3 days', {COLUMNS})",
    "items, steps": f"tools.sequential_rules('facts'::regclass, 0.1, 0, max_span => 9, {COLUMNS})",
    "sequence_id": f"tools.sequence_matches('facts'::regclass, '{{1,2}}', '{{1,2}}', {COLUMNS})",
    "col_ids": "tools.bibit('facts'::regclass, row_col => 'id', column_col => 'item')",
    "item": "tools.recommend('stored_3'::regclass, '{1}')",
    "id": "(SELECT id, tools.polyfit_model(at - '2024-01-01', item, 1) FROM facts GROUP BY id) f",
}


def test_materialized_views_survive(new_database):
    def contents(session):
        return [
            session.rows(f"SELECT s::text FROM stored_{n} s ORDER BY 1") for n in range(len(STORED))
        ]

    def refresh(session):
        for n in range(len(STORED)):
            session.run(f"REFRESH MATERIALIZED VIEW CONCURRENTLY stored_{n}")

    first, second = new_database("dumped"), new_database("restored")
    first.run(
        """CREATE SCHEMA elsewhere; CREATE EXTENSION pg_mine SCHEMA elsewhere;
        CREATE SCHEMA tools; ALTER EXTENSION pg_mine SET SCHEMA tools;
        CREATE TABLE facts AS
        SELECT n / 5 id, date '2024-01-01' + n AS at, abs(hashint4(n)) % 6 item
        FROM generate_series(0, 199) n;
        CREATE TABLE wanted AS SELECT ARRAY[1, 2] items"""
    )
    for n, (key, call) in enumerate(STORED.items()):
        first.run(f"CREATE MATERIALIZED VIEW stored_{n} AS SELECT * FROM {call}")
        first.run(f"CREATE UNIQUE INDEX ON stored_{n} ({key})")
    first.run("CREATE TABLE models AS TABLE stored_10")
    before = contents(first)
    assert all(before)

    first.run("ALTER TABLE facts RENAME TO renamed; ALTER TABLE renamed ADD note text")
    refresh(first)
    run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "restored", input=run("pg_dump", "dumped"))
    assert contents(first) == contents(second) == before
    predict = "SELECT tools.polyfit_predict(polyfit_model, 3) FROM models ORDER BY id"
    assert second.rows(predict) == first.rows(predict)

    second.run("DELETE FROM renamed WHERE id % 2 = 0")
    refresh(second)
    assert all(new != old for new, old in zip(contents(second), before, strict=True))


def test_hot_standby(expected):
    folder = RUN_FOLDER / "standby"
    run_as_server(
        "pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf", "-D", folder
    )
    run_as_server("pg_ctl", "start", "-w", "-D", folder, "-o", "-p 5433", "-l", f"{folder}.log")
    try:
        with Session(port=5433) as standby:
            assert standby.value("SELECT pg_is_in_recovery()")
            assert {call: standby.value(digest(call)) for call in SHORT} == expected
    finally:
        run_as_server("pg_ctl", "stop", "-m", "immediate", "-D", folder)
        shutil.rmtree(folder)


def test_foreign_table(db, expected):
    db.run(
        f"""CREATE EXTENSION IF NOT EXISTS postgres_fdw;
        DROP SERVER IF EXISTS itself CASCADE;
        CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{RUN_FOLDER}', dbname 'postgres');
        CREATE USER MAPPING FOR CURRENT_USER SERVER itself;
        CREATE FOREIGN TABLE far_lines (basket int, item int) SERVER itself
            OPTIONS (table_name 'few_lines')"""
    )
    for call in SHORT:
        assert db.value(digest(call.replace("few_lines", "far_lines"))) == expected[call]


def test_latin1_database(new_database):
    session = new_database("latin", "ENCODING 'LATIN1' TEMPLATE template0")
    session.run(
        """CREATE EXTENSION pg_mine;
        CREATE TABLE "Käufe" ("Korb" int, "Stück" text, "Größe" int);
        INSERT INTO "Käufe" VALUES (1, 'Äpfel', 1), (1, 'Öl, süß', 2)"""
    )
    assert session.rows(
        "SELECT pattern, items FROM spam_mine('Käufe', 1, starts_with => 'Äpfel', min_len => 2,"
        " sequence_col => 'korb', time_col => 'Größe', item_col => 'stück')"
    ) == [('{Äpfel} -> {"Öl, süß"}', ["Äpfel", "Öl, süß"])]


@pytest.mark.parametrize("prepare", [False, True])
def test_bound_parameters(db, expected, prepare):
    def both(template, *values):
        bound = db.connection.execute(f"SELECT * FROM {template}", values, prepare=prepare)
        written = psycopg.ClientCursor(db.connection).execute(f"SELECT * FROM {template}", values)
        assert sorted(bound) == sorted(written) != []

    both("frequent_itemsets(%s, %s, containing => %s)", "few_lines", 0.05, ["1"])
    both(
        "association_rules(%s, %s, %s, top_k => %s, rank_by => %s)",
        "few_lines",
        0.03,
        0.3,
        5,
        "lift",
    )
    both("spam_mine(%s, %s, max_gap => %s, max_len => %s)", "few_events", 0.2, 1, None)
    both("spam_mine(%s, %s, max_gap => %s::text)", "few_events", 0.2, "1")
    both("itemset_support(%s, %s::text)", "few_lines", "SELECT antecedent FROM few_rules")
    both("recommend(%s, %s, %s)", "few_rules", ["1", "2"], 3)
    both("bibit(%s, %s, %s)", [[1, 1, 0], [1, 1, 1]], 2, 2)


def test_an_update_that_waited_mines_for_the_new_row(db):
    db.run("CREATE TABLE tallies AS SELECT 1 AS longest, 0::bigint AS found")
    update = """UPDATE tallies SET found = (
        SELECT count(*) FROM frequent_itemsets('SELECT ARRAY[1, 2, 3]', 1, max_len => longest))"""
    with Session() as rival, ThreadPoolExecutor() as pool:
        waits = f"SELECT pg_blocking_pids({db.pid}) <> '{{}}'"
        rival.run("BEGIN; UPDATE tallies SET longest = 2")
        waiting = pool.submit(db.run, update)
        wait_until(lambda: waiting.done() or rival.value(waits))
        rival.run("COMMIT")
        waiting.result()
    assert db.row("TABLE tallies") == (2, 6)


def test_rules_dot_renders_any_text(db):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    items = [
        'say "hi"',
        "back\\slash\\",
        "\\N",
        "a -> b; }",
        "<b>&amp;</b>",
        "größe 東京",
        "é" * 9000,
    ]
    graph = db.value(
        "SELECT rules_dot(ARRAY[item], '{x,y}', n)"
        " FROM unnest(%s::text[]) WITH ORDINALITY u(item, n)",
        items,
    )
    drawn = json.loads(run("dot", "-Tjson", input=graph))
    texts = [
        [step["text"] for step in node["_ldraw_"] if step["op"] == "T"] for node in drawn["objects"]
    ]
    assert sorted(texts) == sorted([[item] for item in items] + [["x", "y"]])
    assert [edge["label"] for edge in drawn["edges"]] == [str(n + 1) for n in range(len(items))]


def test_the_scheduler_runs_the_recipe(db):
    if "pg_cron" not in db.value("SHOW shared_preload_libraries"):
        pytest.skip("pg_cron is not installed")
    run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "scripts/demo.d/shop.sql")
    for example in examples("docs/scheduling.md"):
        db.run(example)
    db.run("SELECT cron.alter_job(jobid, schedule => '* * * * *') FROM cron.job")
    db.run("DELETE FROM order_lines WHERE order_id % 2 = 0")
    finished = "SELECT status, return_message FROM cron.job_run_details WHERE end_time IS NOT NULL"
    deadline = time.monotonic() + 150
    while not db.rows(finished) and time.monotonic() < deadline:
        time.sleep(0.5)
    db.run("SELECT cron.unschedule(jobid) FROM cron.job")
    assert db.rows(finished)[0][0] == "succeeded", db.rows(finished)
    orders = db.value("SELECT count(DISTINCT order_id) FROM order_lines")
    assert db.rows("SELECT DISTINCT total FROM current_rules") == [(orders,)]
    assert (
        db.value("SELECT count(*) FROM rule_history")
        >= db.value("SELECT count(*) FROM current_rules")
        > 0
    )
