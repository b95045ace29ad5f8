-- key_drivers and explain_change: small answers, NULLs, rights and bad input.
\ir begin.psql
SELECT plan(77);

CREATE TABLE trips AS
SELECT n % 2 = 0 AS rainy, (ARRAY['bus', 'tram', NULL])[1 + n % 3] AS line, n % 5 AS week, n % 7 AS stop,
       (n % 2 = 0 AND n % 3 = 2)::int * 10 AS delay, '{}'::json AS notes
FROM generate_series(1, 2100) n;
CREATE VIEW plain AS SELECT rainy, line, week, stop, delay FROM trips;

SELECT is(listing('rank, segment, columns, count, share::real, mean, other_mean, effect::real, explained::real', $$key_drivers('plain', 'delay')$$),
          '1 rainy = true AND line IS NULL {rainy,line} 350 0.16666667 10 0 10 1', 'a perfect fit ends the list');
SELECT is(listing('segment', $$key_drivers('plain', 'DELAY', '10', alpha => 1)$$), 'rainy = true AND line IS NULL', 'a label is read in its column''s type');
SELECT is(listing('segment', $$key_drivers('plain', 'delay', direction => 'low', max_len => 1, top_k => 1)$$), 'rainy = false', 'low');
SELECT is(listing('segment', $$key_drivers('plain', 'delay', min_count => 351, top_k => 1)$$), 'line IS NULL', 'min_count');
SELECT is(listing('segment', $$key_drivers('plain', 'delay', ignoring => '{line}', top_k => 1)$$), 'rainy = true', 'ignoring');
SELECT is(listing('segment', $$key_drivers('SELECT week, week = 2 y FROM plain', 'y')$$), 'week >= 2 AND week < 3', 'a boolean target');
SELECT is(listing('segment', $$key_drivers('SELECT week, week = 2 y FROM plain', 'y', categorical => '{week}')$$), 'week = 2', 'categorical');
SELECT is(listing('segment, count', $$key_drivers('SELECT rainy, CASE WHEN week > 0 THEN delay END y FROM plain', 'y')$$),
          'rainy = true 840', 'rows without a target are left out');
SELECT is(listing('segment, count, share', $$key_drivers('SELECT rainy, delay, nullif(week % 4, 3) / 2 w FROM plain', 'delay', weight_col => 'w')$$),
          'rainy = true 840 0.5', 'so are rows without a weight, but those of weight 0 count');
SELECT is(listing('segment', $$key_drivers('SELECT *, stop FROM trips', 'delay')$$), 'rainy = true AND line IS NULL', 'json and repeated names are left out');
SELECT is(listing('segment, mean::numeric::float8', format($$key_drivers('SELECT rainy, line, %s y FROM plain', 'y')$$, target)),
          'rainy = true AND line IS NULL ' || mean, target)
FROM (VALUES ('delay * 1e307::float8', '1e+308'), ('delay * 1e-200', '1e-199'), ('delay + 1e12', '1000000000010')) v(target, mean);
SELECT is(listing('segment', format('key_drivers(%L, ''y'', alpha => 1)', source)), '', 'no row for ' || source)
FROM unnest(ARRAY['SELECT 1 a, 1 y WHERE false', 'SELECT 1 y', 'SELECT delay y FROM plain', 'SELECT week, 0.1::float8 y FROM plain',
                  'SELECT week, NULL::int y FROM plain', 'SELECT week, stop y FROM plain']) source;
SELECT is(listing('segment', $$key_drivers('SELECT *, 0 w FROM plain', 'delay', weight_col => 'w')$$), '', 'no weight at all');
SELECT is(listing('segment', $$key_drivers('plain', 'line', 'ship')$$), '', 'a label that no row has');

CREATE VIEW weeks AS SELECT rainy, line, stop, week, 5 + (week = 3 AND rainy)::int * 4 AS delay FROM trips;
SELECT is(listing('segment, before_count, after_count, before_value, after_value, rate_effect, mix_effect', format($$explain_change('weeks', 'week', '2', '3', 'delay', measure => %L)$$, measure)),
          expected, 'a change of the ' || measure)
FROM (VALUES ('mean', 'rainy = true 210 210 5 9 2 0'), ('count', '')) v(measure, expected);
SELECT is(listing('segment, before_value, after_value, rate_effect, mix_effect', $$explain_change('SELECT * FROM weeks WHERE week = 1 OR line IS NOT NULL', 'week', '1', '2', ignoring => '{delay}')$$),
          'line IS NULL 140 0 0 -140', 'a segment that is gone');
SELECT is(listing('segment', $$explain_change('weeks', 'week', '2', '9', 'delay')$$), '', 'a period that no row has');

CREATE MATERIALIZED VIEW drivers AS SELECT * FROM key_drivers('plain'::regclass, 'delay');
SELECT is(segment, 'rainy = true AND line IS NULL', 'in a materialized view') FROM drivers;
SELECT is((key_drivers('plain', 'delay')).count, 350::bigint, 'in the select list');

CREATE ROLE segment_reader;
GRANT SELECT (rainy, line, delay) ON trips TO segment_reader;
ALTER TABLE trips ENABLE ROW LEVEL SECURITY;
CREATE POLICY early ON trips USING (week < 2);
SET ROLE segment_reader;
SELECT is(listing('count', $$key_drivers('trips', 'delay', ignoring => '{week, stop}')$$), '140', 'row security, and grants on the columns that are read');
SELECT throws_ok($$SELECT * FROM key_drivers('trips', 'delay')$$, '42501');
RESET ROLE;

SELECT refuses(format('key_drivers(%L, %s)', source, arguments), state) FROM (VALUES
    ('plain', 'NULL', '22023'), ('plain', $$'nothing'$$, '42703'), ('plain', $$'line'$$, '42804'), ('trips', $$'notes', '{}'$$, '42804'),
    ('plain', $$'week', 'many'$$, '22023'), ('plain', $$'delay', top_k => 0$$, '22023'), ('plain', $$'delay', max_len => 17$$, '22023'),
    ('plain', $$'delay', min_count => 0$$, '22023'), ('plain', $$'delay', alpha => 2$$, '22023'), ('plain', $$'delay', direction => 'up'$$, '22023'),
    ('plain', $$'delay', ignoring => '{nothing}'$$, '42703'), ('plain', $$'delay', categorical => '{NULL}'$$, '22023'),
    ('plain', $$'delay', weight_col => 'rainy'$$, '42804'), ('SELECT 1 y, -1 w', $$'y', weight_col => 'w'$$, '22023'),
    ($$SELECT 'NaN'::float8 y$$, $$'y'$$, '22023'), ($$SELECT '-Infinity'::numeric y$$, $$'y'$$, '22023'),
    ($$SELECT 1 y, 'Infinity'::real w$$, $$'y', weight_col => 'w'$$, '22023')) v(source, arguments, state);
SELECT refuses(format('explain_change(''weeks'', %s)', arguments), state) FROM (VALUES
    ($$'week', '1', '01'$$, '22023'), ($$'week', '1', NULL$$, '22023'), ($$'week', '1', '2 OR true'$$, '22023'), ($$NULL, '1', '2'$$, '22023'),
    ($$'week', '1', '2', measure => 'sum'$$, '22023'), ($$'week', '1', '2', 'delay', measure => 'median'$$, '22023'),
    ($$'week', '1', '2', 'line'$$, '42804')) v(arguments, state);

\ir end.psql
