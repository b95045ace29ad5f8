\pset footer off
\set ECHO all

-- What sells together?
SELECT items, count, round(support::numeric, 3) AS support
FROM frequent_itemsets('order_lines', top_k => 5, min_len => 3, target => 'closed');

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

-- What should be offered with this basket?
SELECT rank, item, because FROM recommend('rules', '{spaghetti, gin}', 4);

-- How often do these two pairs occur?
SELECT items, count FROM itemset_support('order_lines', $$VALUES ('{gin, lime}'::text[]), ('{gin, jam}')$$);

-- A wide row as a basket.
SELECT to_items(o) FROM (SELECT store, order_id < 100 AS early FROM orders LIMIT 1) o;

-- Which paths do visitors take within one sitting?
SELECT pattern, count FROM spam_mine('clicks', top_k => 5, min_len => 3, max_gap => '30 minutes');

-- What leads to the checkout?
SELECT antecedent, consequent, round(confidence::numeric, 2) AS confidence
FROM sequential_rules('clicks', 0.05, ends_with => 'checkout', top_k => 3, rank_by => 'confidence');

-- Who went from the help page straight to the checkout, and when?
SELECT * FROM sequence_matches('clicks', '{help, checkout}', '{1, 2}', max_skip => 0) LIMIT 3;

-- Which customers all bought which products at least three times?
SELECT n_rows AS customers, col_ids AS products FROM bibit('purchases', 5, 4, threshold => 3, top_k => 3);

-- How does each cold store's temperature move?
SELECT sensor, polyfit(t, reading, 2)::numeric(6, 3)[] AS coefficients,
       round(polyfit_predict(polyfit_model(t, reading, 2), 15)::numeric, 2) AS at_15_hours
FROM samples GROUP BY sensor;

-- What ran it?
SELECT device, name, usable, detail FROM mine_devices();
