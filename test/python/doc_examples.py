"""The SQL examples in the manual."""

import re
from pathlib import Path

TERMINAL_WIDTH = 100
PAGES = ["README.md", *sorted(map(str, Path("docs").glob("*.md")))]


def examples(page):
    return re.findall(r"^```sql\n(.*?)^```", Path(page).read_text(), re.M | re.S)


def with_outputs(page, outputs):
    """The page with these outputs, for those of its examples that a block of text follows."""
    remaining = iter(outputs)

    def replace(found):
        lines = [line.rstrip() for line in next(remaining).rstrip().splitlines()]
        if not found[2]:
            return found[1]
        assert max(map(len, lines)) <= TERMINAL_WIDTH, lines
        return "\n".join([found[1], "```text", *lines, "```\n"])

    pattern = r"(^```sql\n(?:(?!```).*\n)*```\n)(\n```text\n(?:(?!```).*\n)*```\n)?"
    return re.sub(pattern, replace, Path(page).read_text(), flags=re.M)
