-- Spreads the shop's order lines and clicks over the servers at ports 6001 and 6002.
CREATE EXTENSION postgres_fdw;
CREATE TABLE all_lines (LIKE order_lines) PARTITION BY HASH (order_id);
CREATE TABLE all_clicks (LIKE clicks) PARTITION BY HASH (user_id);

SELECT format($$CREATE SERVER shard_%s FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                    host %L, port %L, extensions 'pg_mine', async_capable 'true', batch_size '1000')$$,
              n, :'HOST', 6001 + n),
       format('CREATE USER MAPPING FOR CURRENT_USER SERVER shard_%s', n),
       format($$CREATE FOREIGN TABLE lines_%s PARTITION OF all_lines FOR VALUES WITH (MODULUS 2, REMAINDER %1$s)
                SERVER shard_%1$s OPTIONS (table_name 'order_lines')$$, n),
       format($$CREATE FOREIGN TABLE clicks_%s PARTITION OF all_clicks FOR VALUES WITH (MODULUS 2, REMAINDER %1$s)
                SERVER shard_%1$s OPTIONS (table_name 'clicks')$$, n)
FROM generate_series(0, 1) n \gexec

INSERT INTO all_lines TABLE order_lines;
INSERT INTO all_clicks TABLE clicks;

\pset footer off
\set ECHO all

-- The call is the same as on one server. Two shards read their parts, and ship packed baskets.
SELECT items, count FROM frequent_itemsets('all_lines', top_k => 3, min_len => 3);
SELECT algorithm FROM mine_last_run();

-- Or they keep their data, and only count.
SET pg_mine.shards = count;
SELECT items, count FROM frequent_itemsets('all_lines', top_k => 3, min_len => 3);
SELECT algorithm FROM mine_last_run();
SELECT pattern, count FROM spam_mine('all_clicks', top_k => 3, min_len => 3, max_gap => '30 minutes');
SELECT algorithm FROM mine_last_run();

-- A query is not pushed down, and the call says so.
RESET pg_mine.shards;
SELECT count(*) FROM frequent_itemsets('SELECT * FROM all_lines WHERE order_id < 1000', 0.05);
SELECT algorithm FROM mine_last_run();
