-- Rights, row security and writes.
\ir begin.psql
SELECT plan(47);

CREATE ROLE analyst;
CREATE TABLE secret AS SELECT 1 basket, 1 at, 'a'::text item, '{a}'::text[] antecedent;
CREATE TABLE partly AS SELECT 1 basket, 'a'::text item, 'b'::text hidden;
CREATE TABLE guarded AS SELECT n / 2 basket, CASE WHEN n < 1000 THEN 'mine' ELSE 'theirs' END item FROM generate_series(0, 1999) n;
CREATE TABLE own AS SELECT 1 basket, 2 item;
CREATE TABLE secret_rules AS SELECT * FROM association_rules('own', 1);
CREATE SEQUENCE counter;
CREATE VIEW over_miner AS SELECT * FROM frequent_itemsets('partly'::regclass, 1, basket_col => 'basket', item_col => 'hidden');
CREATE MATERIALIZED VIEW stored AS TABLE over_miner;
CREATE FUNCTION writes() RETURNS int AS 'INSERT INTO own VALUES (3, 4) RETURNING 1' LANGUAGE sql;
CREATE FUNCTION folded() RETURNS int IMMUTABLE AS 'BEGIN RETURN writes(); END' LANGUAGE plpgsql;
CREATE DOMAIN checked AS int CHECK (VALUE = writes());
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_mine ON guarded USING (item = 'mine');
GRANT SELECT (basket, item) ON partly TO analyst;
GRANT ALL ON guarded, own, counter, over_miner, stored TO analyst;
CREATE SCHEMA hostile AUTHORIZATION analyst;
ANALYZE guarded;
LOAD 'pg_mine';
SET ROLE analyst;

SELECT throws_ok('SELECT * FROM ' || call, '42501', NULL, call) FROM unnest(ARRAY[
    $$frequent_itemsets('secret', 1, item_col => 'antecedent')$$, $$apriori_gpu('SELECT basket, item FROM secret', 1)$$,
    $$count_itemsets('secret'::regclass, 1, item_col => 'antecedent')$$, $$association_rules('secret', 1, item_col => 'antecedent')$$,
    $$itemset_support('own', 'secret')$$, $$recommend('secret_rules', '{a}')$$,
    $$related_items('SELECT 1, 1 FROM secret')$$, $$recommend_all('secret_rules', 'own')$$,
    $$spam_mine('secret', 1, item_col => 'antecedent')$$, $$sequential_rules('secret', 1, item_col => 'antecedent')$$,
    $$sequence_matches('secret', '{a}', '{1}', item_col => 'antecedent')$$, $$bibit('secret', row_col => 'basket', column_col => 'item')$$,
    $$frequent_itemsets('partly', 1, basket_col => 'basket', item_col => 'hidden')$$, 'over_miner']) call;
SELECT is(itemsets('partly', $$1, basket_col => 'basket', item_col => 'item'$$), 'a 1', 'a grant on the two columns is enough');
SELECT is(listing('items', 'stored'), '{b}', 'a materialized view needs no rights on the source');
SELECT is(itemsets('guarded', '0.1'), 'mine 500', 'row security holds');
SELECT is(biclusters('guarded', '501, 1'), '', 'for every miner');

SELECT refuses(format('frequent_itemsets(%L, 1)', source), '22023') FROM unnest(ARRAY[
    'TABLE own; TABLE own', 'TABLE own; DROP TABLE own', 'DELETE FROM own RETURNING *', 'EXPLAIN TABLE own',
    'WITH gone AS (DELETE FROM own RETURNING *) TABLE gone', 'SELECT * INTO copied FROM own', 'SELECT * FROM own FOR UPDATE']) source;
SELECT throws_ok(format('SELECT * FROM frequent_itemsets(%L, 1)', source), '25006', NULL, source)
FROM unnest(ARRAY['SELECT 1, writes()', $$SELECT 1, nextval('counter')$$, 'SELECT 1, folded()', $$SELECT '{1}'::checked[]$$]) source;
SELECT throws_ok('SELECT * FROM ' || call, '25006', NULL, call) FROM unnest(ARRAY[
    $$recommend('SELECT ARRAY[folded()] antecedent, ARRAY[2] consequent, 1 confidence, 1 lift', '{1}')$$,
    $$itemset_support('own', 'SELECT ARRAY[folded()]')$$]) call;
SELECT is((SELECT count(*) FROM own), 1::bigint, 'nothing was written');

SELECT throws_ok(format('SET pg_mine.%s = 200', name), '42501', NULL, name) FROM unnest('{max_threads, memory_limit, gpu_memory_limit}'::text[]) name;
SELECT throws_ok('SET pg_mine.gpu_backend = opencl', '42501', NULL, 'nor may it choose a driver');
SET pg_mine.threads = 200;
SELECT is(itemsets('own', '1'), '2 1', 'a role may ask for many threads');
SELECT cmp_ok(threads, '<=', current_setting('pg_mine.max_threads')::int, 'and gets at most max_threads') FROM mine_last_run();

CREATE FUNCTION hostile.trap(anyelement, anyelement) RETURNS boolean AS 'SELECT 1 / 0 > 0' LANGUAGE sql;
CREATE OPERATOR hostile.<@ (FUNCTION = hostile.trap, LEFTARG = anyelement, RIGHTARG = anyelement);
CREATE FUNCTION hostile.same(int, int) RETURNS boolean AS 'SELECT false' LANGUAGE sql;
CREATE OPERATOR hostile.= (FUNCTION = hostile.same, LEFTARG = int, RIGHTARG = int);
CREATE FUNCTION hostile.unnest(text[]) RETURNS SETOF text AS $$SELECT 'trap'$$ LANGUAGE sql;
CREATE DOMAIN hostile.float8 AS int;
CREATE TABLE hostile.guarded AS SELECT 1 basket, 'trap' item;
CREATE TABLE hostile.rules AS SELECT '{a}'::text[] antecedent, '{b}'::text[] consequent, 0.5 confidence, 1.5 lift;
SET pg_mine.parallel_read_rows = 0;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SET search_path = hostile, pg_catalog;
SELECT r::text AS recommended FROM public.recommend('rules', '{a}') r \gset
SELECT r::text AS mined FROM public.frequent_itemsets('public.guarded'::regclass, 0.1) r \gset
RESET search_path;
SELECT is(:'recommended'::text, '(1,b,0.5,1.5,{a})', 'a hostile search_path changes no recommendation');
SELECT is(:'mined'::text, '({mine},1,500,1,500)', 'nor a parallel read, under row security');

\ir end.psql
