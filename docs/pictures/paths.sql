-- Draws the view page_flows of ../paths.md as SVG. Run it with psql -At.
WITH pages(page, place, colour) AS (
    VALUES ('home', 0, '#336791'), ('search', 1, '#2a9d8f'), ('product', 2, '#e9a820'), ('cart', 3, '#e76f51'),
           ('checkout', 4, '#6a4c93'), ('help', 5, '#8d99ae')
), flows AS (
    SELECT s.colour, source, target, transitions, 300 * transitions / sum(transitions) OVER () AS height,
           30 + 14 * dense_rank() OVER (ORDER BY s.place)
              + 300 * (sum(transitions) OVER (ORDER BY s.place, t.place) - transitions) / sum(transitions) OVER () AS out_at,
           30 + 14 * dense_rank() OVER (ORDER BY t.place)
              + 300 * (sum(transitions) OVER (ORDER BY t.place, s.place) - transitions) / sum(transitions) OVER () AS in_at
    FROM page_flows JOIN pages s ON s.page = source JOIN pages t ON t.page = target
), ends AS (
    SELECT 130 AS x, 124 AS label_x, 'end' AS anchor, source AS page, min(out_at) AS y, sum(height) AS height, sum(transitions)
    FROM flows GROUP BY source
    UNION ALL SELECT 500, 516, 'start', target, min(in_at), sum(height), sum(transitions) FROM flows GROUP BY target
)
SELECT concat_ws(E'\n',
    '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="420" font-family="sans-serif" font-size="13">',
    '<rect width="100%" height="100%" fill="white"/><text x="135" y="28" text-anchor="middle">from</text>',
    '<text x="505" y="28" text-anchor="middle">to</text>',
    (SELECT string_agg(format('<path d="M140 %1$sC320 %1$s 320 %2$s 500 %2$sV%4$sC320 %4$s 320 %3$s 140 %3$sZ" fill="%5$s" opacity="0.45"/>',
                              round(out_at, 1), round(in_at, 1), round(out_at + height, 1), round(in_at + height, 1), colour),
                       E'\n' ORDER BY out_at) FROM flows),
    (SELECT string_agg(format('<rect x="%s" y="%s" width="10" height="%s" fill="%s"/><text x="%s" y="%s" text-anchor="%s">%s %s</text>',
                              x, round(y, 1), round(height, 1), colour, label_x, round(y + height / 2 + 4), anchor, page, sum),
                       E'\n' ORDER BY x, y) FROM ends JOIN pages USING (page)),
    '</svg>');
