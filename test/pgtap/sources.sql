-- What may be a source, and what its values mean.
\ir begin.psql
SELECT plan(56);

\set answer '''a 2, ab 1, b 1'''
CREATE TABLE plain (dropped int, basket int, item text);
ALTER TABLE plain DROP dropped;
INSERT INTO plain VALUES (1, 'a'), (1, 'b'), (2, 'a'), (NULL, 'c');
CREATE VIEW viewed AS TABLE plain;
CREATE TEMP TABLE passing AS TABLE plain;
CREATE TABLE parted (LIKE plain) PARTITION BY LIST (basket);
CREATE TABLE part_one PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE part_rest PARTITION OF parted DEFAULT;
INSERT INTO parted TABLE plain;
CREATE SCHEMA "odd.schema";
CREATE TABLE "odd.schema"."a ""b""; --" AS SELECT item "it,em}", 0 other, basket "select" FROM plain;
CREATE TABLE "Order Lines" AS TABLE plain;
CREATE TABLE selections AS TABLE plain;

SELECT is(itemsets(source, 'min_count => 1'), :answer, source) FROM unnest(ARRAY[
    'plain', 'PUBLIC.Plain', 'viewed', 'passing', 'parted', '"Order Lines"', 'Order Lines', 'selections',
    'TABLE plain;', ' (select * from plain) ; ', E'-- a comment\nWITH p AS (TABLE plain) TABLE p',
    $$VALUES ('{a,b}'::text[]), ('{a}')$$,
    $$VALUES (1, '{a}'::text[]), (2, '{a}'), (1, '{b,a}'), (1, NULL)$$,
    $$VALUES ('{b,a}'::text[]), ('[5:6]={a,NULL}')$$,
    $$SELECT items FROM frequent_itemsets('plain', min_count => 1) WHERE 'a' = ANY (items)$$]) source;
SELECT is(itemsets('"odd.schema"."a ""b""; --"', $$min_count => 1, basket_col => 'SELECT', item_col => 'it,em}'$$), :answer, 'odd names');
SELECT is(itemsets('SELECT item, basket FROM plain', $$min_count => 1, item_col => 'item'$$), :answer, 'the other column takes the other role');
SELECT is(itemsets($$SELECT 1 AS id, 'a' AS "Item", 'b' AS item$$, $$1, basket_col => 'id', item_col => 'Item'$$), 'a 1', 'the exact name comes first');
SELECT is(itemsets($$VALUES (1, '{a}'::text[]), (1, '{b}')$$, $$0.5, item_col => 'column2'$$), 'a 1, b 1', 'without basket_col each array is a basket');

-- A source cannot see a WITH clause, and must not mine the table that one hides.
\set hiding 'WITH plain AS (SELECT * FROM plain WHERE basket = 1) '
CREATE VIEW over_plain AS SELECT * FROM frequent_itemsets('plain', 1);
CREATE VIEW hides AS :hiding SELECT * FROM frequent_itemsets('plain', 1);
CREATE VIEW passes_on AS :hiding TABLE over_plain;
CREATE VIEW hides_only_one AS WITH early AS (SELECT * FROM frequent_itemsets('plain', 1)), plain AS (TABLE viewed)
    SELECT * FROM early UNION SELECT * FROM frequent_itemsets('viewed', 1);
SELECT ok(state = '42P09' AND hint LIKE '%WITH clauses%regclass%', query) FROM unnest(ARRAY[
    $$SELECT * FROM frequent_itemsets('plain', 1)$$, $$SELECT * FROM frequent_itemsets(' PLAIN', 1) WITH ORDINALITY$$,
    $$SELECT frequent_itemsets('plain', 1)$$, $$SELECT f FROM plain, association_rules(minsup => 1, source => 'plain') f$$,
    $$SELECT * FROM frequent_itemsets('SELECT * FROM viewed WHERE basket IN (SELECT basket FROM plain)', 1)$$,
    $$SELECT * FROM frequent_itemsets('WITH plain AS (TABLE plain) TABLE plain', 1)$$,
    $$SELECT * FROM unnest('{viewed, plain}'::text[]) name, frequent_itemsets(name, 1)$$,
    $$, later AS (SELECT * FROM bibit('plain')) TABLE later$$, $$SELECT EXISTS (SELECT FROM related_items('plain'))$$,
    $$SELECT * FROM recommend('plain', '{a}')$$, $$SELECT * FROM itemset_support('viewed', 'SELECT ARRAY[item] FROM plain')$$,
    'TABLE hides']) query, failure_of(CASE query WHEN 'TABLE hides' THEN '' ELSE :'hiding' END || query);
SELECT results_eq(format('SELECT count FROM (%s) q', query), 'VALUES (2::bigint)', query) FROM unnest(ARRAY[
    :'hiding' || $$SELECT * FROM frequent_itemsets('public.plain', 1)$$, :'hiding' || $$SELECT * FROM frequent_itemsets('plain'::regclass, 1)$$,
    :'hiding' || $$SELECT * FROM frequent_itemsets('SELECT plain.* FROM viewed plain WHERE ''plain'' <> item', 1)$$,
    :'hiding' || $$SELECT * FROM frequent_itemsets('WITH plain AS (TABLE viewed) TABLE plain', 1)$$,
    :'hiding' || 'TABLE over_plain', :'hiding' || ', mined AS MATERIALIZED (TABLE over_plain) TABLE mined', 'TABLE passes_on', 'TABLE hides_only_one',
    $$WITH plain AS (SELECT * FROM frequent_itemsets('plain', 1)) TABLE plain$$,
    $$WITH mined AS MATERIALIZED (SELECT * FROM frequent_itemsets('plain', 1)), plain AS (TABLE mined) TABLE plain$$]) query;

CREATE TABLE toasted (items text[]);
INSERT INTO toasted SELECT array_agg(md5(n::text)) FROM generate_series(1, 5000) n UNION ALL SELECT array_fill(md5('1'), '{9000}');
SELECT is(itemsets('toasted', '1'), md5('1') || ' 2', 'toasted arrays');

CREATE TYPE size AS ENUM ('small', 'large');
CREATE TYPE pair AS (a numeric, b text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN positives AS positive[];
SELECT is(listing('items, count', format($$frequent_itemsets(%L, 1, target => 'maximal'%s)$$, source, filter)), answer, source) FROM (VALUES
    ($$VALUES ('{10,9,-1}'::int[])$$, $$, containing => '{09}'$$, '{-1,9,10} 1'),
    ($$VALUES ('{large,small}'::size[])$$, '', '{small,large} 1'),
    ($$VALUES ('{10,9}'::positives)$$, $$, excluding => '{-5}'$$, '{9,10} 1'),
    ($$VALUES ('x'::citext, 'tea'::citext), ('X', 'b'), ('y', 'TEA'), ('Y', 'B')$$, $$, containing => '{Tea}'$$, '{B,TEA} 2'),
    ($$VALUES (1, 1.50), (2, 1.5)$$, '', '{1.5} 2'),
    ($$VALUES (1, (1.0, 'x')::pair), (2, (1, 'x')::pair)$$, '', '{"(1,x)"} 2'),
    ($$SELECT (n, 'x'), (1, 2) FROM generate_series(1, 2) n$$, '', '{"(1,2)"} 2'),
    ($$VALUES (1, interval '24 hours'), (2, '1 day')$$, '', '{"1 day"} 2')
) v(source, filter, answer);

SELECT CASE WHEN EXISTS (SELECT FROM pg_collation WHERE collname = 'en-x-icu')
    THEN is(itemsets($$SELECT 1, unnest('{B,a,c}'::text[]) COLLATE "en-x-icu"$$, '1, min_len => 3'), 'aBc 1', 'the column''s collation orders items')
    ELSE skip('no ICU') END;

CREATE TABLE odd AS SELECT 1 id, n, item FROM unnest(ARRAY['NULL', '', 'a,b', '{c}', 'd -> e', 'f"g\', E' \n', '東京', '''; --']) WITH ORDINALITY u(item, n);
SELECT is(items, ARRAY(SELECT item FROM odd ORDER BY item), 'odd items stay text')
FROM frequent_itemsets('SELECT id, item FROM odd', 1, target => 'closed');
SELECT is(pattern, (SELECT string_agg(ARRAY[item]::text, ' -> ' ORDER BY n) FROM odd), 'each step is an array literal')
FROM spam_mine('odd', 1, target => 'closed');

SELECT throws_ok($$SELECT * FROM frequent_itemsets('SELECT n, 1 / (90000 - n) FROM generate_series(1, 99999) n', 0.5)$$, '22012', NULL, 'a source that fails half way');
SELECT lives_ok('INSERT INTO plain VALUES (NULL, NULL)', 'leaves the transaction writable');
SET transaction_read_only = on;
SELECT is(itemsets('plain', 'min_count => 1'), :answer, 'a read-only transaction');

\ir end.psql
