-- Draws the table drivers of ../key-drivers.md as SVG. Run it with psql -At.
WITH placed AS (
    SELECT *, 20 + 36 * rank AS y, 260 / max(mean) OVER () AS unit FROM drivers
)
SELECT concat_ws(E'\n',
    format('<svg xmlns="http://www.w3.org/2000/svg" width="780" height="%s" font-family="sans-serif" font-size="13">', max(y) + 30),
    '<rect width="100%" height="100%" fill="white"/>',
    '<text x="350" y="24">mean minutes late, inside (dark) and outside (light)</text>',
    string_agg(concat(
        format('<text x="342" y="%s" text-anchor="end">%s</text>', y + 4, replace(replace(segment, '&', '&amp;'), '<', '&lt;')),
        format('<rect x="350" y="%s" width="%s" height="16" fill="#336791"/>', y - 13, round(mean * unit)),
        format('<rect x="350" y="%s" width="%s" height="8" fill="#336791" opacity="0.3"/>', y + 4, round(other_mean * unit)),
        format('<text x="%s" y="%s">%s, in %s%% of rows</text>', 356 + round(mean * unit), y, round(mean), round(100 * share))),
        E'\n' ORDER BY rank),
    '</svg>')
FROM placed;
