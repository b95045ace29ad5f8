-- A miner's own scan behaves as the function scan does, wherever a query puts it.
\ir begin.psql
SELECT plan(52);

CREATE TABLE lines AS
SELECT n / 6 AS id, n % 6 / 2 AS step, (ARRAY['a', 'b c', '', 'NULL', repeat('long"', 400), 'é', 'z'])[1 + n * n % 11 % 7] AS item
FROM generate_series(1, 300) n;
CREATE VIEW pairs AS SELECT id, item FROM lines;

CREATE FUNCTION plan_of(query text) RETURNS text AS $$
DECLARE
    found text;
BEGIN
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT yaml) ' || query INTO found;
    RETURN found;
END $$ LANGUAGE plpgsql;

CREATE TABLE calls AS SELECT unnest(ARRAY[
    $$frequent_itemsets('pairs', 0.02)$$, $$apriori_gpu('pairs', 0.02)$$, $$count_itemsets('pairs', 0.02)$$,
    $$association_rules('pairs', 0.02, 0)$$, $$itemset_support('pairs', 'SELECT ARRAY[item, ''a''] FROM lines')$$,
    $$spam_mine('lines', 0.05)$$, $$sequential_rules('lines', 0.05, 0)$$,
    $$sequence_matches('lines', '{a}', '{1}')$$, $$bibit('pairs')$$]) AS call;

SELECT alike(plan_of('SELECT * FROM ' || call), '%Custom Scan%Function Name: "' || split_part(call, '(', 1) || '"%', call) FROM calls;
SELECT alike(plan_of(format('SELECT r FROM %s r', call)), '%Function Scan%', 'a whole row: ' || call) FROM calls;
SELECT isnt_empty('SELECT * FROM ' || call, 'has rows: ' || call) FROM calls;
SELECT bag_eq('SELECT * FROM ' || call, format('SELECT (r).* FROM (SELECT %s AS r OFFSET 0) s', call),
              'the same rows in a select list: ' || call) FROM calls;
SELECT is(listing('max(ordinality)', $$frequent_itemsets(baskets('abc'), 1) WITH ORDINALITY$$), '7', 'ordinality');
SELECT is(listing('r', $$frequent_itemsets(baskets('ab'), 1) r WHERE r::text LIKE '%,b%'$$), '("{a,b}",2,1,1,1)', 'a whole row in a filter');
SELECT is(listing('x, y', $$frequent_itemsets(baskets('ab'), 1) r(x, y) WHERE y = 2$$), '{a,b} 2', 'renamed columns');
SELECT is(listing('n, mark', $$generate_series(1, 3) n LEFT JOIN
    (SELECT length, coalesce(items::text, '') AS mark FROM frequent_itemsets(baskets('ab'), 1)) m ON length = n$$),
    '1 {a}, 1 {b}, 2 {a,b}, 3', 'an expression below an outer join');
SELECT is(listing('items', $$(SELECT * FROM frequent_itemsets(baskets('ab'), 1) UNION ALL
    SELECT * FROM apriori_gpu(baskets('c'), 1)) u WHERE length = 1$$), '{a}, {b}, {c}', 'a union');

CREATE TABLE sizes (length int, itemsets numeric);
CREATE VIEW some_sizes AS TABLE sizes;
CREATE FUNCTION store_and_blank() RETURNS trigger AS $$
BEGIN
    INSERT INTO sizes VALUES (NEW.*);
    NEW.itemsets := NULL;
    RETURN NEW;
END $$ LANGUAGE plpgsql;
CREATE TRIGGER store_and_blank INSTEAD OF INSERT ON some_sizes FOR EACH ROW EXECUTE FUNCTION store_and_blank();
INSERT INTO some_sizes SELECT * FROM count_itemsets(baskets('abc'), 1);
SELECT is(listing('length, itemsets', 'sizes'), '1 3, 2 3, 3 1', 'a trigger that changes one row leaves the next alone');

SET LOCAL track_functions = 'all';
CREATE VIEW runs AS SELECT pg_stat_get_xact_function_calls('frequent_itemsets'::regproc) AS runs;
CREATE FUNCTION with_runs(query text) RETURNS text AS $$
DECLARE
    before bigint := coalesce(runs, 0) FROM runs;
    answer text;
BEGIN
    EXECUTE query INTO answer;
    RETURN format('%s after %s', answer, (SELECT runs FROM runs) - before);
END $$ LANGUAGE plpgsql;

SELECT is(with_runs($$SELECT array_agg((SELECT count(*) FROM frequent_itemsets(baskets('abcd'), 1) WHERE length = n))
    FROM generate_series(1, 4) n$$), '{4,6,4,1} after 1', 'a changing filter does not mine again');
SELECT is(with_runs($$SELECT array_agg((SELECT count(*) FROM frequent_itemsets(baskets('abcd'), 1, max_len => n)))
    FROM generate_series(1, 4) n$$), '{4,10,14,15} after 4', 'a changing argument does');
SELECT is(with_runs($$SELECT array_agg((SELECT count(*) FROM frequent_itemsets(baskets('abcd'), 1, max_len => (SELECT n))))
    FROM generate_series(1, 2) n$$), '{4,10} after 2', 'and so does one behind a subquery');
SELECT is(with_runs($$SELECT count(*) FROM generate_series(1, 3) n,
    frequent_itemsets(baskets('abcd'), 1, max_len => (SELECT min(m) FROM generate_series(n, 9) m))$$),
    '28 after 3', 'or in a lateral join');
SELECT is(with_runs($$SELECT count(*) FROM frequent_itemsets(baskets('abcd'), 1) WHERE false$$), '0 after 0', 'an unread scan never mines');

SET LOCAL work_mem = '64kB';
SELECT is(with_runs($$SELECT array_agg((SELECT count(*) FROM (SELECT FROM frequent_itemsets(baskets('abcdefghijklmnop'), 1)
    WHERE length >= n LIMIT 30000) s)) FROM unnest('{1,15,9}'::int[]) n$$), '{30000,17,26333} after 1', 'spilled rows are read again');
RESET work_mem;

DECLARE back SCROLL CURSOR FOR SELECT length FROM count_itemsets(baskets('abc'), 1);
MOVE LAST FROM back;
SELECT is(with_runs('FETCH ABSOLUTE 2 FROM back'), '2 after 0', 'a cursor scrolls back');

SET LOCAL pg_mine.device = cpu;
SELECT is(listing('count(*), sum(items[1]::bigint), sum(items[2]::bigint)',
    $$frequent_itemsets('SELECT ARRAY[n, 70001 - n] FROM generate_series(1, 35000) n', min_count => 1, min_len => 2)$$),
    '35000 612517500 1837517500', 'more items than two bytes can number');
SELECT is(listing('count(*), sum(items[2]::bigint), min(steps::text)',
    $$spam_mine('SELECT ARRAY[n, 40001 - n] FROM generate_series(1, 20000) n', min_count => 1, min_len => 2)$$),
    '20000 600010000 {1,2}', 'and in patterns');

CREATE ROLE scan_stranger;
REVOKE EXECUTE ON FUNCTION frequent_itemsets FROM PUBLIC;
SET LOCAL ROLE scan_stranger;
SELECT throws_ok($$SELECT * FROM frequent_itemsets(baskets('a'), 1)$$, '42501', 'permission denied for function frequent_itemsets');
RESET ROLE;

\ir end.psql
