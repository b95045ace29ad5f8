"""Matches of sequential patterns by trying every choice of steps."""

from itertools import combinations, pairwise, product

# How a time and a bound are written for n units.
TIMES = {
    "int": ("step", "{}"),
    "bigint": ("step * 10000000000", "{}0000000000"),
    "numeric": ("step / 10.0", "{} / 10.0"),
    "float8": ("step / 4.0::float8", "({} / 4.0)::float8"),
    "date": ("date '2000-01-03' + step", "'{}'"),
    "date by interval": ("date '2000-01-03' + step", "interval '24 hours' * {}"),
    "timestamptz": ("timestamptz '2024-03-30' + step * interval '24 hours'", "'{} days'"),
    "interval": ("step * interval '1 minute'", "'{} minutes'::text"),
}

# What one unit of each kind of time is in a funnel's gaps.
UNITS = dict(zip(TIMES, (1, 1e10, 0.1, 0.25, 1, 1, 86400, 60), strict=True))


def steps_of(events):
    times = sorted({time for time, _ in events})
    return [(time, sorted({item for at, item in events if at == time} - {None})) for time in times]


def earliest_matches(timed_steps, limits):
    """Maps each pattern of up to 3 items that a sequence holds to its earliest times."""
    times, steps = zip(*timed_steps, strict=True) if timed_steps else ((), ())
    found = {}
    for size in 1, 2, 3:
        for places in combinations(range(len(times)), size):
            gaps = [times[b] - times[a] for a, b in pairwise(places)]
            if (
                all(limits.get("min_gap", 0) <= gap <= limits.get("max_gap", 99) for gap in gaps)
                and sum(gaps) <= limits.get("max_span", 99)
                and all(b - a - 1 <= limits.get("max_skip", 99) for a, b in pairwise(places))
            ):
                choices = [
                    [part for n in (1, 2, 3) for part in combinations(steps[at], n)]
                    for at in places
                ]
                for pattern in product(*choices):
                    if sum(map(len, pattern)) <= 3:
                        found.setdefault(pattern, [times[at] for at in places])
    return found


def as_text(pattern):
    return " -> ".join("{" + ",".join(step) + "}" for step in pattern)
