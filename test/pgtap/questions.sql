-- The edges of given rules and patterns, values, contrasts and funnels. test/python has the seeded cases.
\ir begin.psql
SELECT plan(166);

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
SELECT is(listing('items, value', format($$high_utility_itemsets(%L, 'v', top_k => 1)$$,
                  format($$SELECT n, 'many', 0.00004::%1$s v FROM generate_series(1, 150000) n UNION ALL SELECT 0, 'one', 5::%1$s$$, type))),
          '{many} 6.00000', 'small values add up as ' || type) FROM unnest('{numeric, float4, float8}'::text[]) type;
SELECT is(value, answer::numeric, 'the sum of ' || lines) FROM (VALUES
    ('0.00005, 123456789012.00004', '123456789012.00009'), ('12345.67::float4', '12345.67'), ('3 * 19.99::float8', '59.97'),
    ('1e-30, 2e-30', '3e-30'), ('1e-300::float8', '1e-300'), ('1e300::float8, 5e299', '1.5e300'), ('1200::int8, -100', '1100'),
    ('9223372036854775806', '9223372036854775806'), ('1e9::float8, 1e-12', '1e9')
) v(lines, answer), high_utility_itemsets(format('SELECT 1, 1, unnest(ARRAY[%s]) v', lines), 'v', top_k => 1);
SELECT ok(abs(value / (SELECT sum(sqrt(n)::numeric) FROM generate_series(1, 50000) n) - 1) < 1e-13, 'floats of all digits round at their precision')
FROM high_utility_itemsets('SELECT n, 1, sqrt(n) v FROM generate_series(1, 50000) n', 'v', 1);
SELECT is(listing('value', $$rule_support('SELECT basket, item, amount / 1e6 v FROM sales', 'TABLE given OFFSET 2', 'v')$$), '0.00000325', 'a rule''s value too');
SELECT refuses(format($$high_utility_itemsets('SELECT 1, n, v FROM unnest(ARRAY[%s]) WITH ORDINALITY u(v, n)', 'v', 1)$$, lines), '54000', 'Round%')
FROM unnest(ARRAY['1e10, 1e-10', '1 / 3.0', '1e15::float8, 0.00004', '1e300::float8, 1e-300']) lines;
SELECT is(listing('value', $$high_utility_itemsets('valued', 'amount', 'Infinity')$$), '', 'nothing is worth that much');
SELECT is(count(*), 40::bigint, 'countless ties') FROM high_utility_itemsets('SELECT 1, n, (n = 5)::int v FROM generate_series(1, 90) n', 'v', top_k => 40);

SELECT is(listing('items, count, other_count', $$contrast_itemsets('labelled', 'lost', 'on', alpha => 1)$$), '{9} 2 0', 'the label is read as its type');
SELECT is(listing('items', format($$contrast_itemsets(%L, 'lost', 't')$$, source)), '', 'none or all have the label')
FROM unnest(ARRAY['SELECT * FROM labelled WHERE NOT lost', 'SELECT * FROM labelled WHERE lost', 'TABLE labelled LIMIT 0']) source;
SELECT is(listing('items, rate, other_total', $$contrast_itemsets('VALUES (1, ''a'', true), (2, ''a'', NULL), (3, ''b'', false)', 'column3', 't', alpha => 1)$$),
          '{a} 1 1', 'a basket with no known label is left out');
SELECT is(listing('pattern, rate, label_total, other_total', $$contrast_sequences('VALUES (1, 1, ''a'', true), (1, 9, ''a'', NULL), (2, 1, ''b'', false)',
                                                                                  'column4', 't', session_gap => 2, alpha => 1)$$),
          '{a} 1 1 1', 'and so is such a session');

-- A receipt follows every payment, and thanks come with it. Neither leads to it.
CREATE TABLE visits AS SELECT * FROM (VALUES (1, 1, 'cart'), (1, 2, 'pay'), (1, 2, 'thanks'), (1, 3, 'receipt'), (2, 1, 'pay'), (2, 2, 'receipt'),
                                             (3, 1, 'help'), (4, 1, 'help')) v(id, at, page);
SELECT is(listing('pattern, count, label_total', $$contrast_sequences('visits', 'page', 'pay', alpha => 1, sequence_col => 'id', time_col => 'at', item_col => 'page')$$),
          '{cart} 1 2', 'a sequence ends before the item that is its label');
SELECT is(listing('pattern', $$contrast_sequences('SELECT array_agg(page ORDER BY at, page) pages FROM visits GROUP BY id', 'pages', 'pay', alpha => 1, item_col => 'pages')$$),
          '{cart}', 'also in an array');
SELECT is(listing('items', $$contrast_itemsets('visits', 'page', 'pay', alpha => 1, basket_col => 'id', item_col => 'page')$$),
          '{cart}, {receipt}, {thanks}', 'and a label does not mark itself');

-- Five labelled lists have a, and five others b. Fisher's test gives 1 in 252.
CREATE VIEW halves AS SELECT ARRAY[CASE WHEN n <= 5 THEN 'a' ELSE 'b' END], n <= 5 won FROM generate_series(1, 10) n;
SELECT is(listing('items, round(252 * p_value)', $$contrast_itemsets('halves', 'won', 't')$$), '{a} 4', 'a set''s p_value allows for the search');
SELECT is(listing('items, round(252 * p_value)', $$contrast_sequences('halves', 'won', 't')$$), '{a} 8', 'and a sequence''s');
SELECT is(listing('items', $$contrast_sequences('halves', 'won', 't', alpha => 0.03)$$), '', 'rows above alpha are dropped');
SELECT refuses(format($$contrast_itemsets('halves', 'won', 't', alpha => %L)$$, alpha), '22023') FROM unnest('{-0.1, 5, NaN}'::text[]) alpha;

SELECT is(listing('pattern, steps, count', $$pattern_support('plain_paths', 'wanted')$$), '{b} -> {a} {1,2} 1', 'one item a step, by default');
SELECT is(listing('pattern, length, count', $$pattern_support('plain_paths', 'SELECT ''{x y,a,a}''::text[] items, ARRAY[1, 1, 1] steps')$$),
          '{"x y",a,a} 3 1', 'a step in any order');
SELECT is(listing('count, total', $$pattern_support('TABLE plain_paths LIMIT 0', 'wanted')$$), '0 0', 'no sequences');
SELECT is(listing('sequence_id, times', $$sequence_matches('plain_paths', '{b,a}')$$), '1 {1,2}', 'steps may be left out');
SELECT is(listing('sequence_id, times', $$sequence_matches('VALUES (''{a}''::text[]), (''{a,a,b,b,c}'')', '{a,b,c}', max_skip => 0, collapse_repeats => true)$$),
          '2 {1,3,5}', 'positions stay when repeats collapse');
SELECT is(listing('f.*', $$funnel('VALUES (''{a,x,x,b}''::text[]), (''{a,b}''), (''{a}''), (''{b}'')', '{a,b}') f$$),
          '(1,a,3,1,,), (2,b,2,0.6666666666666666,0.6666666666666666,2)', 'a funnel over positions');
SELECT is(listing('f.*', $$funnel('SELECT id, int4send(at), item FROM paths', '{b,a}') f$$), '(1,b,1,1,,), (2,a,1,1,1,)', 'bytes have no unit');
SELECT is(listing('step, count', format('funnel(%L, %s)', events(input), arguments)), answer, input || ': ' || arguments) FROM (VALUES
    ('b@5 a@5', $$'{a,b}'$$, '1 1, 2 1'), ('b@5 a@5', $$'{a,b}', min_gap => 0, max_gap => 0, max_skip => 0$$, '1 1, 2 1'),
    ('b@5 a@5', $$'{a,b}', min_gap => 0.5$$, '1 1, 2 0'), ('a@5 a@5', $$'{a,a}'$$, '1 1, 2 0'), ('a@5 b@5', $$'{a,b,a}'$$, '1 1, 2 1, 3 0'),
    ('a@1 a@5 b@5 c@5', $$'{a,b,a,c}'$$, '1 1, 2 1, 3 1, 4 1'), ('a@1 a@5 b@5', $$'{a,b,a}', max_span => 3$$, '1 1, 2 1, 3 0')
) v(input, arguments, answer);
SELECT is(listing('step, count', $$funnel('VALUES (1, 5, ''b'', 1), (1, 5, ''a'', 2), (2, 5, ''b'', 1), (2, 5, ''a'', 1)', '{a,b}', order_col => 'column4')$$),
          '1 2, 2 1', 'order_col parts the items of one time');
SELECT is(listing('median_gap', $$funnel('VALUES (1, current_date, 1), (1, ''infinity'', 2)', '{1,2}')$$), ', Infinity', 'an endless gap');
SELECT CASE WHEN current_setting('server_version_num')::int < 170000 THEN skip('no infinite intervals')
    ELSE is(listing('count, median_gap', format($$funnel('VALUES (1, interval ''1 hour'', 1), (1, ''%s'', 2)', '{1,2}'%s)$$, at, bound)), answer, at || bound) END
FROM (VALUES ('infinity', '', '1, 1 Infinity'), ('infinity', $$, max_gap => '9 days'$$, '0, 1'),
             ('infinity', $$, max_span => interval 'infinity'$$, '1, 1 Infinity'), ('2 hours', $$, max_gap => interval 'infinity'$$, '1, 1 3600'),
             ('2 hours', $$, session_gap => interval 'infinity'$$, '1, 1 3600'), ('2 hours', $$, min_gap => interval 'infinity'$$, '0, 1')) v(at, bound, answer);
SELECT is(listing('count', $$funnel('VALUES (1, now(), 1), (1, now() + ''1 day'', 2)', '{1,2}', max_gap => 'infinity')$$), '1, 1', 'infinity needs no unit');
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
    $$contrast_itemsets(@labelled, 'lost', 't', alpha => 1)$$, $$contrast_sequences(@paths, 'won', 't', alpha => 1)$$, 'pattern_support(@plain_paths, @wanted)',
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
