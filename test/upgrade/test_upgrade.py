"""All that was stored under the released version opens under this one.

`scripts/test upgrade` starts the cluster with the released module. The first fixture stores things
with it, and then installs this checkout over it, as a new package would.
"""

import hashlib
import os
import re
import subprocess
from pathlib import Path

import psycopg
import pytest

from bench import public_data
from bench.database import Session

PSQL = ("psql", "-Xq", "-v", "ON_ERROR_STOP=1")
PATH = "-c search_path=public,tools"
REAL_CALLS = [
    """association_rules('online_retail', 0.01, 0.3,
        basket_col => 'InvoiceNo', item_col => 'StockCode')""",
    "spam_mine('SELECT case_id, at, activity FROM loan_log', 0.2)",
]

# Each member of the extension, with all that a script can say about it.
CATALOG = """
SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::text::name),
    (SELECT CASE WHEN prokind = 'f' THEN pg_get_functiondef(oid)
                 ELSE concat_ws(' ', pg_get_function_arguments(oid), pg_get_function_result(oid),
                                proparallel,
                                (SELECT concat(to_jsonb(a) - 'aggtranstype', aggtranstype::regtype)
                                 FROM pg_aggregate a WHERE aggfnoid = oid))
            END FROM pg_proc WHERE oid = objid AND classid = 'pg_proc'::regclass),
    (SELECT array_agg(attname || ' ' || atttypid::regtype ORDER BY attnum)
     FROM pg_type t JOIN pg_attribute ON attrelid = typrelid
     WHERE t.oid = objid AND classid = 'pg_type'::regclass)
FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
WHERE deptype = 'e' AND extname = 'pg_mine' ORDER BY 1"""


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def connect(database, **options):
    return Session(dbname=database, options=PATH, **options)


def create_database(name, options=""):
    with Session() as session:
        session.run(f"CREATE DATABASE {name} {options}")
    return name


def rows_or_refusal(session, source):
    try:
        return session.rows(f"SELECT s::text FROM {source} s ORDER BY 1")
    except psycopg.errors.InsufficientPrivilege:
        return "refused"


def observe(database):
    """What each role gets from each stored object, and from the same call typed anew."""
    seen = {}
    for role in "postgres", "analyst", "guest":
        with connect(database, user=role) as session:
            for name, query in session.rows("TABLE calls"):
                for source in f"{name}_view", f"{name}_stored", f"{name}_function()", f"({query})":
                    seen[role, source] = rows_or_refusal(session, source)
            seen[role, "may grant"] = session.value(
                "SELECT has_function_privilege('bibit'::regproc, 'EXECUTE WITH GRANT OPTION')"
            )
    return seen


def refresh(database):
    with connect(database) as session:
        for (name,) in session.rows("SELECT name FROM calls"):
            session.run(f"REFRESH MATERIALIZED VIEW {name}_stored")


def real_digests(session):
    return [
        session.row(f"SELECT count(*), md5(string_agg(r::text, '' ORDER BY r::text)) FROM {call} r")
        for call in REAL_CALLS
    ]


@pytest.fixture(scope="module")
def released():
    """Leaves the database `old` at 0.1.0, under the new module."""
    run(*PSQL, "-c", "CREATE ROLE analyst LOGIN; CREATE ROLE guest LOGIN")
    run(*PSQL, "-f", Path(__file__).with_name("stored.sql"), create_database("old"))
    state = {"seen": observe("old"), "dump": run("pg_dump", "old")}
    assert all(rows for (role, source), rows in state["seen"].items() if role == "postgres")
    assert state["seen"]["guest", "patterns_view"] == "refused"
    if public_data.IS_PRESENT:
        with connect(create_database("real_data")) as session:
            session.run("CREATE EXTENSION pg_mine VERSION '0.1.0'")
            public_data.load_online_retail(session)
            public_data.load_loan_log(session)
            state["real"] = real_digests(session)
    run("make", "-s", f"-j{os.cpu_count()}", f"DESTDIR={os.environ['PG_MINE_ROOT']}", "install")
    return state


@pytest.fixture(scope="module")
def updated(released):
    with connect(create_database("updated", "TEMPLATE old")) as session:
        session.run("ALTER EXTENSION pg_mine UPDATE")
        assert (
            session.value("SELECT extversion FROM pg_extension WHERE extname = 'pg_mine'") > "0.1.0"
        )
    return "updated"


def check(database, released):
    assert observe(database) == released["seen"]
    refresh(database)
    assert observe(database) == released["seen"]


def test_the_released_script_is_frozen():
    script = Path("sql/pg_mine--0.1.0.sql").read_bytes()
    assert (
        hashlib.sha256(script).hexdigest()
        == "ccc41c9d6e3612bd6f24184b3a230a264a4c09da635f6f0779438b461ea82954"
    )


def test_before_the_update(released):
    check("old", released)


def test_after_the_update(released, updated):
    check(updated, released)


def test_the_old_dump(released):
    """Its grants name old signatures, so it is restored as docs/updating.md says."""
    pinned = re.sub(
        "^(CREATE EXTENSION IF NOT EXISTS pg_mine .*);",
        r"\1 VERSION '0.1.0';",
        released["dump"],
        flags=re.MULTILINE,
    )
    run(*PSQL, create_database("from_old_dump"), input=pinned + "ALTER EXTENSION pg_mine UPDATE;")
    check("from_old_dump", released)


def test_an_old_dump_without_such_grants(released):
    dump = re.sub(
        r"^(GRANT|REVOKE) .* FUNCTION tools\.(spam_mine|sequential_rules|bibit)\(.*",
        "",
        released["dump"],
        flags=re.MULTILINE,
    )
    run(*PSQL, create_database("from_plain_dump"), input=dump)
    refresh("from_plain_dump")
    seen = observe("from_plain_dump")
    assert all(seen[key] == released["seen"][key] for key in seen if key[0] == "postgres")


def test_a_new_dump(released, updated):
    run(*PSQL, create_database("from_new_dump"), input=run("pg_dump", updated))
    check("from_new_dump", released)


def test_the_updated_catalog_equals_a_fresh_one(updated):
    with connect(create_database("fresh")) as fresh, connect(updated) as old:
        fresh.run("CREATE SCHEMA tools; CREATE EXTENSION pg_mine SCHEMA tools")
        assert len(fresh.rows(CATALOG)) > 30
        assert old.rows(CATALOG) == fresh.rows(CATALOG)


@pytest.mark.skipif(not public_data.IS_PRESENT, reason=public_data.ABSENT)
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_real_data_gives_the_released_rows(released, device):
    with connect("real_data") as session:
        session.run("ALTER EXTENSION pg_mine UPDATE")
        if device == "gpu" and not session.has_gpu():
            pytest.skip("no GPU")
        session.set(device=device)
        assert real_digests(session) == released["real"]
        assert session.last_run()["device"] == device
        assert all(count > 100 for count, _ in released["real"])
