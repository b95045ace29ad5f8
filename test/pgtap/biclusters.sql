-- Biclusters in each layout.
\ir begin.psql
SELECT plan(40);

\set paper '''{1,2,3,4} {1,3}, {1,3} {1,3,5}, {2,3,4} {1,2,3}'''
CREATE TABLE bits AS SELECT * FROM (VALUES (4, B'11110'), (1, B'10101'), (2, B'11100'), (3, B'11101'), (5, B'00011')) v(id, cells);
CREATE VIEW cells AS SELECT id, c + 1 AS c, get_bit(cells, c) AS value FROM bits, generate_series(0, 4) c;

SELECT is(biclusters(source, arguments), :paper, source) FROM (VALUES
    ('bits', '2, 2'),
    ('cells', 'NULL'),
    ('SELECT value, c, id FROM cells', $$row_col => 'id', column_col => 'c', value_col => 'value'$$),
    ('SELECT id, c FROM cells WHERE value = 1', '2'),
    ('SELECT id, c, nullif(value = 1, false) FROM cells UNION ALL SELECT 1, 1, true', '2'),
    ('SELECT id, c, CASE value WHEN 1 THEN 2.5 ELSE $$NaN$$ END FROM cells', 'threshold => 2.5'),
    ('SELECT id, array_agg(value::real ORDER BY c) FROM cells GROUP BY id', '2'),
    ('SELECT id::text, ' || (SELECT string_agg(format('get_bit(cells, %s) "%s"', c - 1, c), ', ') FROM generate_series(1, 5) c) || ' FROM bits', '2')
) v(source, arguments);

SELECT is(biclusters('bits', 'top_k => 1'), '{2,3,4} {1,2,3}', 'top_k keeps the most cells');
SELECT is(biclusters($$VALUES ('r', true, true), ('q', true, true)$$, $$layout => 'wide'$$), '{q,r} {column2,column3}', 'two equal rows are a pair');
SELECT is(listing('row_ids, col_ids', 'bibit(ARRAY[[2, 3, NULL], [4, 2, 9]], threshold => 2)'), '{1,2} {1,2}', 'an array value');
SELECT is(listing('n_rows', $$bibit('{}'::int[])$$), '', 'an empty array');

\set four '''SELECT id, c FROM generate_series(1, 4) id, generate_series(1, 4) c WHERE c <> id'''
SELECT is(biclusters(:four, '3, 1'), '', 'BiBit is not Bimax');
SELECT is(biclusters(:four, '3, 1, complete => true'), '{1,2,3} {4}, {1,2,4} {3}, {1,3,4} {2}, {2,3,4} {1}', 'unless it is complete');

SELECT refuses(format('bibit(%L)', source), state, hint) FROM (VALUES
    ('VALUES (1, true, true), (2, true, false)', '42804', '%layout%'),
    ('VALUES (1, 1::float8, 1), (2, 0, 1)', '42804', '%layout%'),
    ('VALUES (1, 1, 0), (2, 1, 1)', '42804', '%layout%'),
    ('VALUES (1, ARRAY[1, 0]), (1, ARRAY[1, 1])', '42804', '%layout%'),
    ('VALUES (1, 1, 1, 1), (1, 1, 0, 1)', '42804', '%layout%'),
    ('VALUES (1, ARRAY[1, 0]), (2, ARRAY[1])', '42804', '%same number%'),
    ('VALUES (1, 1, 1), (1, 1, 0)', '42804', 'Aggregate%'),
    ('VALUES (1, 1, 1, $$x$$)', '42804', '%booleans or numbers%'),
    ('VALUES (1, ARRAY[1, 2])', '22023', '%threshold%'),
    ('VALUES (1)', '42804', '%layout%')
) v(source, state, hint);
SELECT refuses('bibit(ARRAY[1, 0])', '42804');
SELECT refuses($$bibit('bits', 0)$$, '22023');
SELECT refuses($$bibit('bits', layout => 'tall')$$, '22023', '%wide%');

\ir end.psql
