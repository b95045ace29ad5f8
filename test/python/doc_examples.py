"""The SQL examples in the manual."""

import re
from pathlib import Path

PAGES = ["README.md", *sorted(map(str, Path("docs").glob("*.md")))]


def examples(page):
    return re.findall(r"^```sql\n(.*?)^```", Path(page).read_text(), re.M | re.S)
