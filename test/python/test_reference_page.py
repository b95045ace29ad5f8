"""docs/reference.md says what the catalog does. PG_MINE_REDRAW=1 writes it anew."""

import os
import re
import textwrap
from itertools import groupby
from pathlib import Path

PAGE = Path("docs/reference.md")
FUNCTIONS = """
SELECT proname, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid), prokind = 'a',
       obj_description(p.oid, 'pg_proc'),
       obj_description(p.oid, 'pg_proc') ~ '^internal'
           OR EXISTS (SELECT FROM pg_depend user_of WHERE user_of.refobjid = p.oid
                      AND user_of.classid IN ('pg_proc'::regclass, 'pg_type'::regclass))
FROM pg_proc p
JOIN pg_depend ON objid = p.oid AND classid = 'pg_proc'::regclass AND deptype = 'e'
JOIN pg_extension e ON e.oid = refobjid AND extname = 'pg_mine'
ORDER BY proname COLLATE "C", pronargs, proargtypes::regtype[]::text COLLATE "C"
"""
INTERNAL = "These serve the aggregates, the types, the planner and shards."
SHORTER = {
    "double precision": "float8",
    "timestamp with time zone": "timestamptz",
    "integer": "int",
    r"::[a-z0-9]+(\[\])?": "",
    " DEFAULT ": " = ",
}


def signature(name, arguments, result, is_aggregate):
    """Lines break only between arguments or columns."""
    parts = [f"{'AGGREGATE ' * is_aggregate}{name}({arguments})", f"  RETURNS {result}"]
    for long, short in SHORTER.items():
        parts = [re.sub(long, short, part) for part in parts]
    if len(joined := f"{parts[0]} {parts[1].strip()}") <= 100:
        return joined
    tied = [re.sub(r"(?<!,) ", "~", part) for part in parts]
    lines = [textwrap.fill(part, 100, subsequent_indent="    ") for part in tied]
    return "\n".join(lines).replace("~", " ")


def listing(db):
    functions = db.rows(FUNCTIONS)
    internal = [row for row in functions if row[5]]
    sections = []
    for name, group in groupby((row for row in functions if row not in internal), lambda r: r[0]):
        rows = list(group)
        signatures = "\n".join(signature(*row[:4]) for row in rows)
        purpose = rows[0][4][0].upper() + rows[0][4][1:]
        sections.append(f"## {name}\n\n{purpose}.\n\n```text\n{signatures}\n```\n")
    signatures = "\n".join(signature(*row[:4]) for row in internal)
    sections.append(f"## Internal functions\n\n{INTERNAL}\n\n```text\n{signatures}\n```\n")
    return "\n".join(sections)


def test_the_page_has_every_signature(db):
    introduction = PAGE.read_text().partition("\n## ")[0]
    page = f"{introduction}\n{listing(db)}"
    if os.environ.get("PG_MINE_REDRAW"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page
