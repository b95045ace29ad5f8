"""Generated wide tables, for key drivers."""

from bench.database import Session
from bench.generated_data import fill_in_shards

# A table's columns take these kinds in turn, and are named by their kind and their place.
KINDS = {
    "x": "random()",
    "n": "floor(12 * random())::int",
    "t": "'label ' || floor(8 * random() ^ 2)",
    "p": "round((100 * random() ^ 3)::numeric, 2)",
    "b": "random() < 0.3",
    "d": "date '2024-01-01' + floor(730 * random())::int",
    "s": "CASE WHEN random() < 0.95 THEN 'store ' || floor(50 * random()) END",
    "f": "(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))::real",
    "k": "floor(1000 * random() ^ 2)::bigint",
    "c": "chr(65 + floor(4 * random())::int)",
}

# Each adds 1 to a target whose noise has a standard deviation of about 0.6.
PLANTED = (
    "n1 >= 9 AND t2 = 'label 0'",
    "n1 < 2 AND b4 = true",
    "t2 = 'label 3' AND c9 = 'A'",
    "s6 = 'store 7'",
    "s16 IS NULL AND c19 = 'B'",
    "n11 >= 4 AND n11 < 6 AND b14 = true",
    "c9 = 'C' AND t12 = 'label 1'",
    "b4 = true AND b14 = true AND c19 = 'D'",
    "c9 = 'B' AND n11 >= 11",
    "t2 = 'label 1' AND t12 = 'label 0' AND b14 = false",
)


def create(session: Session, name: str, rows: int, columns: int) -> str:
    """It has so many columns, at least 20, and the target y."""
    kinds = list(KINDS.items())
    listed = ", ".join("{1} {0}{2}".format(*kinds[i % len(kinds)], i) for i in range(columns))
    target = " + ".join(f"(({segment}) IS TRUE)::int" for segment in PLANTED)
    query = f"SELECT *, {target} + 2 * random() y FROM (SELECT {listed} FROM {{}}) drawn"

    def fill(first: int, end: int) -> None:
        with Session() as shard:
            shard.run("SELECT setseed(%s)", first / rows)
            shard.run(f"INSERT INTO {name} {query.format(f'generate_series({first + 1}, {end})')}")

    session.run(f"""DROP TABLE IF EXISTS {name};
        CREATE UNLOGGED TABLE {name} AS {query.format("pg_am")} WITH NO DATA""")
    fill_in_shards(session, name, rows, fill)
    return name


def create_noise(session: Session, rows: int) -> None:
    """Two tables of random numbers. Joining them in different orders shuffles one of them."""
    session.run(f"""DROP TABLE IF EXISTS noise, draws; SELECT setseed(0.5);
        CREATE TABLE noise AS SELECT place, random() a, random() b, floor(5 * random()) c,
            chr(65 + floor(20 * random() ^ 2)::int) d FROM generate_series(1, {rows}) place;
        CREATE TABLE draws AS SELECT id, random() u, random() v FROM generate_series(1, {rows}) id;
        ANALYZE noise, draws""")
