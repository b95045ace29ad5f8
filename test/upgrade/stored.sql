-- What a user of the release in the variable `version` may have stored. Each call becomes a view, a
-- materialized view and a function.
CREATE SCHEMA tools;
CREATE EXTENSION pg_mine VERSION :'version' SCHEMA tools;
SET search_path = public, tools;

CREATE TABLE facts AS
SELECT n / 5 AS id, date '2024-01-01' + n AS at, abs(hashint4(n)) % 6 AS item FROM generate_series(0, 199) n;
CREATE VIEW lines AS SELECT id, item FROM facts;
CREATE TABLE wanted AS SELECT ARRAY[1, 2] AS items;
CREATE TABLE rules AS SELECT * FROM association_rules('lines', 0.2);
CREATE TABLE models AS
SELECT id, polyfit_model(at - '2024-01-01', item, 2) AS model FROM facts GROUP BY id;

CREATE TABLE calls (name text, query text);
INSERT INTO calls VALUES
    ('itemsets', $$SELECT * FROM frequent_itemsets('lines'::regclass, 0.2, 1, 99, 'closed', 1, 3, '{1}', '{5}', 'id', 'item')$$),
    ('apriori', $$SELECT * FROM apriori_gpu('lines'::regclass, 0.2)$$),
    ('census', $$SELECT * FROM count_itemsets('lines'::regclass, 0.2)$$),
    ('rules', $$SELECT * FROM association_rules('lines'::regclass, 0.1, 0.3, top_k => 9, rank_by => 'lift')$$),
    ('measures', $$SELECT m.* FROM public.rules, rule_measures(count, antecedent_count, consequent_count, total) m$$),
    ('graph', $$SELECT rules_dot(antecedent, consequent, lift ORDER BY antecedent, consequent) FROM public.rules$$),
    ('support', $$SELECT * FROM itemset_support('lines'::regclass, 'wanted'::regclass)$$),
    ('recommended', $$SELECT * FROM recommend('rules'::regclass, '{1}')$$),
    ('items', $$SELECT to_items(f) FROM facts f$$),
    ('patterns', $$SELECT * FROM spam_mine('facts'::regclass, 0.2, max_gap => '3 days', item_col => 'item')$$),
    ('next_steps', $$SELECT * FROM sequential_rules('facts'::regclass, 0.1, 0, max_span => 9)$$),
    ('matches', $$SELECT * FROM sequence_matches('facts'::regclass, '{1,2}', '{1,2}')$$),
    ('biclusters', $$SELECT * FROM bibit('lines'::regclass, 3, 2)$$),
    ('fits', $$SELECT polyval(polyfit(id, item, 1), 2), polyfit_model(id, item, 2, 0.5) FROM facts$$),
    ('array_fits', $$SELECT polyfit('{1,2,4}'::float8[], '{2,3,9}'::float8[], 1)$$),
    ('predictions', $$SELECT id, model, polyfit_predict(model, 3) FROM models$$),
    ('devices', $$SELECT device, id, usable FROM mine_devices() WHERE device = 'cpu'$$),
    ('runs', $$SELECT count(r.*) <= 1 AS fits FROM mine_last_run() r$$);

SELECT :'version' > '0.1.0' AS has_more \gset
\if :has_more
CREATE VIEW outcomes AS SELECT id, at, item, EXISTS (SELECT FROM facts WHERE id = f.id AND item = 0) AS won FROM facts f;
CREATE TABLE sums AS SELECT id % 3 AS part, polyfit_sums(at - '2024-01-01', item, 2) AS sums FROM facts GROUP BY 1;
INSERT INTO calls VALUES
    ('marks', $$SELECT items, count, rate FROM contrast_itemsets('outcomes'::regclass, 'won', 't', 1, basket_col => 'id', item_col => 'item')$$),
    ('marking_paths', $$SELECT pattern, count, rate FROM contrast_sequences('outcomes'::regclass, 'won', 't', top_k => 1)$$),
    ('drops', $$SELECT * FROM funnel('facts'::regclass, '{1,2,3}', session_gap => 9)$$),
    ('groups', $$SELECT * FROM spam_mine_by('outcomes'::regclass, 'won', 0.3, max_steps => 2)$$),
    ('partners', $$SELECT * FROM related_items('lines'::regclass, 2)$$),
    ('offers', $$SELECT * FROM recommend_all('rules'::regclass, 'lines'::regclass)$$),
    ('merged', $$SELECT polyfit_sums(sums ORDER BY part), polyfit_solve(polyfit_sums(sums ORDER BY part)) FROM sums$$),
    ('bands', $$SELECT part, i.*, (polyfit_interval(sums, 1, 0.9, 1)).pred_high AS linear FROM sums, polyfit_interval(sums, x => 3) i$$),
    ('moving', $$SELECT polyfit(id, item, 1) OVER (ORDER BY at ROWS 9 PRECEDING) FROM facts$$);
REVOKE EXECUTE ON FUNCTION contrast_itemsets, polyfit_interval, polyfit_final FROM PUBLIC;
GRANT EXECUTE ON FUNCTION contrast_itemsets, polyfit_interval, polyfit_final TO analyst;
\endif

SELECT format('CREATE VIEW %s_view AS %s', name, query),
       format('CREATE MATERIALIZED VIEW %s_stored AS %s', name, query),
       format('CREATE FUNCTION %s_function() RETURNS SETOF %1$s_view BEGIN ATOMIC %s; END', name, query)
FROM calls \gexec

REVOKE EXECUTE ON FUNCTION spam_mine, sequential_rules, bibit, association_rules FROM PUBLIC;
GRANT EXECUTE ON FUNCTION spam_mine, association_rules TO analyst;
GRANT EXECUTE ON FUNCTION bibit TO analyst WITH GRANT OPTION;
GRANT USAGE ON SCHEMA tools TO analyst, guest;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO analyst, guest;
