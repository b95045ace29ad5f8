"""Large tables shaped like users' own: order lines, clicks and short arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bench import generated_data
from bench.database import Session
from bench.measure import Bench

GROCER_LINES = 32_000_000
CLICKS = 30_000_000

# Product i of 50,000 is about as frequent as 1 / (i + 100).
PRODUCT = "floor(100 * 501 ^ random() - 100)::int"
CLICK = (
    "timestamptz '2025-01-01' + random() * interval '1 year', '/page/' || floor(1001 ^ random())"
)
CLICK_COLUMNS = "visitor bigint, at timestamptz, page text"
ARRAYS_OF_FOUR = (76_900_000, 4, "floor(1002 * random() * random())::int")


@dataclass(frozen=True)
class Grocer:
    """Order lines in baskets of 10. `row` makes one from the number of its basket."""

    basket_type: str
    item_type: str
    row: str
    hashes: str

    @property
    def columns(self) -> str:
        return f"basket {self.basket_type}, item {self.item_type}"

    def create(self, bench: Bench, in_order: bool = True) -> str:
        lines = bench.scaled(GROCER_LINES)
        basket = "n / 10" if in_order else f"floor(random() * {lines // 10})::int"
        row = self.row.format(basket=basket)
        return generated_data.computed(bench.session, "grocer", self.columns, lines, row)


GROCERS = (
    Grocer(
        "uuid",
        "text",
        f"md5(({{basket}})::text)::uuid, 'product ' || {PRODUCT}",
        "uuid_hash(basket) # hashtext(item)",
    ),
    Grocer(
        "text",
        "text",
        f"'order-' || 10000000 + {{basket}}, 'product ' || {PRODUCT}",
        "hashtext(basket) # hashtext(item)",
    ),
    Grocer(
        "bigint", "int", f"10000000000 + {{basket}}, {PRODUCT}", "hashint8(basket) # hashint4(item)"
    ),
)


def clicks(bench: Bench) -> str:
    """A year of 30 clicks a visitor on 1,000 pages, in random order."""
    count = bench.scaled(CLICKS)
    row = f"random() * {count // 30}::float8, {CLICK}"
    return generated_data.computed(bench.session, "clicks", CLICK_COLUMNS, count, row)


def short_arrays(bench: Bench, count: int, length: int, item: str) -> str:
    row = f"ARRAY[{', '.join([item] * length)}]"
    return generated_data.computed(bench.session, "arrays", "items int[]", bench.scaled(count), row)


@contextmanager
def dropping(session: Session, table: str) -> Iterator[str]:
    """These tables are too large to keep all at once."""
    yield table
    session.run(f"DROP TABLE {table} CASCADE; RESET max_parallel_workers_per_gather")
