-- The text of items and ids names their values, whatever the type's padding and the session's settings.
\ir begin.psql
SELECT plan(40);

CREATE DOMAIN code AS char(8);
CREATE TABLE padded (id char(4), at int, item code);
INSERT INTO padded VALUES ('x', '1', 'tea'), ('x', '2', 'jam'), ('y', '1', 'tea'), ('y', '2', 'jam');
CREATE VIEW padded_lines AS SELECT id, item FROM padded;

SELECT is(listing('items', $$frequent_itemsets('padded_lines', 1)$$), '{jam,tea}, {jam}, {tea}', 'char(n) items');
SELECT is(listing('items', $$frequent_itemsets('SELECT array_agg(item::char(9)) FROM padded', 1, min_len => 2)$$), '{jam,tea}', 'in arrays');
SELECT is(listing('pattern', $$spam_mine('padded', 1, min_len => 2, time_col => 'at')$$), '{tea} -> {jam}', 'in patterns');
SELECT is(listing('sequence_id || ''.'', times', $$sequence_matches('padded', '{jam}', '{1}', time_col => 'at')$$), 'x. {2}, y. {2}', 'ids and times');
SELECT is(biclusters('padded_lines'), '{x,y} {jam,tea}', 'rows and columns');
SELECT is(listing('items, count', $$itemset_support('SELECT id, item::text FROM padded', 'SELECT ARRAY[item] FROM padded LIMIT 1')$$),
          '{tea} 2', 'given itemsets');
SELECT is(listing('item', $$recommend('SELECT * FROM association_rules(''padded_lines'', 1)', '{tea}')$$), 'jam', 'recommendations');
SELECT is((SELECT to_items(p) FROM padded p LIMIT 1), '{id=x,at=1,item=tea}', 'to_items');
SELECT is(listing('items', $$frequent_itemsets('SELECT 1, ''tea ''::text', 1)$$), '{"tea "}', 'text keeps its spaces');

CREATE TABLE samples (value text, type text);
INSERT INTO samples VALUES
    ('0.30000000000000004', 'float8'), ('0.33333334', 'float4'), ('2024-02-01 10:00:00+05:30', 'timestamptz'),
    ('2024-02-01 10:00:00', 'timestamp'), ('2024-02-01', 'date'), ('-1 days -02:00:00', 'interval'), ('\x4100', 'bytea'),
    ('["2024-02-01 10:00:00+05:30",)', 'tstzrange');

SET LOCAL extra_float_digits = -3;
SET LOCAL DateStyle = 'SQL, DMY';
SET LOCAL IntervalStyle = sql_standard;
SET LOCAL bytea_output = escape;
SET LOCAL TimeZone = 'Asia/Kolkata';
SELECT is(listing('items[1]', format('frequent_itemsets(%L, 1)', format('SELECT 1, %L::%s', value, type))), value, type || ' as an item') FROM samples;
SELECT is(listing('sequence_id, times[1]', format($$sequence_matches(%L, '{a}', '{1}')$$, format($$SELECT %1$L::%2$s, %1$L::%2$s, 'a'$$, value, type))),
          value || ' ' || value, type || ' as an id and a time') FROM samples;
SELECT is(listing('(to_items(r))[1]', format('(SELECT %L::%s AS v) r', value, type)), 'v=' || value, type || ' in to_items') FROM samples;
SELECT is(listing('items', $$frequent_itemsets('VALUES (1, 0.3::float8), (2, 0.1::float8 + 0.2)', 0.5)$$), '{0.30000000000000004}, {0.3}', 'near floats differ');
SELECT is(listing('items', $$frequent_itemsets('SELECT 1, date ''2024-02-01''::text', 1)$$), '{01/02/2024}', 'the source''s own casts follow the session');
SELECT is(date '2024-02-01'::text, '01/02/2024', 'and so does all that comes after');

CREATE TABLE changing (a text, b boolean);
INSERT INTO changing VALUES ('x', true);
CREATE FUNCTION first_items() RETURNS text[] AS $$
DECLARE
    r changing;
BEGIN
    EXECUTE 'TABLE changing' INTO r;
    RETURN to_items(r);
END $$ LANGUAGE plpgsql;
SELECT is(first_items(), '{a=x,b}', 'to_items in a function');
ALTER TABLE changing ALTER a TYPE int USING 1000000000;
SELECT is(first_items(), '{a=1000000000,b}', 'after a change of type');
ALTER TABLE changing RENAME a TO c;
SELECT is(first_items(), '{c=1000000000,b}', 'after a rename');
ALTER TABLE changing ALTER b TYPE text, ADD d date DEFAULT '2024-02-01', DROP c;
SELECT is(first_items(), '{b=true,d=2024-02-01}', 'after other columns have come and gone');

\ir end.psql
