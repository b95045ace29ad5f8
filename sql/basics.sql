CREATE EXTENSION pg_mine;
SET pg_mine.device = cpu;

CREATE TABLE lines (basket int, item text);
INSERT INTO lines VALUES
    (1, 'tea'), (1, 'milk'), (2, 'tea'), (2, 'milk'), (2, 'rye bread'), (3, 'tea'), (4, NULL),
    (NULL, 'tea');

SELECT * FROM frequent_itemsets('lines', 0.5) ORDER BY items;
SELECT function, device, rows_read, total, results, gpu_launches FROM mine_last_run();
DELETE FROM lines WHERE basket IS NULL;
SELECT * FROM apriori_gpu('lines'::regclass, min_count => 2) ORDER BY items;
SELECT * FROM count_itemsets('TABLE lines;', min_count => 1);
SELECT * FROM association_rules('lines', 0.5) ORDER BY antecedent;
SELECT * FROM itemset_support('lines', $$VALUES ('{tea, milk}'::text[]), ('{tea, gin}')$$) ORDER BY items;
SELECT * FROM recommend($$SELECT * FROM association_rules('lines', 0.25)$$, '{milk}');
SELECT jaccard::real, cosine::real, kulczynski::real, zhang::real, odds_ratio, chi_squared::real, p_value::real
FROM rule_measures(3, 4, 5, 10);
SELECT to_items(r) FROM (SELECT true AS member, false AS online, NULL::int AS age, 'Oslo' AS city) r;
SELECT rules_dot(antecedent, consequent, confidence ORDER BY antecedent) FROM association_rules('lines', 0.5);

CREATE TABLE visits AS SELECT * FROM (VALUES
    (1, 1, 'a'), (1, 1, 'b'), (1, 5, 'c d'), (2, 2, 'b'), (2, 2, 'a'), (2, 3, 'c d')) v(id, at, page);
SELECT * FROM spam_mine('visits', 1, target => 'closed');
SELECT * FROM sequential_rules('visits', 1, min_len => 3);
SELECT * FROM sequence_matches('visits', '{a, b, c d}', '{1, 1, 2}', max_gap => 1);

SELECT * FROM bibit(ARRAY[[1,0,1,0,1], [1,1,1,0,0], [1,1,1,0,1], [1,1,1,1,0], [0,0,0,1,1]])
ORDER BY col_ids;

SELECT polyfit(x, 1 + 2 * x + 3 * x * x, 2), polyval('{1, 2, 3}', 2) FROM generate_series(1, 9) x;

-- The errors that new users meet first
SELECT * FROM frequent_itemsets('lines', 5);
SELECT * FROM frequent_itemsets('lines');
SELECT * FROM frequent_itemsets('visits', 0.5);
SELECT * FROM frequent_itemsets('visits', 0.5, basket_col => 'id', item_col => 'product');
SELECT * FROM spam_mine('SELECT id, page, at FROM visits', 0.5);
SELECT * FROM spam_mine('SELECT id, to_timestamp(at), page FROM visits', 0.5, max_gap => 30);
SELECT * FROM bibit('VALUES (1, 0.5, 2.5), (2, 1.5, 0.5)', threshold => 1);
SET pg_mine.max_results = 2;
SELECT * FROM frequent_itemsets('lines', 0.1);
