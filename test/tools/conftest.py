"""A database with Online Retail's invoices, for the recipes of docs/dashboards.md."""

import re
from pathlib import Path

import pytest

from bench import public_data
from bench.database import Session


@pytest.fixture(scope="session")
def recipes():
    """The page's blocks of code."""
    return re.findall(r"^```\w+\n(.*?)^```", Path("docs/dashboards.md").read_text(), re.M | re.S)


@pytest.fixture(scope="session")
def db():
    if not public_data.IS_PRESENT:
        pytest.skip(public_data.ABSENT)
    with Session() as first:
        first.run("DROP DATABASE IF EXISTS retail WITH (FORCE)")
        first.run("CREATE DATABASE retail")
    with Session(dbname="retail") as session:
        session.run(f"""CREATE EXTENSION pg_mine; CREATE TABLE invoice_lines AS
            SELECT "InvoiceNo" invoice, btrim("Description") product, "Country" country,
                "InvoiceDate"::date AS day FROM {public_data.load_online_retail(session)};
            ANALYZE invoice_lines""")
        yield session
