"""Loads the optional public data sets from the folder that PG_MINE_DATA names."""

import csv
import lzma
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.database import Session

FOLDER = Path(os.environ.get("PG_MINE_DATA") or "PG_MINE_DATA is not set")
IS_PRESENT = (FOLDER / "answers.tsv").exists()
ABSENT = "no public data: set PG_MINE_DATA"


@dataclass(frozen=True)
class Answer:
    dataset: str
    target: str
    threshold: str
    summary: tuple[int, int, int]
    """The number of rows, the sum of their counts and the sum of their lengths."""

    def __str__(self) -> str:
        return f"{self.dataset}-{self.target}-{self.threshold}"


def answers(kind: str) -> list[Answer]:
    if not IS_PRESENT:
        return []
    with (FOLDER / "answers.tsv").open() as file:
        return [
            Answer(row[1], row[2], row[3], (int(row[4]), int(row[5]), int(row[6])))
            for row in csv.reader(file, delimiter="\t")
            if row[0] == kind
        ]


def hardest_answers(kind: str) -> list[Answer]:
    """The answers at each data set's lowest count."""
    listed = answers(kind)
    return [
        answer
        for answer in listed
        if int(answer.threshold)
        == min(int(other.threshold) for other in listed if other.dataset == answer.dataset)
    ]


def lines(name: str) -> list[str]:
    with lzma.open(FOLDER / f"{name}.xz", "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def baskets(dataset: str) -> list[list[int]] | list[list[str]]:
    if dataset == "groceries":
        return [line.split(",") for line in lines("itemsets/groceries.csv")]
    return [[int(item) for item in line.split()] for line in lines(f"itemsets/{dataset}.dat")]


def events(dataset: str) -> Iterator[tuple[int, int, int]]:
    for sequence, line in enumerate(lines(f"sequences/{dataset}.txt"), 1):
        step = 1
        for token in map(int, line.split()):
            if token == -1:
                step += 1
            elif token != -2:
                yield sequence, step, token


def table_name(dataset: str, shape: str) -> str:
    return f"{dataset}_{shape}".lower().replace(".", "_")


def load_basket_arrays(session: Session, dataset: str) -> str:
    table = table_name(dataset, "arrays")
    if not session.has_table(table):
        item_type = "text" if dataset == "groceries" else "int"
        session.create(table, f"basket int, items {item_type}[]", enumerate(baskets(dataset)))
    return table


def load_basket_lines(session: Session, dataset: str) -> str:
    """An empty basket gets a line with a NULL item, so that it counts."""
    table = table_name(dataset, "lines")
    arrays = load_basket_arrays(session, dataset)
    session.run(
        f"CREATE TABLE IF NOT EXISTS {table} AS"
        f" SELECT basket, item FROM {arrays} LEFT JOIN unnest(items) item ON true"
    )
    return table


def load_events(session: Session, dataset: str) -> str:
    table = table_name(dataset, "events")
    if not session.has_table(table):
        session.create(table, "sequence int, step int, item int", events(dataset))
    return table


def load_bit_rows(session: Session, dataset: str) -> str:
    rows = enumerate(lines(f"matrices/{dataset}.01"))
    return session.create(table_name(dataset, "bits"), "id int, cells varbit", rows)


def load_loan_log(session: Session) -> str:
    if not session.has_table("loan_log"):
        rows = csv.reader(lines("logs/loan_applications.csv")[1:])
        session.create("loan_log", "case_id int, n int, at timestamptz, activity text", rows)
    return "loan_log"


def load_loans(session: Session) -> str:
    """The loan log in a shape that needs no column names."""
    log = load_loan_log(session)
    session.run(f"CREATE TABLE IF NOT EXISTS loans AS SELECT case_id, at, activity FROM {log}")
    return "loans"


def load_loan_outcomes(session: Session) -> str:
    """The same, with a label that says whether the case was declined."""
    session.run(
        "CREATE TABLE IF NOT EXISTS outcomes AS SELECT *, bool_or(activity = 'A_DECLINED')"
        f" OVER (PARTITION BY case_id) declined FROM {load_loans(session)}"
    )
    return "outcomes"


def load_online_retail(session: Session) -> str:
    if not session.has_table("online_retail"):
        session.run(
            'CREATE TABLE online_retail ("InvoiceNo" text, "StockCode" text, "Description" text,'
            ' "Quantity" int, "InvoiceDate" timestamp, "UnitPrice" numeric, "CustomerID" int,'
            ' "Country" text)'
        )
        command = "COPY online_retail FROM STDIN (FORMAT csv, HEADER)"
        with session.connection.cursor().copy(command) as copy:
            copy.write("\n".join(lines("online_retail.csv")))
        session.run("VACUUM ANALYZE online_retail")
    return "online_retail"


def load_purchases(session: Session) -> str:
    """Online Retail as each customer's sequence, in which an invoice is one wide step."""
    session.run(
        'CREATE TABLE IF NOT EXISTS purchases AS SELECT "CustomerID" AS customer,'
        f' "InvoiceDate" AS at, "StockCode" AS item FROM {load_online_retail(session)}'
        ' WHERE "CustomerID" IS NOT NULL'
    )
    return "purchases"


def load_flights(session: Session) -> None:
    columns = """month int, day int, hour int, carrier text, origin text, dest text, distance int,
        manufacturer text, seats float8, temp float8, wind_speed float8, precip float8,
        visib float8, humid float8, arr_delay float8"""
    if not session.has_table("flights"):
        rows = csv.reader(lines("flights.csv")[1:])
        session.create("flights", columns, ([cell or None for cell in row] for row in rows))


def load_yeast(session: Session) -> str:
    """Gasch's expression values, with a row for each gene."""
    rows = (line.split("\t") for line in lines("matrices/yeast_gasch_prelic.txt")[1:])
    cells = ((gene, [float(value) for value in values]) for gene, *values in rows)
    return session.create("yeast", "gene text, cells float8[]", cells)
