-- Itemsets and rules on small inputs that break other miners.
\ir begin.psql
SELECT plan(69);

SELECT is(itemsets(baskets(input), arguments, miner), answer, concat_ws(': ', miner, input, arguments))
FROM unnest('{frequent_itemsets, apriori_gpu}'::text[]) miner, (VALUES
    ('ab*7 c*93', '0.07', 'a 7, ab 7, b 7, c 93'),
    ('ab*7 c*93', '0.0700001', 'c 93'),
    ('a*5 b*2', '5.0 / 7', 'a 5'),
    ('ab*7 c*93', '0.01, min_count => 8', 'c 93'),
    ('aab a b', 'min_count => 2', 'a 2, b 2'),
    ('a- ab - b', 'min_count => 1', 'a 2, ab 1, b 2'),
    ('a- ab - b', '0.5', 'a 2, b 2'),
    ('a b c', 'min_count => 2', ''),
    ('a b c', 'min_count => 9000000000', ''),
    ('za za zb z', 'min_count => 2', 'a 2, az 2, z 4'),
    ('za za zb z', $$min_count => 2, target => 'closed'$$, 'az 2, z 4'),
    ('za za zb z', $$min_count => 2, target => 'maximal'$$, 'az 2'),
    ('za za zb z', $$min_count => 2, target => 'maximal', max_len => 1$$, ''),
    ('abc abc bc', 'top_k => 4', 'a 2, b 3, bc 3, c 3'),
    ('abc abc bc', $$top_k => 2, excluding => '{b, x, NULL}'$$, 'a 2, c 3'),
    ('abc abc bc', $$0.5, containing => '{a, a}', min_len => 2, max_len => 2$$, 'ab 2, ac 2'),
    ('abc abc bc', $$0.5, containing => '{x}'$$, ''),
    ('abc abc bc', $$0.5, containing => '{a}', excluding => '{a}'$$, ''),
    ('ab a', '1, min_count => NULL, target => NULL, containing => NULL', 'a 2')
) v(input, arguments, answer);

SELECT is(listing('total, support', format('frequent_itemsets(%L, 0.5)', baskets('a- a - b'))), '4 0.5', 'a basket of NULLs counts');
SELECT is(itemsets('SELECT 1, 1 WHERE false', '0.5'), '', 'no rows');

\set forty '''SELECT array_agg(n) FROM generate_series(1, 40) n, generate_series(1, 2) copy GROUP BY copy'''
SELECT is((SELECT array_agg(length) FROM frequent_itemsets(:forty, min_count => 2, target => 'closed')), '{40}', 'an explosion has one closed set');
SELECT is((SELECT count(*) FROM frequent_itemsets(:forty, min_count => 2, max_len => 2)), 820::bigint, 'max_len bounds it');
SELECT is((SELECT sum(itemsets) FROM count_itemsets(:forty, min_count => 2)), 1099511627775::numeric, 'it can be counted');
SELECT is(itemsets(:forty, 'top_k => 10'), '1 2, 10 2, 2 2, 3 2, 4 2, 5 2, 6 2, 7 2, 8 2, 9 2', 'its top 10');
SELECT is(rules(:forty, 'top_k => 2'), '1>2 2, 1>3 2', 'its top rules');
SELECT refuses(format('frequent_itemsets(%L, min_count => 2)', :forty), '54000', '%max_len%top_k%target%');
SELECT is((SELECT count(*) FROM frequent_itemsets(replace(:forty, '40', '12'), 1)), 4095::bigint, 'no hidden cap');
SELECT is((SELECT sum(itemsets) FROM count_itemsets(replace(:forty, '40', '200'), 1)), 2::numeric ^ 200 - 1, 'counts beyond bigint');
SELECT CASE WHEN current_setting('pg_mine.device') <> 'cpu' THEN skip('too many pairs for a GPU that is forced')
    ELSE is((SELECT sum(itemsets) FROM count_itemsets('SELECT n / 2, n FROM generate_series(0, 999999) n', min_count => 1)), 1500000::numeric, 'a million distinct items') END;

SELECT is(rules(baskets('ab*4 a c*2'), 'minconf => 0.8, min_count => 1'), 'a>b 4, b>a 4', 'a confidence on the threshold');
SELECT is(rules(baskets('a b c'), 'min_count => 2'), '', 'no rules');
SELECT is(rules(baskets('za za zb z'), 'minconf => 1, min_count => 2', 'lift, conviction IS NULL'), 'a>z 1 t', 'a consequent in every basket');
SELECT is(rules(baskets('ab ab b c'), 'min_count => 1', 'confidence::real, lift::real, leverage, conviction'),
          'a>b 1 1.3333334 0.125 Infinity, b>a 0.6666667 1.3333334 0.125 1.5', 'confidence 1');
SELECT is(rules(baskets('abc abc ab'), $$0.5, max_consequent_len => 2, antecedent_in => '{c}'$$), 'c>a 2, c>ab 2, c>b 2', 'longer consequents');
SELECT is(rules(baskets('abc abc ab'), $$0.5, consequent_in => '{b}', non_redundant => true$$), 'a>b 3, c>b 2', 'non_redundant');
SELECT is(rules(baskets('abc abc ab'), $$0.5, consequent_in => '{}'$$), '', 'no consequent allowed');
SELECT is(rules(baskets('ab*5 cd e*4'), $$min_count => 1, top_k => 1, rank_by => 'lift'$$), 'c>d 1', 'rank_by');
SELECT is(rules(baskets('ab*5 cd e*4'), 'min_count => 1, min_lift => 3'), 'c>d 1, d>c 1', 'min_lift');

SELECT is(itemsets(baskets('ab ab a c'), $$'VALUES (''{b,a,b}''::text[]), (''{z,a}''), (''{c}''), (''{}''), (NULL)'$$, 'itemset_support'),
          'ab 2, az 0, c 1', 'itemset_support');
SELECT is(itemsets('VALUES (ARRAY[10, 9])', $$'SELECT ''{10, 09}''::text[]'$$, 'itemset_support'), '910 1', 'given items are read as the source''s type');

CREATE TABLE stored (antecedent text[], consequent text[], confidence float8, lift float8);
INSERT INTO stored VALUES ('{a}', '{c}', 0.6, 2), ('{b}', '{c}', 0.6, 2), ('{a}', '{b}', 0.9, 2),
    ('{a,b}', '{c}', 0.6, 2), ('{a,x}', '{y}', 1, 9), ('{b}', '{e,d}', 0.6, 3);
SELECT is(listing('rank, item, because', $$recommend('stored', '{a,b,NULL}')$$), '1 d {b}, 2 e {b}, 3 c {a}', 'each item once, by its best rule');
SELECT is(listing('item', $$recommend('TABLE stored', '{a}', 1)$$), 'b', 'k');
SELECT is(listing('item', $$recommend('stored', NULL)$$), '', 'no basket');
INSERT INTO stored SELECT ARRAY[n::text], '{z}', 1, 1 FROM generate_series(1, 20000) n;
CREATE INDEX stored_index ON stored USING gin (antecedent);
ANALYZE stored;
SELECT is(listing('item', $$recommend('stored', '{7}')$$), 'z', 'among many rules');
SELECT is(pg_stat_get_xact_numscans('stored_index'::regclass) > 0, true, 'a GIN index is used');

SELECT is(rule_measures(2, 2, 2, 2)::text, '(1,1,1,,,,1)', 'undefined measures are NULL');
SELECT is((rule_measures(2, 2, 2, 4)).odds_ratio, 'Infinity', 'an infinite odds ratio');
SELECT ok(abs(p_value - (0.5 + 2 / sqrt(2 * pi() * 1e9))) < 1e-12, 'the p-value at the centre of 10^9 baskets')
FROM rule_measures(250000000, 500000000, 500000000, 1000000000);

\ir end.psql
