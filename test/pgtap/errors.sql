-- Bad input gets an error with a SQLSTATE and a hint.
\ir begin.psql
SELECT plan(299);

CREATE TABLE lines AS SELECT 1 basket, 2 item;
CREATE TABLE visits AS SELECT 1 id, now() at, 'a'::text page;
CREATE SEQUENCE counter;

SELECT refuses(format('%s(%L, %s)', miner, source, arguments), '22023')
FROM (VALUES ('frequent_itemsets', 'lines'), ('apriori_gpu', 'lines'), ('count_itemsets', 'lines'), ('association_rules', 'lines'),
             ('spam_mine', 'visits'), ('sequential_rules', 'visits')) m(miner, source),
     unnest(ARRAY['NULL', '0', '-1', '1.5', $$'NaN'$$, 'min_count => 0', '1, min_len => 0', '1, max_len => -1']) arguments;

SELECT refuses(call, state, coalesce(hint, '_%')) FROM (VALUES
    ($$frequent_itemsets('lines', 5)$$, '22023', '%min_count%0.05%'),
    ($$frequent_itemsets('lines', top_k => 0)$$, '22023', NULL),
    ($$frequent_itemsets('lines', 1, target => 'open')$$, '22023', '%closed%'),
    ($$frequent_itemsets('lines', top_k => 1, target => 'maximal')$$, '22023', NULL),
    ($$frequent_itemsets('lines', 1, containing => '{tea}')$$, '22P02', NULL),
    ($$frequent_itemsets(NULL, 1)$$, '22023', NULL),
    ($$frequent_itemsets('', 1)$$, '22023', NULL),
    ($$frequent_itemsets(1.5, 1)$$, '42804', NULL),
    ($$frequent_itemsets('absent', 1)$$, '42P01', NULL),
    ($$frequent_itemsets(1::regclass, 1)$$, '42P01', NULL),
    ($$frequent_itemsets('counter', 1)$$, '42804', NULL),
    ($$frequent_itemsets('visits', 1)$$, '42804', '%basket_col%item_col%'),
    ($$frequent_itemsets('SELECT 1', 1)$$, '42804', NULL),
    ($$frequent_itemsets('SELECT FROM lines', 1)$$, '42804', NULL),
    ($$frequent_itemsets('SELECT 1, point(1, 2)', 1)$$, '42804', NULL),
    ($$frequent_itemsets('lines', 1, item_col => 'absent')$$, '42703', NULL),
    ($$frequent_itemsets('SELECT 1 "Ab", 2 "aB"', 1, item_col => 'ab')$$, '42703', NULL),
    ($$association_rules('lines', 1, 80)$$, '22023', NULL),
    ($$association_rules('lines', 1, min_lift => -1)$$, '22023', NULL),
    ($$association_rules('lines', 1, max_consequent_len => 0)$$, '22023', NULL),
    ($$association_rules('lines', top_k => 1, rank_by => 'lift')$$, '22023', NULL),
    ($$itemset_support('lines', 'lines')$$, '42804', NULL),
    ($$recommend('lines', '{a}')$$, '42703', NULL),
    ($$rule_measures(5, 4, 9, 10)$$, '22023', NULL),
    ($$rule_measures(1, 9, 9, 10)$$, '22023', NULL),
    ($$spam_mine('lines', 1)$$, '42804', '%time_col%'),
    ($$spam_mine('SELECT id, page, at FROM visits', 1)$$, '42804', '%time_col%'),
    ($$spam_mine('VALUES (1, ARRAY[1]), (1, ARRAY[2])', 1)$$, '42804', '%time_col%'),
    ($$spam_mine('visits', 1, max_gap => 30)$$, '22023', '%unit%'),
    ($$spam_mine('visits', 1, max_gap => '30')$$, '22023', '%unit%'),
    ($$spam_mine('visits', 1, max_gap => '1 month')$$, '22023', '%days%'),
    ($$spam_mine('visits', 1, max_span => interval '1 year')$$, '22023', '%days%'),
    ($$spam_mine('visits', 1, min_gap => '-1 day')$$, '22023', NULL),
    ($$spam_mine('visits', 1, min_gap => 'soon')$$, '22023', NULL),
    ($$spam_mine('visits', 1, min_gap => true)$$, '42804', NULL),
    ($$spam_mine('visits', 1, max_skip => -1)$$, '22023', NULL),
    ($$spam_mine('VALUES (1, 1, 1)', 1, max_gap => '1 day')$$, '22023', '%number%'),
    ($$spam_mine('SELECT 1, gen_random_uuid(), 1', 1, max_gap => 1)$$, '42804', '%max_skip%'),
    ($$sequential_rules('visits', 1, rank_by => 'leverage')$$, '22023', NULL),
    ($$sequence_matches('visits', '{a,b}', '{1}')$$, '22023', NULL),
    ($$sequence_matches('visits', '{a,b}', '{1,3}')$$, '22023', NULL),
    ($$sequence_matches('visits', '{}', '{}')$$, '22023', NULL),
    ($$set_config('pg_mine.gpus', '0,,1', true)$$, '22023', NULL)
) v(call, state, hint);

-- Flattening a nested array would make steps, baskets or points of its rows disappear.
CREATE VIEW nested AS SELECT 1 id, '{{1,0},{1,1}}'::int[] items;
CREATE VIEW nested_rules AS SELECT items antecedent, ARRAY[5] consequent, 1 confidence, 1 lift FROM nested;
SELECT refuses(call, '22023', '%inner array%') FROM unnest(ARRAY[
    $$frequent_itemsets('nested', 1)$$, $$spam_mine('nested', 1)$$, $$spam_mine('SELECT id, id, items FROM nested', 1)$$,
    $$bibit('nested')$$, $$funnel('visits', '{{a,b},{c,d}}')$$, $$sequence_matches('visits', '{a,b}', '{{1},{2}}')$$,
    $$frequent_itemsets('lines', 1, containing => '{{2},{3}}')$$, $$frequent_itemsets('lines', 1, excluding => '{{2},{3}}')$$,
    $$itemset_support('lines', 'nested')$$, $$pattern_support('visits', 'nested')$$, $$rule_support('lines', 'nested_rules')$$,
    $$recommend_all('nested_rules', 'lines')$$, $$recommend('nested_rules', '{0,1}')$$, $$recommend('nested_rules', '{{0},{1}}')$$,
    '(SELECT polyfit(items, items, 1) FROM nested)', '(SELECT polyfit_sums(items, items, 1) OVER (ROWS 1 PRECEDING) FROM nested)',
    '(SELECT rules_dot(items::text[], items::text[], 1) FROM nested)']) call;

-- Text would put April before March, and 10 before 9.
SELECT refuses(format(call, format($$SELECT 1 id, %s AS at, 'a' item, true won$$, at)), '42804', 'Cast it%dense_rank%')
FROM unnest(ARRAY[$$'Mar 28, 2024'$$, $$'11:30 AM'::varchar$$, $$'12/28/23'::char(8)$$, $$'2024-03-28'::citext$$]) at,
     unnest(ARRAY[$$spam_mine(%L, 1, sequence_col => 'id', time_col => 'at', item_col => 'item')$$,
                  $$funnel(%L, '{a}', sequence_col => 'id', time_col => 'id', order_col => 'at', item_col => 'item')$$,
                  $$contrast_sequences(%L, 'won', 'true', time_col => 'at')$$]) call;

-- A time in the place of the id or of the item.
SELECT refuses(format(call, source), '42804', 'Put them in the order%')
FROM unnest(ARRAY['SELECT at, id, page FROM visits', 'SELECT at::date, id, page FROM visits', 'SELECT at::timestamp, page, id FROM visits',
                  'SELECT page, id, at FROM visits']) source,
     unnest(ARRAY[$$funnel(%L, '{a}')$$, 'spam_mine(%L, 1)', 'sequential_rules(%L, 1)', $$sequence_matches(%L, '{a}')$$]) call;
SELECT is(patterns('SELECT at::date, at, page FROM visits', '1'), 'a 1', 'a day may be the id beside a timestamp');
SELECT is(patterns('SELECT at, id, page FROM visits', $$1, sequence_col => 'at'$$), 'a 1', 'or beside anything, if it is named');

SET pg_mine.max_results = 3;
SELECT is(itemsets(baskets('ab'), '1'), 'a 1, ab 1, b 1', 'exactly max_results rows');
SELECT refuses(call, '54000') FROM unnest(ARRAY[
    format('frequent_itemsets(%L, 0.5)', baskets('ab c')), format('frequent_itemsets(%L, top_k => 9)', baskets('ab c')),
    format('association_rules(%L, 1)', baskets('abc')), format('spam_mine(%L, 1)', events('a b c')),
    $$bibit('SELECT r, c FROM generate_series(1, 4) r, generate_series(1, 4) c WHERE r <> c')$$]) call;
SELECT is(listing('itemsets', format('count_itemsets(%L, 1)', baskets('abcd'))), '1, 4, 4, 6', 'count_itemsets is not bound by it');

SELECT refuses($$spam_mine('SELECT 1, n, repeat(''x'', 1000000) FROM generate_series(1, 300) n', 1, min_len => 300)$$, '54000', 'Mine shorter%');

SET pg_mine.memory_limit = '1MB';
SELECT refuses($$frequent_itemsets('SELECT n, n FROM generate_series(1, 200000) n', 0.5)$$, '53200', '%memory_limit%');
RESET pg_mine.memory_limit;

SET pg_mine.device = gpu;
SET pg_mine.gpus = 99;
SELECT refuses(call, '55000') FROM unnest(ARRAY[$$frequent_itemsets('lines', 1)$$, $$spam_mine('visits', 1)$$, $$bibit('lines')$$, '(SELECT polyfit(1, 1, 0))']) call;
SET pg_mine.device = auto;
SELECT is(itemsets(baskets('ab a'), '0.5', 'apriori_gpu'), 'a 2, ab 1, b 1', 'under auto the CPU stands in');

\ir end.psql
