"""Draws the headline ratios as an SVG bar chart on a logarithmic scale."""

import math
from pathlib import Path
from xml.sax.saxutils import escape

from bench.measure import show

LABELS, BARS, ROW = 330, 400, 28


def draw(speedups: dict[str, float], caption: str, path: Path) -> None:
    decades = max(1, math.ceil(math.log10(max(speedups.values()))))
    bottom = ROW * len(speedups) + 10

    def place(ratio: float) -> float:
        return LABELS + BARS * max(math.log10(ratio), 0) / decades

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABELS + BARS + 70}"'
        f' height="{bottom + 50}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for tick in (10**decade for decade in range(decades + 1)):
        parts.append(f'<path d="M{place(tick):.0f} 5V{bottom}" stroke="#ddd"/>')
        parts.append(
            f'<text x="{place(tick):.0f}" y="{bottom + 15}" text-anchor="middle">{tick:,}</text>'
        )
    for index, (label, ratio) in enumerate(speedups.items()):
        top = 10 + ROW * index
        parts += [
            f'<text x="{LABELS - 8}" y="{top + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{place(ratio) - LABELS:.0f}" height="19"'
            ' fill="#336791"/>',
            f'<text x="{place(ratio) + 6:.0f}" y="{top + 14}">{show(ratio)}</text>',
        ]
    parts.append(f'<text x="10" y="{bottom + 40}" fill="#555">{escape(caption)}</text></svg>\n')
    path.write_text("\n".join(parts))
