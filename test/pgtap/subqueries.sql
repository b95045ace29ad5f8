-- Subqueries and arrays of rows as sources, against the same rows in text; and conditions on group_id.
\ir begin.psql
SELECT plan(146);

CREATE TABLE lines (gone int, basket int, item text, store int, at int);
ALTER TABLE lines DROP gone;
INSERT INTO lines SELECT n / 4, chr(97 + abs(hashint4(n)) % 6), nullif(n / 4 % 4, 3), n % 4 FROM generate_series(0, 399) n;
CREATE VIEW pairs AS SELECT basket, item FROM lines;
CREATE TYPE pair AS (basket int, item text);
CREATE DOMAIN some_pair AS pair;
CREATE TABLE rules AS SELECT * FROM association_rules('pairs', 0.1, 0.3);
CREATE TABLE kinds AS SELECT DISTINCT item, ascii(item) % 2 AS kind FROM lines;

-- Whether a query's one miner gets a subquery that stands alone, or an array.
CREATE FUNCTION source_of(query text) RETURNS text AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT json) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, '$.**.Source') #>> '{}';
END $$ LANGUAGE plpgsql;

CREATE FUNCTION agrees(query text, plain text, way text) RETURNS SETOF text BEGIN ATOMIC
    SELECT bag_eq(query, format('SELECT * FROM frequent_itemsets(%L, 0.1)', plain), query)
    UNION ALL SELECT is(source_of(query), way, 'it is ' || way);
END;

SELECT agrees(format('SELECT * FROM frequent_itemsets(ARRAY(%s), 0.1)', rows), plain, 'a subquery') FROM (VALUES
    ('SELECT (basket, item) FROM lines', 'pairs'),
    ('SELECT p FROM pairs p', 'pairs'),
    ('SELECT s FROM (SELECT basket, item FROM lines) s', 'pairs'),
    ('SELECT r FROM (SELECT (basket, item) r FROM lines OFFSET 0) s', 'pairs'),
    ('SELECT (basket, item)::some_pair FROM lines', 'pairs'),
    ('SELECT jsonb_populate_record(NULL::pair, to_jsonb(l)) FROM lines l', 'pairs'),
    ('SELECT DISTINCT (basket, item) FROM lines', 'pairs'),
    ('SELECT (basket, item) FROM lines WHERE at < 2 UNION ALL SELECT (basket, item) FROM lines WHERE at >= 2', 'pairs'),
    ('SELECT ROW(array_agg(item)) FROM lines GROUP BY basket', 'pairs'),
    ('SELECT (basket, unnest(array_agg(item))) FROM lines GROUP BY basket', 'pairs'),
    ('SELECT j FROM (pairs JOIN generate_series(0, 99) basket USING (basket)) j', 'pairs'),
    ('SELECT p FROM (VALUES (1), (2)) v LEFT JOIN pairs p ON basket = column1 * 90', 'SELECT * FROM pairs WHERE basket = 90'),
    ('SELECT (basket, item) FROM lines ORDER BY at, basket DESC LIMIT 150', 'SELECT basket, item FROM lines ORDER BY at, basket DESC LIMIT 150'),
    ($$SELECT (basket, 'x') FROM lines$$, $$SELECT basket, 'x' FROM lines$$),
    ('SELECT (basket, item) FROM lines WHERE false', 'SELECT 1, 1 WHERE false'),
    ('WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 9) SELECT (basket, item) FROM lines JOIN n ON i = basket',
     'SELECT * FROM pairs WHERE basket < 10')) v(rows, plain);

SELECT agrees(format('SELECT * FROM frequent_itemsets(%s, 0.1)', rows), plain, 'an array of rows') FROM (VALUES
    ('(SELECT array_agg((basket, item)) FROM lines)', 'pairs'),
    ('(SELECT array_agg(p) FROM pairs p) || NULL::pairs', 'pairs'),
    ($$ARRAY[(1, 'a'), (1, 'b'), (2, NULL)]$$, $$VALUES (1, 'a'), (1, 'b'), (2, NULL)$$),
    ($$'{}'::pair[]$$, 'SELECT 1, 1 WHERE false'),
    ('ARRAY(SELECT CASE WHEN at < 9 THEN (basket, item) END FROM lines)', 'pairs'),
    ('ARRAY(SELECT (basket, item) FROM lines FOR SHARE)', 'pairs'),
    ('ARRAY(SELECT (basket, item) FROM lines WHERE false FOR SHARE)', 'SELECT 1, 1 WHERE false')) v(rows, plain);

-- %s is the call, which reads the clause `early`.
SELECT agrees(format(query, 'frequent_itemsets(ARRAY(SELECT e FROM early e), 0.1)'), 'SELECT * FROM pairs WHERE basket < 30', way) FROM (VALUES
    ('WITH early AS (SELECT * FROM pairs WHERE basket < 30) SELECT * FROM %s', 'a subquery'),
    ('WITH early AS MATERIALIZED (SELECT * FROM pairs WHERE basket < 30) SELECT * FROM %s', 'a subquery'),
    ('WITH every AS (TABLE pairs), early AS (SELECT * FROM every WHERE basket < 30)
      SELECT * FROM (SELECT * FROM %s) merged WHERE EXISTS (SELECT FROM early, every)', 'a subquery'),
    ('WITH early AS MATERIALIZED (SELECT * FROM pairs WHERE basket < 30), mined AS MATERIALIZED (SELECT * FROM %s) TABLE mined', 'a subquery'),
    ('SELECT m.* FROM (SELECT 30 n OFFSET 0) o, LATERAL (WITH early AS MATERIALIZED (SELECT * FROM pairs WHERE basket < n) SELECT * FROM %s) m', 'a subquery'),
    ('WITH early AS MATERIALIZED (TABLE pairs)
      SELECT * FROM (WITH early AS MATERIALIZED (SELECT * FROM pairs WHERE basket < 30) SELECT * FROM (SELECT * FROM %s) merged) hiding', 'a subquery'),
    ('WITH early AS (SELECT * FROM pairs WHERE basket < 30 + 0 * random()) SELECT * FROM %s WHERE EXISTS (TABLE early)', 'an array of rows'),
    ('WITH RECURSIVE early AS (SELECT * FROM pairs WHERE basket = 0 UNION SELECT p.* FROM pairs p JOIN early e ON p.basket = e.basket + 1 AND p.basket < 30)
      SELECT * FROM %s', 'an array of rows')) v(query, way);

CREATE TABLE moved AS TABLE pairs;
WITH taken AS (DELETE FROM moved RETURNING *)
SELECT is(max(total), 100::bigint, 'a clause that writes') FROM frequent_itemsets(ARRAY(SELECT t FROM taken t), 0.1);
SELECT is(count(DISTINCT total), 1::bigint, 'repeated calls see one random sample')
FROM generate_series(1, 9) k, frequent_itemsets(ARRAY(SELECT (n, 1) FROM generate_series(1, 9999) n WHERE random() < 0.5), top_k => k);

SELECT bag_eq($$SELECT s::text, f.* FROM generate_series(0, 2) s, frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines WHERE store = s), 0.1) f$$,
              $$SELECT * FROM frequent_itemsets_by('SELECT store, basket, item FROM lines', 'store', 0.1) WHERE group_id IS NOT NULL$$, 'an outer column');
SELECT results_eq($$SELECT (SELECT total FROM frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines WHERE basket < max(k.kind) + (SELECT k.item = 'a')::int + 5), top_k => 1))
                    FROM kinds k GROUP BY item ORDER BY item LIMIT 3$$, 'VALUES (7::bigint), (5), (6)', 'an outer aggregate, and a column two levels up');
SELECT results_eq($$SELECT total FROM (VALUES (1), (2)) a LEFT JOIN (SELECT 1 k, 7 n) b ON k = column1,
                    frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines WHERE basket < coalesce(n, 3)), top_k => 1)$$,
                  'VALUES (7::bigint), (3)', 'a column that an outer join makes NULL');
SELECT is((frequent_itemsets(ARRAY(SELECT p FROM pairs p), top_k => 1)).total, 100::bigint, 'in the select list');
SELECT is(total, 100::bigint, 'with ordinality') FROM frequent_itemsets(ARRAY(SELECT p FROM pairs p), top_k => 1) WITH ORDINALITY;
SELECT is(max(total), 100::bigint, 'by name') FROM frequent_itemsets(minsup => 0.1, item_col => 'item', basket_col => 'basket', source => ARRAY(SELECT l FROM lines l));

CREATE FUNCTION in_sql(most int) RETURNS SETOF bigint STABLE BEGIN ATOMIC
    SELECT total FROM frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines WHERE basket < most), top_k => 1);
END;
CREATE FUNCTION in_plpgsql(wanted int[]) RETURNS bigint AS $$
DECLARE
    name text := 'a';
BEGIN
    RETURN (SELECT count FROM frequent_itemsets(ARRAY(SELECT (basket, name) FROM lines WHERE basket = ANY (wanted)), top_k => 1));
END $$ LANGUAGE plpgsql;
PREPARE with_parameter(int) AS SELECT total FROM frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines WHERE basket < $1), top_k => 1);
SET plan_cache_mode = force_generic_plan;
SELECT results_eq('SELECT * FROM in_sql(4) UNION ALL SELECT in_sql(6)', 'VALUES (4::bigint), (6)', 'a SQL function, inlined and not');
SELECT is(ARRAY[in_plpgsql('{1, 2}'), in_plpgsql('{3}'), in_plpgsql(NULL)], '{2, 1, NULL}', 'PL/pgSQL''s variables');
SELECT results_eq(format('EXECUTE with_parameter(%s)', n), format('SELECT %s::bigint', n), 'a generic plan') FROM generate_series(3, 4) n;

CREATE FUNCTION mine_new_rows() RETURNS trigger AS $$
BEGIN
    INSERT INTO moved SELECT total, 'counted' FROM frequent_itemsets(ARRAY(SELECT (basket, item) FROM fresh), top_k => 1);
    RETURN NULL;
END $$ LANGUAGE plpgsql;
CREATE TABLE watched (LIKE pairs);
CREATE TRIGGER mining AFTER INSERT ON watched REFERENCING NEW TABLE fresh EXECUTE FUNCTION mine_new_rows();
INSERT INTO watched TABLE pairs;
SELECT is(basket, 100, 'a trigger''s transition table') FROM moved;

-- Every kind of source argument. {x} stands for the query x.
SELECT bag_eq('SELECT * FROM ' || regexp_replace(call, '\{([^}]*)\}', 'ARRAY(SELECT s FROM (\1) s)', 'g'),
              'SELECT * FROM ' || regexp_replace(call, '\{([^}]*)\}', $$'\1'$$, 'g'), call) FROM unnest(ARRAY[
    $$association_rules({TABLE pairs}, 0.1, 0.3, hierarchy => {TABLE kinds})$$, $$count_itemsets({TABLE pairs}, 0.1)$$,
    $$itemset_support({TABLE pairs}, {SELECT antecedent FROM rules})$$, $$rule_support({TABLE pairs}, {TABLE rules})$$,
    $$recommend({TABLE rules}, ARRAY['a'])$$, $$recommend_all({TABLE rules}, {TABLE pairs})$$,
    $$spam_mine_by({SELECT store, basket, at, item FROM lines}, 'store', 0.2)$$,
    $$pattern_support({SELECT basket, at, item FROM lines}, {SELECT antecedent items FROM rules})$$,
    $$bibit({TABLE pairs}, 5, 3)$$, $$key_drivers({TABLE lines}, 'basket', alpha => 1)$$,
    $$explain_change({TABLE lines}, 'store', '0', '1', 'at', alpha => 1, min_count => 5)$$]) call;

SELECT refuses(format('frequent_itemsets(%s, 0.1)', rows), state, hint) FROM (VALUES
    ('ARRAY(SELECT item FROM lines)', '42804', '%ROW(items)%'), ($$'{}'::record[]$$, '42804', '%row type%'),
    ($$ARRAY[(1, 1), (1, 'a'::text)]$$, '42804', '%same types%'), ('ARRAY[ROW(1, 1), ROW(1, 1, 1)]', '42804', '%same types%'),
    ('ARRAY[[(1, 1)], [(1, 1)]]', '22023', '_%'), ('ARRAY(SELECT l FROM lines l)', '42804', '%basket_col%'),
    ($$ROW(current_role, 'TABLE lines')$$, '42804', '_%')) v(rows, state, hint);

CREATE VIEW mined AS SELECT * FROM frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines), top_k => 1);
ALTER TABLE lines RENAME at TO place;
ALTER TABLE lines RENAME basket TO receipt;
SELECT is(total, 100::bigint, 'a view survives a column''s rename') FROM mined;
SELECT throws_ok('ALTER TABLE lines DROP item', '2BP01');
ALTER TABLE lines RENAME receipt TO basket;

CREATE VIEW named AS SELECT * FROM frequent_itemsets(ARRAY(SELECT s FROM (SELECT basket, item FROM lines) s), top_k => 1);
SELECT is(source_of(pg_get_viewdef(name)), 'a subquery', 'as a dump has it') FROM unnest('{mined, named}'::regclass[]) name;

CREATE ROLE clerk;
GRANT SELECT ON mined TO clerk;
PREPARE own AS SELECT total FROM frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines), top_k => 1);
SELECT results_eq('EXECUTE own', 'SELECT 100::bigint', 'the owner''s plan is cached');
SET ROLE clerk;
SELECT is(total, 100::bigint, 'a view reads with its owner''s rights') FROM mined;
SELECT throws_ok(query, '42501') FROM unnest(ARRAY['EXECUTE own', 'EXPLAIN EXECUTE own',
    'SELECT * FROM frequent_itemsets(ARRAY(SELECT (basket, item) FROM lines), 0.1) LIMIT 0']) query;
RESET ROLE;
GRANT SELECT (basket, item) ON lines TO clerk;
ALTER TABLE lines ENABLE ROW LEVEL SECURITY;
CREATE POLICY one_store ON lines USING (store = 1);
SELECT results_eq('EXECUTE own', 'SELECT 100::bigint', 'the owner sees all rows');
SET ROLE clerk;
SELECT results_eq('EXECUTE own', 'SELECT 25::bigint', 'the same statement obeys row security');
SELECT throws_ok('SELECT * FROM frequent_itemsets(ARRAY(SELECT (basket, store) FROM lines), 0.1)', '42501');
RESET ROLE;
ALTER POLICY one_store ON lines USING (store < 2);
SET ROLE clerk;
SELECT results_eq('EXECUTE own', 'SELECT 50::bigint', 'and a new policy');
RESET ROLE;

CREATE VIEW by_store AS SELECT group_id AS store, items, count
FROM frequent_itemsets_by(ARRAY(SELECT (store, basket, item) FROM lines), 'f1', 0.1) ORDER BY count;
CREATE TABLE every_store AS TABLE by_store;
CREATE FUNCTION filters(condition text, rows_read bigint) RETURNS SETOF text AS $$
BEGIN
    RETURN NEXT bag_eq('SELECT * FROM by_store WHERE ' || condition, 'SELECT * FROM every_store WHERE ' || condition, condition);
    RETURN NEXT is((mine_last_run()).rows_read, rows_read, 'the rows that it reads');
END $$ LANGUAGE plpgsql;
SELECT filters(condition, rows_read) FROM (VALUES
    ($$store = '1'$$, 100), ($$'1' = store AND count > 3$$, 100), ($$store IN ('0', '2', 'it''s', '01x', NULL)$$, 200), ($$store = '01'$$, 100),
    ($$store = ANY (ARRAY(SELECT '2'::text))$$, 100), ($$store = '0' OR store::varchar = '1' AND count > 4$$, 200),
    ($$store = ANY ('{}')$$, 0), ($$store = (SELECT NULL)$$, 0), ($$store = '0' OR store IS NULL$$, 400), ($$store <> '0'$$, 400),
    ($$store = ALL ('{}')$$, 400), ($$store = (count % 3)::text$$, 400)) v(condition, rows_read);
SELECT results_eq($$SELECT (SELECT count(*) FROM by_store WHERE store = n::text) FROM generate_series(0, 3) n$$,
                  $$SELECT (SELECT count(*) FROM every_store WHERE store = n::text) FROM generate_series(0, 3) n$$, 'a group for each outer row');

SELECT is(listing('group_id, items', format($$frequent_itemsets_by('SELECT %s, n, n FROM generate_series(1, 3) n', '?', 1) WHERE group_id = %L$$,
                                            '(' || value || ') "?"', wanted)), wanted || ' {2}', 'groups of ' || value)
FROM (VALUES ('n / 2.0::float8', '1'), ('date ''''2024-01-01'''' + n', '2024-01-03'), ('ARRAY[n]', '{2}'), ('(n, NULL)::pair', '(2,)'),
             ('(n || ''''\"'''')::char(5)', '2\"'), ('(1257 + n)::regclass', 'pg_class')) v(value, wanted);
SELECT is(listing('items', $$frequent_itemsets_by('VALUES (1, 1, 1.5), (2, 1, 1.50)', 'column1', 1) WHERE group_id = '2'$$), '{1.5}',
          'an item keeps the spelling that it has among all groups');
SELECT is(listing('length', $$frequent_itemsets_by('SELECT n / 40 g, 1, n::numeric FROM generate_series(0, 40) n', 'g', 1) WHERE group_id = '1'$$), '1',
          'another group''s countless itemsets are not mined');

\ir end.psql
