\pset footer off
\set ECHO all
\timing on

-- What sells together?
SELECT items, count, round(support::numeric, 3) AS support
FROM frequent_itemsets('order_lines', top_k => 5, min_len => 3, max_overlap => 0.5);

-- The same search, level by level.
SELECT count(*) FROM apriori_gpu('order_lines', 0.01);

-- How many itemsets would a lower threshold give?
SELECT * FROM count_itemsets('order_lines', 0.001);

-- Which products bring which?
CREATE TABLE rules AS SELECT * FROM association_rules('order_lines', 0.01, 0.5, max_len => 3);
SELECT antecedent, consequent, round(confidence::numeric, 2) AS confidence,
       round(lift::numeric, 1) AS lift, round(jaccard::numeric, 2) AS jaccard
FROM rules, rule_measures(count, antecedent_count, consequent_count, total)
ORDER BY rules.lift DESC LIMIT 5;

-- The top rules are one recipe many times. Which four say different things?
SELECT antecedent, consequent, round(lift::numeric, 1) AS lift
FROM association_rules('order_lines', 0.04, top_k => 4, rank_by => 'lift', max_overlap => 0.3);

-- What should be offered with this basket?
SELECT rank, item, because FROM recommend('rules', '{spaghetti, gin}', 4);

-- What is bought with lime?
SELECT rank, related, round(cosine::numeric, 2) AS cosine FROM related_items('order_lines', 3, for_items => '{lime}');

-- What sells together in each store?
SELECT group_id, items, count
FROM frequent_itemsets_by('SELECT store, order_id, product FROM sales', 'store', top_k => 2, min_len => 2, max_overlap => 0.5);

-- What earns most?
SELECT items, value, count
FROM high_utility_itemsets('SELECT order_id, product, amount FROM sales', 'amount', top_k => 3, max_overlap => 0.5);

-- What marks the cancelled orders?
SELECT items, round(rate::numeric, 2) AS rate, round(lift::numeric, 1) AS lift
FROM contrast_itemsets('SELECT order_id, product, cancelled FROM sales', 'cancelled', 'true', top_k => 3, max_overlap => 0.5);

-- Do the strongest rules hold in the Harbour store too?
SELECT antecedent, consequent, round(confidence::numeric, 2) AS confidence
FROM rule_support(ARRAY(SELECT (order_id, product) FROM sales WHERE store = 'Harbour'),
                  ARRAY(SELECT r FROM rules r ORDER BY lift DESC LIMIT 2));

-- How often do these two pairs occur?
SELECT items, count FROM itemset_support('order_lines', $$VALUES ('{gin, lime}'::text[]), ('{gin, jam}')$$);

-- A wide row as a basket.
SELECT to_items(o) FROM (SELECT store, order_id < 100 AS early FROM orders LIMIT 1) o;

-- Which deliveries are late, and why was June worse than May?
SELECT segment, count, round(mean) AS mean, round(other_mean) AS other_mean
FROM key_drivers('deliveries', 'minutes_late', categorical => '{month}');
SELECT segment, round(before_value) AS may, round(after_value) AS june
FROM explain_change('deliveries', 'month', '5', '6', 'minutes_late');

-- Which paths do visitors take within one sitting?
SELECT pattern, count FROM spam_mine('clicks', top_k => 5, min_len => 3, max_gap => '30 minutes', max_overlap => 0.5);

-- What leads to the checkout?
SELECT antecedent, consequent, round(confidence::numeric, 2) AS confidence
FROM sequential_rules('clicks', 0.05, ends_with => 'checkout', top_k => 3, rank_by => 'confidence', max_overlap => 0.5);

-- Where do visitors drop off?
SELECT step, item, count, round(step_conversion::numeric, 2) AS step_conversion, median_gap
FROM funnel('clicks', '{search, product, cart, checkout}', session_gap => '30 minutes');

-- Where do they go from the cart?
SELECT next, count, round(probability::numeric, 2) AS probability
FROM next_steps('clicks', session_gap => '30 minutes') WHERE previous = '{cart}' ORDER BY count DESC;

-- Which alarms set off which, among 30,000 unrelated ones?
SELECT pattern, count, round(lift::numeric, 1) AS lift FROM episodes('alarms', '5 minutes') ORDER BY length DESC, pattern;

-- Who went from the help page straight to the checkout, and when?
SELECT * FROM sequence_matches('clicks', '{help, checkout}', '{1, 2}', max_skip => 0) LIMIT 3;

-- Which customers all bought which products at least three times?
SELECT n_rows AS customers, col_ids AS products FROM bibit('purchases', 5, 4, threshold => 3, top_k => 3, max_overlap => 0.25);

-- Which genes go up together, give or take a few cells?
SELECT n_rows AS genes, col_ids AS conditions FROM bibit('expression', 5, 4, threshold => 1, noise => 0.25, top_k => 2, max_overlap => 0.25);

-- Whose spending rises in the same way?
SELECT n_rows AS customers, col_ids AS months FROM trend_biclusters('spending', top_k => 1);

-- How many minutes do a kilometre and the rain add to a delivery, after a constant?
SELECT (linfit(ARRAY[km, rain::int], minutes_late)).coefficients::numeric(4, 2)[] FROM deliveries;

-- How does each cold store's temperature move?
SELECT sensor, polyfit(t, reading, 2)::numeric(6, 3)[] AS coefficients,
       round(polyfit_predict(polyfit_model(t, reading, 2), 15)::numeric, 2) AS at_15_hours
FROM samples GROUP BY sensor;

-- The same call on ten years of orders, first from the table, and then from an index.
CREATE UNLOGGED TABLE decade AS SELECT order_id + 20000 * year AS order_id, product FROM generate_series(0, 9) year, order_lines;
SELECT items, count FROM frequent_itemsets('decade', top_k => 2, min_len => 2, max_overlap => 0.5);
CREATE INDEX ON decade USING mine (order_id, product);
VACUUM decade;
SELECT items, count FROM frequent_itemsets('decade', top_k => 2, min_len => 2, max_overlap => 0.5);

-- What ran it?
SELECT device, name, usable, detail FROM mine_devices();
\timing off
