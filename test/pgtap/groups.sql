-- Each _by function against its plain one on each group's part of the source.
\ir begin.psql
SELECT plan(197);

-- One large group, small ones and NULL. Ids repeat across groups, and so do lines within one.
SELECT setseed(0.75) \gset
CREATE TABLE facts AS
SELECT CASE WHEN random() < 0.5 THEN 0 ELSE nullif((random() * random() * 9)::int, 3) END shop, (random() * 40)::int id,
       (random() * 12)::int AS at, nullif((random() * random() * 9)::int, 5) item, (random() * 2)::int tie
FROM generate_series(1, 900);
INSERT INTO facts VALUES (20, 1, 1, NULL, 0), (21, NULL, 1, 1, 0);

CREATE VIEW lines AS SELECT shop, id, item FROM facts;
CREATE VIEW named_lines AS SELECT md5(id::text)::uuid id, 'shop ' || shop shop, item::text FROM facts;
CREATE VIEW arrays AS SELECT array_remove(array_agg(item ORDER BY at, item), NULL) items, shop FROM facts GROUP BY shop, id;
CREATE VIEW named_arrays AS SELECT id, shop, array_agg(item ORDER BY at, item) items FROM facts GROUP BY shop, id;
CREATE VIEW events AS SELECT id, at, shop, item FROM facts;
CREATE VIEW tied_events AS SELECT id, at / 2.0 AS at, tie, item, shop::numeric FROM facts;

CREATE FUNCTION agrees(miner text, source regclass, arguments text) RETURNS SETOF text BEGIN ATOMIC
    SELECT unnest(ARRAY[isnt_empty(grouped, 'has rows'), bag_eq(grouped, format(
        $$SELECT shop::text, r.* FROM (SELECT DISTINCT shop FROM %s) shops,
          %2$s(format('SELECT %3$s FROM %1$s WHERE shop IS NOT DISTINCT FROM %%L', shop), %4$s) r$$,
        source, miner, other_columns, arguments), grouped)])
    FROM format('SELECT * FROM %s_by(%L, %L, %s)', miner, source, 'shop', arguments) grouped,
         (SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = source AND attname <> 'shop') c(other_columns);
END;

SELECT agrees('frequent_itemsets', source, arguments)
FROM unnest('{lines, named_lines, arrays, named_arrays}'::regclass[]) source, unnest(ARRAY[
    '0.2', 'min_count => 3, min_len => 2, max_len => 3', 'top_k => 1', 'top_k => 4', 'top_k => 7, min_len => 2',
    $$0.1, target => 'closed'$$, $$0.2, target => 'maximal', top_k => 3$$, $$top_k => 3, target => 'closed'$$,
    $$top_k => 5, containing => '{1,3}'$$, $$top_k => 3, excluding => '{0,7}'$$]) arguments;

SELECT agrees('association_rules', source, arguments)
FROM unnest('{lines, named_lines}'::regclass[]) source, unnest(ARRAY[
    '0.2, 0.6', 'top_k => 5', $$0.1, 0, top_k => 3, rank_by => 'lift'$$, $$min_count => 2, top_k => 3, rank_by => 'leverage'$$,
    '0.2, min_lift => 1.1, max_consequent_len => 2, min_len => 3, max_len => 4', '0.1, non_redundant => true',
    $$0.1, 0.1, antecedent_in => '{1,7,8}'$$, $$0.1, 0.1, consequent_in => '{2,8}'$$,
    $$0.1, containing => '{4}', excluding => '{0}'$$]) arguments;

SELECT agrees(miner, 'events', arguments)
FROM unnest('{spam_mine, sequential_rules}'::text[]) miner, unnest(ARRAY[
    'min_count => 3, minsup => 0.1', 'top_k => 4', $$top_k => 6, starts_with => '1', ends_with => '0'$$, 'top_k => 9, min_gap => 2, max_gap => 4',
    'top_k => 9, max_span => 3, max_skip => 1', 'top_k => 9, session_gap => 2', 'top_k => 9, collapse_repeats => true',
    'top_k => 5, min_steps => 2, max_steps => 2', $$top_k => 5, containing => '{2}', excluding => '{0}', min_len => 2, max_len => 3$$]) arguments;
SELECT agrees('spam_mine', source, arguments)
FROM unnest('{events, arrays, named_arrays}'::regclass[]) source,
     unnest(ARRAY['top_k => 12, collapse_repeats => true', $$min_count => 6, target => 'closed'$$,
                  $$min_count => 6, target => 'maximal', max_gap => 2$$]) arguments;
SELECT agrees('spam_mine', 'tied_events', $$top_k => 20, order_col => 'tie', session_gap => 1, max_gap => 0.5$$);
SELECT agrees('sequential_rules', 'events', $$min_count => 3, minconf => 0.2, min_lift => 0.5, top_k => 4, rank_by => 'confidence'$$);

SELECT is(listing('group_id, total', format($$frequent_itemsets_by('lines', 'shop', top_k => 1, min_total => %s)$$, least_total)),
          listing('shop, n', format('(SELECT shop, count(DISTINCT id) n FROM lines GROUP BY 1) g WHERE n >= %s', least_total)), 'min_total')
FROM unnest('{20, 38}'::int[]) least_total;
SELECT is(listing('group_id, items, count', $$frequent_itemsets_by('VALUES (1.50, 1, 7), (1.5, 2, 7)', 'column1', 1)$$), '1.5 {7} 2',
          'equal values are one group');
SELECT is(listing('group_id, items', $$frequent_itemsets_by('SELECT * FROM (VALUES (1, 7), (1, 8)) v(b, i)', 'i', 1, basket_col => 'b', item_col => 'i')$$),
          '7 {7}, 8 {8}', 'the group may have a role too');
SELECT is(listing('items', $$frequent_itemsets_by('TABLE lines LIMIT 0', 'shop', 1)$$), '', 'an empty source');

CREATE MATERIALIZED VIEW stored AS SELECT * FROM spam_mine_by('events'::regclass, 'shop', top_k => 2);
REFRESH MATERIALIZED VIEW stored;
SELECT bag_eq('TABLE stored', $$SELECT * FROM spam_mine_by('events', 'shop', top_k => 2)$$, 'in a materialized view');

SELECT refuses($$frequent_itemsets_by('lines', NULL, 0.1)$$, '22023');
SELECT refuses($$frequent_itemsets_by('lines', 'store', 0.1)$$, '42703');
SELECT refuses($$frequent_itemsets_by('lines', 'shop')$$, '22023');
SELECT refuses($$frequent_itemsets_by('lines', 'shop', 0.1, min_total => -1)$$, '22023');
SELECT refuses($$frequent_itemsets_by('facts', 'shop', 0.1)$$, '42804');
SELECT refuses($$frequent_itemsets_by('SELECT 1, 2, json ''1'' g', 'g', 0.1)$$, '42804');
SELECT refuses($$spam_mine_by('VALUES (1, 1, ARRAY[1]), (1, 1, ARRAY[2])', 'column1', 0.1)$$, '42804', '%time_col%');

SET pg_mine.max_results = 100;
SELECT alike(message, '%in group "big"', 'the error names the group')
FROM failure_of($$SELECT * FROM frequent_itemsets_by('SELECT ''big'' g, 1 b, generate_series(1, 9) UNION ALL SELECT n::text, 1, 1 FROM generate_series(1, 50) n', 'g', 1)$$);
SELECT refuses($$frequent_itemsets_by('SELECT n g, 1 b, 1 FROM generate_series(1, 101) n', 'g', 1)$$, '54000');

\ir end.psql
