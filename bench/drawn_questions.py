"""Seeded questions over the public data."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bench import large_tables, public_data
from bench.database import Session
from bench.measure import Bench

Arguments = dict[str, object]

GROCER_SHARE = 1 / 200


@dataclass(frozen=True)
class Source:
    table: str
    counts: tuple[int, int]
    """The range of thresholds, in which listing everything takes up to a second or so."""
    items: list[str]
    """Those that reach the lower threshold, from the most frequent on."""
    gaps: tuple[object, ...] | None
    """Time limits that mean something here, from tight to loose. Baskets have none."""
    columns: tuple[str, str] = ("basket", "items")
    """Those of the id and of the items."""


@dataclass(frozen=True)
class Question:
    function: str
    source: Source
    base: Arguments
    filters: Arguments
    extra: str = ""
    """A query over the table, if the function needs another column."""

    def __str__(self) -> str:
        arguments = (f"{name} => {value}" for name, value in (self.base | self.filters).items())
        table = self.source.table
        source = f"$q${self.extra.format(table)}$q$" if self.extra else f"'{table}'"
        return f"{self.function}({source}, {', '.join(arguments)})"

    def without(self, name: str) -> "Question":
        return replace(
            self, filters={key: self.filters[key] for key in self.filters if key != name}
        )


def frequent_items(session: Session, function: str, table: str, count: int) -> list[str]:
    call = f"{function}('{table}', min_count => {count}, max_len => 1)"
    return [item for (item,) in session.rows(f"SELECT items[1] FROM {call} ORDER BY count DESC, 1")]


def load_sources(bench: Bench) -> Iterator[Source]:
    session = bench.session
    for kind in "itemsets", "sequences":
        listed: dict[str, list[int]] = {}
        for answer in public_data.answers(kind):
            if answer.target == "all":
                listed.setdefault(answer.dataset, []).append(int(answer.threshold))
        for dataset, counts in listed.items():
            low = min(counts) * 5 // 4 + 1
            span = (low, min(max(*counts, 2 * low), 8 * low))
            if kind == "itemsets":
                table = public_data.load_basket_arrays(session, dataset)
                items = frequent_items(session, "frequent_itemsets", table, low)
            else:
                table = public_data.load_events(session, dataset)
                items = frequent_items(session, "spam_mine", table, low)
            if len(items) > 4 and kind == "itemsets":
                yield Source(table, span, items, None)
            elif len(items) > 4:
                yield Source(table, span, items, (1, 3, 10, 50), ("sequence", "item"))
    loans = public_data.load_loans(session)
    days = ("'1 hour'", "'2 days'", "'10 days'", "'30 days'")
    items = frequent_items(session, "spam_mine", loans, 1500)
    yield Source(loans, (1500, 5000), items, days, ("case_id", "activity"))

    purchases = public_data.load_purchases(session)
    items = frequent_items(session, "spam_mine", purchases, 60)
    yield Source(purchases, (60, 200), items, days, ("customer", "item"))

    grocer = large_tables.GROCERS[2].create(replace(bench, scale=GROCER_SHARE))
    session.run(
        "CREATE TABLE IF NOT EXISTS small_grocer AS SELECT basket, array_agg(item) items"
        f" FROM {grocer} GROUP BY basket; DROP TABLE {grocer}"
    )
    items = frequent_items(session, "frequent_itemsets", "small_grocer", 2)
    yield Source("small_grocer", (2, 8), items, None)


def draw_hierarchy(draw: random.Random, source: Source) -> str:
    """An argument, with any that it needs. Each aisle has about ten items."""
    aisles = len(source.items) // 10 + 2
    levels = draw.choice(("", ", levels => '{item,aisle}'", ", across => 'aisle'"))
    return (
        f"$h$SELECT item, hash % {aisles} aisle, hash % {aisles} / 5 hall FROM"
        f" (SELECT item, abs(hashtext(item)) hash FROM {source.table}_items) t$h${levels}"
    )


def draw_question(draw: random.Random, source: Source) -> Question:
    def item() -> str:
        return source.items[int(len(source.items) ** draw.random()) - 1]

    def items(most: int) -> str:
        quoted = (f'"{item()}"' for _ in range(draw.randint(1, most)))
        return f"$${{{','.join(quoted)}}}$$"

    is_rule = draw.random() < 0.45
    offered: Arguments = {
        "min_len": draw.randint(2, 6),
        "max_len": draw.randint(2, 5),
        "containing": items(2),
        "containing_any": items(6),
        "excluding": items(3),
    }
    low, high = source.counts
    base: Arguments = {"min_count": round(low * (high / low) ** draw.random())}
    if source.gaps:
        function = "sequential_rules" if is_rule else "spam_mine"
        offered |= {
            "starts_with": f"$${item()}$$",
            "ends_with": f"$${item()}$$",
            "min_gap": draw.choice(source.gaps[:2]),
            "max_gap": draw.choice(source.gaps),
            "max_span": draw.choice(source.gaps[1:]),
            "max_skip": draw.choice((0, 1, 3, 20)),
        }
    else:
        function = "association_rules" if is_rule else "frequent_itemsets"
    if is_rule:
        base["minconf"] = 0
        offered |= {"minconf": draw.choice((0.3, 0.7, 0.95)), "min_lift": draw.choice((1.1, 2, 10))}
    else:
        base["target"] = draw.choice(("'all'", "'all'", "'closed'", "'maximal'"))
    if function == "association_rules":
        base["max_consequent_len"] = draw.choice((1, 1, 1, 2, 3))
        offered |= {"antecedent_in": items(8), "consequent_in": items(3), "non_redundant": True}
    if draw.random() < 0.5:
        base["top_k"] = draw.choice((1, 10, 100, 1000))
        if is_rule:
            ranks = ("'count'", "'confidence'", "'lift'", "'leverage'")
            base["rank_by"] = draw.choice(ranks[:3] if source.gaps else ranks)
        needs_threshold = (
            base.get("rank_by", "'count'") != "'count'" or "'maximal'" in base.values()
        )
        if not needs_threshold and draw.random() < 0.7:
            del base["min_count"]
        if draw.random() < 0.25:
            base["max_overlap"] = draw.choice((0.2, 0.5, 0.8))
            base["top_k"] = draw.choice((5, 20))
    if not source.gaps and base.get("target", "'all'") == "'all'" and draw.random() < 0.12:
        base["hierarchy"] = draw_hierarchy(draw, source)
    names = draw.sample(sorted(offered), draw.choice((0, 1, 1, 1, 2, 2, 3)))
    return Question(function, source, base, {name: offered[name] for name in names})


def as_other_function(draw: random.Random, question: Question) -> Question:
    """Asks a function for groups, values, labels, partners or given patterns."""
    source, base = question.source, question.base
    id, item = source.columns

    def keeping(*names: str) -> Arguments:
        return {name: value for name, value in question.filters.items() if name in names}

    limits = ("min_gap", "max_gap", "max_span", "max_skip")
    kind = draw.choice(("by", "tiny groups", "contrast", "given", "one call"))
    different: Arguments = {"max_overlap": 0.5} if "max_overlap" in base else {}
    if kind == "tiny groups":
        # No count that suits the whole table can be reached in groups of one to five.
        extra = f"SELECT *, {id} / {draw.randint(1, 5)} g FROM {{}} t WHERE {id} % 5000 < 100"
        return replace(
            question,
            function=f"{question.function}_by",
            base=base | {"group_col": "'g'", "min_count": draw.choice((1, 2))},
            extra=extra,
        )
    if kind == "by":
        extra = f"SELECT *, {id} % {draw.choice((2, 50))} g FROM {{}} t"
        return replace(
            question,
            function=f"{question.function}_by",
            base=base | {"group_col": "'g'"},
            extra=extra,
        )
    if kind == "contrast":
        # The label goes with an item, so that there is something to find.
        marker = draw.choice(source.items[1:5])
        holds = (
            f"bool_or({item}::text = $${marker}$$) OVER (PARTITION BY {id})"
            if source.gaps
            else f"$${marker}$$ = ANY(items::text[])"
        )
        return Question(
            "contrast_sequences" if source.gaps else "contrast_itemsets",
            source,
            {"label_col": "'l'", "label": "'t'", "top_k": draw.choice((1, 20, 100))} | different,
            keeping("max_len", "containing", "containing_any", "excluding", *limits),
            f"SELECT *, {holds} AND {id} % 3 > 0 l FROM {{}} t",
        )
    if kind == "given":
        miner = "spam_mine" if source.gaps else "association_rules"
        mined = (
            f"$r$SELECT * FROM {miner}('{source.table}', min_count => {source.counts[1]},"
            " max_len => 3, top_k => 200)$r$"
        )
        if source.gaps:
            return Question(
                draw.choice(("pattern_support",) * 3 + ("pattern_matches",)),
                source,
                {"patterns": mined},
                keeping(*limits),
            )
        return Question(draw.choice(("rule_support", "rule_matches")), source, {"rules": mined}, {})
    if source.gaps:
        steps = ", ".join(
            f"$${step}$$" for step in draw.choices(source.items[:9], k=draw.randint(2, 6))
        )
        return Question("funnel", source, {"items": f"ARRAY[{steps}]"}, keeping(*limits))
    if draw.random() < 0.3:
        return Question(
            "related_items", source, {"k": draw.choice((1, 10, 100))}, keeping("excluding")
        )
    return Question(
        "high_utility_itemsets",
        source,
        {"value_col": "'v'", "top_k": draw.choice((1, 10, 100, 1000))} | different,
        keeping("min_len", "max_len", "containing", "containing_any", "excluding"),
        "SELECT basket, item, abs(hashtext(item::text)) % 20 * (basket % 7 - 1) v"
        " FROM {}, unnest(items) item",
    )
