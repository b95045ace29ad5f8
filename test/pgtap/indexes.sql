-- An index changes no row. test/python has the seeded cases, and those of several sessions.
\ir begin.psql
SELECT plan(22);

CREATE TABLE lines AS
SELECT n / 5 basket, 'i' || n * n % 23 item, n / 5 % 4 store, date '2025-01-01' + n / 500 AS day FROM generate_series(1, 9000) n;
CREATE TABLE visits AS
SELECT md5((n % 400)::text)::uuid id, timestamptz '2025-01-01' + n * 7919 % 5000 * interval '1 minute' AS at, n * n % 7 page
FROM generate_series(1, 6000) n;
CREATE TABLE orders AS SELECT DISTINCT basket, store FROM lines;
ALTER TABLE orders ADD PRIMARY KEY (basket);
CREATE INDEX lines_mine ON lines USING mine (basket, item) INCLUDE (store, day);
CREATE INDEX visits_mine ON visits USING mine (id, at, page);

CREATE FUNCTION agrees(call text) RETURNS text AS $$
DECLARE
    indexed text := listing('f.*', call || ' f');
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) SELECT * FROM ' || call INTO plan;
    SET LOCAL pg_mine.use_index = off;
    RETURN ok(indexed <> '' AND plan -> 0 -> 'Plan' ->> 'Index' LIKE '%\_mine, %\% of %' AND indexed = listing('f.*', call || ' f'), call);
END $$ LANGUAGE plpgsql SET pg_mine.use_index = on;

CREATE VIEW calls (call) AS VALUES
    ($$frequent_itemsets('SELECT basket, item FROM lines', 0.05)$$),
    ($$association_rules('SELECT basket, item FROM lines WHERE store <> 1 AND day > ''2025-01-04''', top_k => 9)$$),
    ($$frequent_itemsets('SELECT basket, item FROM lines JOIN orders o USING (basket) WHERE o.store = 2', 0.05)$$),
    ($$frequent_itemsets_by('SELECT store, basket, item FROM lines', 'store', top_k => 3)$$),
    ($$spam_mine('visits', top_k => 9, max_gap => '9 hours')$$),
    ($$funnel('visits', '{1,2,4}')$$),
    ($$next_steps('visits', 2)$$),
    ($$episodes('visits', '9 hours', min_lift => 1)$$);

SELECT agrees(call) FROM calls;

DELETE FROM lines WHERE basket BETWEEN 100 AND 130;
UPDATE lines SET item = 'new' WHERE basket % 300 = 0;
INSERT INTO lines VALUES (7, 'late', 2, '2025-02-01'), (NULL, 'i1', 2, NULL), (99999, NULL, NULL, NULL);
INSERT INTO visits SELECT id, at + '1 second', 4 FROM visits LIMIT 200;
SELECT agrees(call) FROM calls;

SELECT is(f.state, '0A000', definition) FROM unnest(ARRAY[
    'INDEX ON lines USING mine (basket, item) WHERE store = 1', 'INDEX ON lines USING mine (basket, lower(item))',
    'UNIQUE INDEX ON lines USING mine (basket, item)']) definition, failure_of('CREATE ' || definition) f;
SELECT ok(bool_and(amvalidate(c.oid)), 'the operator classes are valid') FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE amname = 'mine';
SELECT lives_ok('REINDEX TABLE lines');
SELECT agrees(call) FROM calls LIMIT 1;

\ir end.psql
