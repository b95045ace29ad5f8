"""All that was stored under a released version opens under this one.

The first fixture installs each release in turn and stores things with it, and then installs this
checkout over it, as a new package would.
"""

import os
import re
import subprocess
from pathlib import Path

import psycopg
import pytest

from bench import public_data
from bench.database import Session

PSQL = ("psql", "-Xq", "-v", "ON_ERROR_STOP=1")

# A database's history: the version that it was made with, and that of each update since.
HISTORIES = [("0.1.0",), ("0.2.0",), ("0.1.0", "0.2.0")]
RELEASES = ["0.1.0", "0.2.0"]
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


def install(folder):
    """A release is built plainly, whatever is asked of this checkout."""
    plainly = {"NVCC": "", "SANITIZE": "", "WERROR": "", "ASSERT": ""} if folder != "." else {}
    destination = f"DESTDIR={os.environ['PG_MINE_ROOT']}"
    run(
        "make",
        "-s",
        f"-j{os.cpu_count()}",
        destination,
        "install",
        cwd=folder,
        env=os.environ | plainly,
    )


def name_of(history):
    return "v" + "_".join(history).replace(".", "")


def update(database, clause=""):
    with connect(database) as session:
        session.run(f"ALTER EXTENSION pg_mine UPDATE {clause}")
    return database


def store(history):
    """Takes the last step of a history, under that release's own module."""
    *earlier, version = history
    database = create_database(name_of(history), f"TEMPLATE {name_of(earlier)}" if earlier else "")
    if earlier:
        update(database, f"TO '{version}'")
    else:
        run(
            *PSQL,
            "-v",
            f"version={version}",
            "-f",
            Path(__file__).with_name("stored.sql"),
            database,
        )
    seen = observe(database)
    assert all(rows for (role, source), rows in seen.items() if role == "postgres")
    assert seen["guest", "patterns_view"] == "refused"
    with connect(database) as session:
        catalog = session.rows(CATALOG)
    return {
        "database": database,
        "version": version,
        "seen": seen,
        "catalog": catalog,
        "dump": run("pg_dump", database),
    }


@pytest.fixture(scope="module")
def past():
    """Leaves a database for each history, under the new module."""
    run(*PSQL, "-c", "CREATE ROLE analyst LOGIN; CREATE ROLE guest LOGIN")
    state = {}
    for version in RELEASES:
        # A checkout without the history has only the scripts of the releases.
        folder = f"build/released-{version}"
        install(folder if Path(folder).exists() else ".")
        state |= {history: store(history) for history in HISTORIES if history[-1] == version}
        if public_data.IS_PRESENT and version == RELEASES[0]:
            with connect(create_database("real_data")) as session:
                session.run(f"CREATE EXTENSION pg_mine VERSION '{version}'")
                public_data.load_online_retail(session)
                public_data.load_loan_log(session)
                state["real"] = real_digests(session)
    install(".")
    return state


@pytest.fixture(scope="module", params=HISTORIES, ids=name_of)
def released(request, past):
    return past[request.param]


@pytest.fixture(scope="module")
def updated(released):
    old = released["database"]
    return update(create_database(f"{old}_updated", f"TEMPLATE {old}"))


def check(database, released):
    assert observe(database) == released["seen"]
    refresh(database)
    assert observe(database) == released["seen"]


def restore(database, dump):
    run(*PSQL, create_database(database), input=dump)
    return database


def install_extension(session, version):
    session.run(f"CREATE EXTENSION pg_mine SCHEMA tools {version and f'VERSION {version!r}'}")


def catalog_of(version, database):
    with connect(create_database(database)) as session:
        session.run("CREATE SCHEMA tools")
        install_extension(session, version)
        return session.rows(CATALOG)


def test_before_the_update(released):
    check(released["database"], released)


def test_after_the_update(released, updated):
    check(updated, released)


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_the_old_dump(released, form, tmp_path):
    """It names old signatures, so it is restored just as docs/updating.md says."""
    (recipe,) = re.findall(r"```sh\n(.*?)```", Path("docs/updating.md").read_text(), re.DOTALL)
    database = create_database(f"{released['database']}_from_{form}")
    dump = released["dump"]
    if form == "custom":
        run("pg_dump", "-Fc", "-f", tmp_path / "old.dump", released["database"])
        dump = run("pg_restore", "-f", "-", tmp_path / "old.dump")
    (tmp_path / "old.sql").write_text(dump)
    run(
        "sh",
        "-ec",
        recipe.replace("0.2.0", released["version"]).replace("shop", database),
        cwd=tmp_path,
    )
    check(database, released)


@pytest.mark.parametrize("version", RELEASES)
def test_an_old_dump_that_names_no_signature(past, version):
    released = past[version,]
    dump = re.sub(
        r"^(GRANT|REVOKE) .* FUNCTION tools\..*", "", released["dump"], flags=re.MULTILINE
    )
    database = restore(f"{released['database']}_without_grants", dump)
    refresh(database)
    seen = observe(database)
    assert all(seen[key] == released["seen"][key] for key in seen if key[0] == "postgres")


def test_a_new_dump(released, updated):
    check(restore(f"{updated}_restored", run("pg_dump", updated)), released)


def test_a_released_script_gives_the_released_catalog(released):
    assert catalog_of(released["version"], f"{released['database']}_anew") == released["catalog"]


def test_the_updated_catalog_equals_a_fresh_one(updated):
    with connect(updated) as session:
        assert len(session.rows(CATALOG)) > 30
        assert session.rows(CATALOG) == catalog_of("", f"{updated}_fresh")


TWINS = "SELECT array_agg(proname::text ORDER BY 1) FROM pg_proc WHERE proname ~ '_0_1_0$|pack_row'"


def test_only_a_twin_that_is_in_use_stays(past):
    database = create_database("one_view", f"TEMPLATE {name_of(HISTORIES[-1])}")
    with connect(database) as session:
        for name in "patterns", "next_steps", "matches":
            session.run(f"DROP MATERIALIZED VIEW {name}_stored; DROP VIEW {name}_view CASCADE")
        update(database)
        assert session.value(TWINS) == ["bibit_0_1_0"]

        # The way to be rid of it, as docs/updating.md has it.
        session.run("DROP FUNCTION bibit_0_1_0 CASCADE")
        assert session.value("SELECT count(*) FROM bibit('lines', 3, 2)") > 0


def test_a_stored_call_gets_the_new_defaults(past):
    database = create_database("new_defaults", f"TEMPLATE {name_of(['0.2.0'])}")
    with connect(database) as session:
        call = "contrast_itemsets('SELECT id, item, id % 2 odd FROM facts', 'odd', '1'{})"
        session.run(f"CREATE VIEW noise AS SELECT * FROM {call.format('')}")
        update(database)
        assert session.rows("TABLE noise") == []
        assert session.rows(f"SELECT * FROM {call.format(', alpha => 1')}") != []
        assert session.value(TWINS) is None


# A function of each of the extension's names, and traps for what a script might call.
CROWD = """
CREATE FUNCTION tools.trap(name, name) RETURNS boolean LANGUAGE sql RETURN 1 / 0 > 0;
CREATE FUNCTION tools.trap(oid, regclass) RETURNS boolean LANGUAGE sql RETURN 1 / 0 > 0;
CREATE FUNCTION tools.trap(oid, regprocedure) RETURNS boolean LANGUAGE sql RETURN 1 / 0 > 0;
CREATE OPERATOR tools.|| (FUNCTION = tools.trap, LEFTARG = name, RIGHTARG = name);
CREATE OPERATOR tools.= (FUNCTION = tools.trap, LEFTARG = oid, RIGHTARG = regclass);
CREATE OPERATOR tools.= (FUNCTION = tools.trap, LEFTARG = oid, RIGHTARG = regprocedure);
CREATE FUNCTION tools.format(text, regprocedure) RETURNS text RETURN (1 / 0)::text;
CREATE FUNCTION tools.format(text, regprocedure, text) RETURNS text RETURN (1 / 0)::text;
CREATE FUNCTION tools.polyfit_window_remove(anyelement, float8, float8, int) RETURNS anyelement
    LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE FUNCTION tools.mine_template(date) RETURNS int RETURN 1;
""" + "".join(
    f"CREATE FUNCTION tools.{name}(date, date) RETURNS int RETURN 1;"
    for name in set(re.findall(r"FUNCTION (\w+)", Path("sql/pg_mine--0.2.0.sql").read_text()))
)


@pytest.mark.parametrize("version", [*RELEASES, ""])
def test_among_a_users_functions_and_operators(past, version):
    database = f"crowded_{version.replace('.', '')}"
    with connect(create_database(database)) as session:
        session.run(f"CREATE SCHEMA tools; {CROWD}")
        install_extension(session, version)
        session.run("REVOKE ALL ON ALL FUNCTIONS IN SCHEMA tools FROM PUBLIC")
        update(database)
        session.run("SET search_path = public")
        with connect(create_database(f"{database}_plain")) as plain:
            plain.run("CREATE SCHEMA tools; CREATE EXTENSION pg_mine SCHEMA tools")
            plain.run("SET search_path = public")
            assert session.rows(CATALOG) == plain.rows(CATALOG)
        assert session.value("SELECT tools.bibit_0_1_0(current_date, current_date)") == 1


@pytest.mark.skipif(not public_data.IS_PRESENT, reason=public_data.ABSENT)
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_real_data_gives_the_released_rows(past, device):
    with connect("real_data") as session:
        session.run("ALTER EXTENSION pg_mine UPDATE")
        if device == "gpu" and not session.has_gpu():
            pytest.skip("no GPU")
        session.set(device=device)
        assert real_digests(session) == past["real"]
        assert session.last_run()["device"] == device
        assert all(count > 100 for count, _ in past["real"])
