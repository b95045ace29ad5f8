-- Draws the table blocks of ../biclusters.md as SVG. Run it with psql -At.
WITH ranked AS (
    SELECT row_number() OVER (ORDER BY n_rows * n_cols DESC, col_ids) AS block, row_ids::int[], col_ids::int[] FROM blocks
), genes AS (
    SELECT gene, row_number() OVER (ORDER BY min(block), max(block), gene) AS place
    FROM expression LEFT JOIN ranked ON gene = ANY(row_ids) GROUP BY gene
), conditions AS (
    SELECT condition, row_number() OVER (ORDER BY min(block), max(block), condition) AS place
    FROM expression LEFT JOIN ranked ON condition = ANY(col_ids) GROUP BY condition
), cells AS (
    SELECT gene, condition, 30 + 10 * g.place AS x, 24 + 10 * c.place AS y, round(least(abs(level) / 2.5, 1)::numeric, 1) AS depth,
           CASE WHEN level > 0 THEN '#c1272d' ELSE '#336791' END AS colour
    FROM expression JOIN genes g USING (gene) JOIN conditions c USING (condition)
)
SELECT concat_ws(E'\n',
    '<svg xmlns="http://www.w3.org/2000/svg" width="660" height="290" font-family="sans-serif" font-size="13">',
    '<rect width="100%" height="100%" fill="white"/><text x="40" y="22">genes; red is up, blue is down, and a frame is a bicluster</text>',
    '<text transform="translate(28 274) rotate(-90)">conditions</text>',
    (SELECT string_agg(shade, E'\n' ORDER BY shade COLLATE "C") FROM (
        SELECT format('<path fill="%s" opacity="%s" d="%s"/>', colour, depth, string_agg(format('M%s %sh10v10h-10z', x, y), '' ORDER BY x, y))
        FROM cells WHERE depth > 0 GROUP BY colour, depth) shades(shade)),
    (SELECT string_agg(frame, E'\n' ORDER BY frame COLLATE "C") FROM (
        SELECT format('<rect x="%s" y="%s" width="%s" height="%s" fill="none" stroke="black" stroke-width="2"/>',
                      min(x), min(y), max(x) - min(x) + 10, max(y) - min(y) + 10)
        FROM cells JOIN ranked ON gene = ANY(row_ids) AND condition = ANY(col_ids) GROUP BY block) frames(frame)),
    '</svg>');
