-- Draws the table band of ../fits.md as SVG. Run it with psql -At.
WITH placed AS (
    SELECT x, curve, format('%s,%s', round(50 + 62 * (x - 11)), round(210 - 110 * y)) AS point
    FROM band, LATERAL (VALUES ('fit', fit), ('conf_low', conf_low), ('conf_high', conf_high),
                               ('pred_low', pred_low), ('pred_high', pred_high)) curves(curve, y)
), lines AS (
    SELECT jsonb_object_agg(curve, points) AS of FROM (
        SELECT curve, string_agg(point, ' ' ORDER BY CASE WHEN curve LIKE '%low' THEN -x ELSE x END) AS points
        FROM placed GROUP BY curve) curves
)
SELECT concat_ws(E'\n',
    '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="290" font-family="sans-serif" font-size="13">',
    '<rect width="100%" height="100%" fill="white"/>',
    '<text x="50" y="22">readings by hour, with the 95% bands of the curve (dark) and of a new point (light)</text>',
    (SELECT string_agg(format('<path d="M50 %s H608" stroke="#ddd"/><text x="44" y="%s" text-anchor="end">%s</text>',
                              210 - 110 * y, 214 - 110 * y, y), E'\n' ORDER BY y) FROM generate_series(0, 1.5, 0.5) y),
    (SELECT string_agg(format('<text x="%s" y="275" text-anchor="middle">%s</text>', 50 + 62 * (x - 11), x), E'\n' ORDER BY x)
     FROM generate_series(11, 20) x),
    format('<polygon points="%s %s" fill="#336791" opacity="0.15"/>', of ->> 'pred_high', of ->> 'pred_low'),
    format('<polygon points="%s %s" fill="#336791" opacity="0.3"/>', of ->> 'conf_high', of ->> 'conf_low'),
    format('<polyline points="%s" fill="none" stroke="#336791" stroke-width="2"/>', of ->> 'fit'),
    (SELECT string_agg(format('<circle cx="%s" cy="%s" r="2"/>', round(50 + 62 * (t - 11)), round(210 - 110 * reading)), '' ORDER BY t)
     FROM samples WHERE sensor = 'fish' AND t >= 12 AND t < 17),
    '</svg>')
FROM lines;
