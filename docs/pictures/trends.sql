-- Draws a trend of the table yeast (gene, cells[]) as SVG, with a line for each gene. Run it with psql -At.
WITH block AS (
    SELECT * FROM trend_biclusters('yeast') OFFSET 3 LIMIT 1
), conditions AS (
    SELECT condition, 60 + (place - 1) * 550 / (n_cols - 1) AS x FROM block, unnest(col_ids::int[]) WITH ORDINALITY c(condition, place)
), lines AS (
    SELECT gene, string_agg(format('%s,%s', x, round(190 - 24 * cells[condition])), ' ' ORDER BY x) AS points
    FROM block JOIN yeast ON gene = ANY (row_ids), conditions GROUP BY gene
)
SELECT concat_ws(E'\n',
    '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="380" font-family="sans-serif" font-size="13">',
    '<rect width="100%" height="100%" fill="white"/>',
    format('<text x="60" y="22">log ratios of %s genes, by condition</text>', n_rows),
    (SELECT string_agg(format('<path d="M60 %s H610" stroke="#ddd"/><text x="50" y="%s" text-anchor="end">%s</text>',
                              190 - 24 * y, 194 - 24 * y, y), E'\n' ORDER BY y) FROM generate_series(-6, 6, 2) y),
    (SELECT string_agg(format('<text x="%s" y="368" text-anchor="middle">%s</text>', x, condition), E'\n' ORDER BY x) FROM conditions),
    '<g fill="none" stroke="#336791" stroke-opacity="0.2">',
    (SELECT string_agg(format('<polyline points="%s"/>', points), E'\n' ORDER BY gene COLLATE "C") FROM lines),
    '</g></svg>')
FROM block;
