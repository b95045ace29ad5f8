-- The edges of given rules and patterns, values, contrasts and funnels. test/python has the seeded cases.
\ir begin.psql

CREATE TABLE sales (basket int, item int, amount numeric, lost boolean);
INSERT INTO sales VALUES (1, 10, 2.5, true), (1, 9, 1, NULL), (1, 9, -0.25, false), (2, 10, 4, false), (3, NULL, 7, false), (4, 9, NULL, true);
CREATE VIEW lines AS SELECT basket, item FROM sales;
CREATE VIEW valued AS SELECT basket, item, amount FROM sales;
CREATE VIEW labelled AS SELECT basket, item, lost FROM sales;
CREATE TABLE given AS SELECT '{10,9}'::int[] antecedent, '{7}'::text[] consequent UNION ALL VALUES ('{7}'::int[], '{09}'::text[]), ('{10}', '{9}');
CREATE TABLE paths AS SELECT * FROM (VALUES (1, 1, 'b', true), (1, 2, 'a', true), (1, 2, 'x y', true), (2, 1, 'a', false)) v(id, at, item, won);
CREATE VIEW plain_paths AS SELECT id, at, item FROM paths;
CREATE TABLE wanted AS SELECT '{b,a}'::text[] items;

SELECT is(listing($$antecedent, consequent, count, coalesce(confidence, -1), coalesce(lift, -1), coalesce(conviction, -1), coalesce(value, -1)$$,
                  $$rule_support('lines', 'given')$$),
          '{10,9} {7} 0 0 -1 1 -1, {10} {9} 1 0.5 1 1 -1, {7} {09} 0 -1 -1 -1 -1', 'sides come back as given, and 0 over 0 is NULL');
SELECT is(listing('value', $$rule_support('valued', 'given', value_col => 'amount')$$), '0.00, 0.00, 3.25', 'the value of both sides');
SELECT is(listing('count, support, leverage', $$rule_support('TABLE lines LIMIT 0', 'given')$$), '0, 0, 0', 'no baskets');
SELECT is(listing('count', $$rule_support('lines', 'TABLE given LIMIT 0')$$), '', 'no rules');
SELECT is(listing('basket_id, holds', $$rule_matches('VALUES (ARRAY[9]), (ARRAY[9, 10])', 'given')$$), '2 f, 2 t', 'baskets without ids');
SELECT bag_eq($$SELECT r.*, NULL::numeric FROM association_rules('lines', 0.1, 0) r$$,
              $$SELECT * FROM rule_support('lines', 'SELECT * FROM association_rules(''lines'', 0.1, 0)')$$, 'mined rules keep their measures');

SELECT is(listing('items, value, count', $$high_utility_itemsets('valued', 'amount', 0.75)$$), '{10} 6.50 2, {9,10} 3.25 1, {9} 0.75 2', 'min_value is inclusive');
SELECT is(listing('value', $$high_utility_itemsets('VALUES (1, 1, 0.00005), (2, 1, 123456789012.00004)', 'column3', top_k => 1)$$),
          '123456789012.0001', 'each line is rounded to 4 decimals');
SELECT is(listing('value', $$high_utility_itemsets('valued', 'amount', 'Infinity')$$), '', 'nothing is worth that much');
SELECT is(count(*), 40::bigint, 'countless ties') FROM high_utility_itemsets('SELECT 1, n, (n = 5)::int v FROM generate_series(1, 90) n', 'v', top_k => 40);

SELECT is(listing('items, count, other_count', $$contrast_itemsets('labelled', 'lost', 'on')$$), '{9} 2 0', 'the label is read as its type');
SELECT is(listing('items', format($$contrast_itemsets(%L, 'lost', 't')$$, source)), '', 'none or all have the label')
FROM unnest(ARRAY['SELECT * FROM labelled WHERE NOT lost', 'SELECT * FROM labelled WHERE lost', 'TABLE labelled LIMIT 0']) source;
SELECT is(listing('pattern', $$contrast_sequences('plain_paths', 'item', 'b', sequence_col => 'id', time_col => 'at', item_col => 'item', excluding => '{b}')$$),
          '{"x y"}', 'an item as the label');

SELECT is(listing('pattern, steps, count', $$pattern_support('plain_paths', 'wanted')$$), '{b} -> {a} {1,2} 1', 'one item a step, by default');
SELECT is(listing('pattern, length, count', $$pattern_support('plain_paths', 'SELECT ''{x y,a,a}''::text[] items, ARRAY[1, 1, 1] steps')$$),
          '{"x y",a,a} 3 1', 'a step in any order');
SELECT is(listing('count, total', $$pattern_support('TABLE plain_paths LIMIT 0', 'wanted')$$), '0 0', 'no sequences');
SELECT is(listing('sequence_id, times', $$sequence_matches('plain_paths', '{b,a}')$$), '1 {1,2}', 'steps may be left out');
SELECT is(listing('sequence_id, times', $$sequence_matches('VALUES (''{a}''::text[]), (''{a,a,b,b,c}'')', '{a,b,c}', max_skip => 0, collapse_repeats => true)$$),
          '2 {1,3,5}', 'positions stay when repeats collapse');
SELECT is(listing('f.*', $$funnel('VALUES (''{a,x,x,b}''::text[]), (''{a,b}''), (''{a}''), (''{b}'')', '{a,b}') f$$),
          '(1,a,3,1,,), (2,b,2,0.6666666666666666,0.6666666666666666,2)', 'a funnel over positions');
SELECT is(listing('f.*', $$funnel('SELECT id, at::text, item FROM paths', '{b,a}', time_col => 'at') f$$), '(1,b,1,1,,), (2,a,1,1,1,)', 'text has no unit');
SELECT is(listing('median_gap', $$funnel('VALUES (1, current_date, 1), (1, ''infinity'', 2)', '{1,2}')$$), ', Infinity', 'an endless gap');
SELECT is(listing('f.*', $$funnel('plain_paths', '{z,a}') f$$), '(1,z,0,,,), (2,a,0,,,)', 'nobody enters');

CREATE FUNCTION survives_storing(call text) RETURNS SETOF text AS $$
BEGIN
    EXECUTE format('CREATE MATERIALIZED VIEW stored AS SELECT * FROM %s; REFRESH MATERIALIZED VIEW stored', call);
    RETURN NEXT isnt_empty('TABLE stored', call);
    RETURN NEXT bag_eq('TABLE stored', 'SELECT * FROM ' || call, 'in a materialized view');
    DROP MATERIALIZED VIEW stored;
END $$ LANGUAGE plpgsql;
SELECT survives_storing(regexp_replace(call, '@(\w+)', '''\1''::regclass', 'g')) FROM unnest(ARRAY[
    $$rule_support(@valued, @given, 'amount')$$, 'rule_matches(@lines, @given)', $$high_utility_itemsets(@valued, 'amount', 1)$$,
    $$contrast_itemsets(@labelled, 'lost', 't')$$, $$contrast_sequences(@paths, 'won', 't')$$, 'pattern_support(@plain_paths, @wanted)',
    'pattern_matches(@plain_paths, @wanted)', $$funnel(@plain_paths, '{b,a}', session_gap => 5)$$,
    $$frequent_itemsets_by(@labelled, 'lost', 0.1)$$, $$association_rules_by(@labelled, 'lost', 0.1, 0) a FULL JOIN (SELECT 1) o ON true$$,
    $$sequential_rules_by(@paths, 'won', 0.1)$$, 'bibit(@lines, 1, 1, noise => 0.5, top_k => 2, max_overlap => 0.5)']) call;

SELECT refuses(call, '22023') FROM unnest(ARRAY[
    $$rule_support('lines', NULL)$$, $$high_utility_itemsets('valued', 'amount')$$, $$high_utility_itemsets('valued', 'amount', 0)$$,
    $$high_utility_itemsets('valued', 'amount', 'NaN')$$, $$high_utility_itemsets('lines', NULL, 1)$$,
    $$high_utility_itemsets('SELECT 1, 1, float8 ''NaN'' v', 'v', 1)$$, $$contrast_itemsets('labelled', 'lost', NULL)$$,
    $$contrast_itemsets('labelled', NULL, 't')$$, $$contrast_itemsets('labelled', 'lost', 't', rank_by => 'lift')$$,
    $$contrast_itemsets('labelled', 'lost', 't', 0)$$, $$contrast_sequences('paths', 'won', 't', rank_by => 'count')$$,
    $$pattern_support('plain_paths', 'SELECT ARRAY[''a'', NULL] items')$$, $$pattern_matches('plain_paths', 'SELECT items, ARRAY[1, 3] steps FROM wanted')$$,
    $$funnel('plain_paths', '{}')$$, $$funnel('plain_paths', NULL)$$, $$spam_mine('plain_paths', 1, session_gap => -1)$$,
    $$spam_mine('plain_paths', 1, min_steps => 0)$$, $$spam_mine('SELECT ARRAY[1], 2 n', 1, order_col => 'n')$$,
    $$bibit('lines', noise => 1)$$, $$bibit('lines', noise => -0.1)$$, $$bibit('lines', noise => 0.1, complete => true)$$,
    $$bibit('lines', max_overlap => 0.5)$$, $$bibit('lines', top_k => 1, max_overlap => 2)$$]) call;
SELECT refuses(call, '42804') FROM unnest(ARRAY[
    $$high_utility_itemsets('labelled', 'lost', 1)$$, $$high_utility_itemsets('SELECT ARRAY[1], 2 v', 'v', 1)$$,
    $$rule_matches('lines', 'SELECT 1 antecedent, 2 consequent')$$, $$pattern_support('plain_paths', 'SELECT items, items steps FROM wanted')$$]) call;
SELECT refuses(call, '42703') FROM unnest(ARRAY[
    $$rule_support('lines', 'wanted')$$, $$pattern_support('plain_paths', 'given')$$, $$spam_mine('plain_paths', 1, order_col => 'n')$$]) call;
SELECT refuses($$contrast_itemsets('labelled', 'lost', 'maybe')$$, '22P02');
SELECT refuses(format($$high_utility_itemsets('SELECT n, 1, %s v FROM generate_series(1, 3) n', 'v', 1)$$, value), '54000')
FROM unnest('{4e18, 1e30, 4e14 + 0.0001}'::text[]) value;

SELECT setseed(0.5) \gset
CREATE TABLE planted AS SELECT r, c FROM generate_series(1, 1000) r, generate_series(1, 200) c
WHERE random() + 0 * r * c < CASE WHEN r <= 100 AND c <= 20 THEN 0.9 ELSE 0.05 END;
SELECT cmp_ok((SELECT count(*) FROM unnest(row_ids::int[]) r, unnest(col_ids::int[]) c WHERE r <= 100 AND c <= 20), '>=', 1800::bigint,
              'a block that has lost a tenth of its cells comes back')
FROM bibit('planted', noise => 0.25, top_k => 1);

\ir end.psql
