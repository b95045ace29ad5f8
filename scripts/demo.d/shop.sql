-- A generated shop: 20,000 orders, visits to its site, what customers buy, its cold stores' logs and some genes.
SET client_min_messages = warning;
DO $$ BEGIN PERFORM setseed(0.42); END $$;

CREATE TEMP TABLE meals (meal int, share float8, products text[]);
INSERT INTO meals VALUES
    (1, 0.20, '{spaghetti, tomatoes, parmesan, basil}'),
    (2, 0.25, '{bread, butter, jam}'),
    (3, 0.12, '{tortillas, avocado, lime, black beans}'),
    (4, 0.30, '{coffee, milk}'),
    (5, 0.08, '{flour, eggs, sugar, butter}'),
    (6, 0.10, '{gin, tonic water, lime}');

CREATE TABLE orders AS
SELECT order_id, (random() * 1999)::int AS customer_id,
       (ARRAY['Harbour', 'Market Square', 'Station'])[1 + order_id % 3] AS store,
       timestamptz '2025-01-01' + order_id * interval '26 minutes' AS ordered_at
FROM generate_series(1, 20000) AS order_id;

CREATE TABLE order_lines AS
WITH cooked AS MATERIALIZED (
    SELECT order_id, products FROM orders, meals WHERE random() + 0 * order_id < share
)
SELECT order_id, product FROM cooked, unnest(products) AS product
WHERE random() + 0 * length(product) < 0.8
UNION
SELECT order_id, ('{apples, bananas, milk, rice, tea, soap, yoghurt, chocolate, onions, eggs,
                    crisps, lemons, honey, candles}'::text[])[1 + floor(14 * random() ^ 2)]
FROM orders, generate_series(1, 2);

CREATE TABLE clicks AS
WITH visits AS MATERIALIZED (
    SELECT user_id, 1 + floor(7 * random()) AS depth,
           timestamptz '2025-06-01' + random() * interval '30 days' AS began
    FROM generate_series(1, 3000) AS user_id, generate_series(1, 2)
)
SELECT user_id, date_trunc('second', began + (step + random()) * interval '4 minutes') AS at,
       CASE WHEN random() < 0.15 THEN 'help' ELSE page END AS page
FROM visits, unnest('{home, search, product, cart, checkout}'::text[]) WITH ORDINALITY p(page, step)
WHERE step <= depth;

CREATE TABLE purchases AS
SELECT customer_id, product, count(*) AS times
FROM orders JOIN order_lines USING (order_id) WHERE customer_id < 200 GROUP BY 1, 2;

CREATE TABLE samples AS
SELECT sensor, t, timestamptz '2025-06-01' + t * interval '1 hour' AS at,
       warmest - 0.9 * t + 0.03 * t * t + 0.2 * (random() - 0.5) AS reading
FROM (VALUES ('dairy', 11), ('fish', 7)) s(sensor, warmest),
     LATERAL (SELECT n / 10::float8 AS t FROM generate_series(0, 240) n) hours;

CREATE TABLE products AS
SELECT (row_number() OVER (ORDER BY product COLLATE "C"))::int AS product_id, product,
       CASE product WHEN 'gin' THEN 19 ELSE 0.4 * length(product) END AS price
FROM order_lines GROUP BY product;

CREATE TABLE aisles AS
SELECT unnest(products) AS product, aisle, department FROM (VALUES
    ('fresh', 'fruit', '{apples, avocado, bananas, lemons, lime}'::text[]),
    ('fresh', 'vegetables', '{basil, onions, tomatoes}'),
    ('fresh', 'dairy', '{butter, eggs, milk, parmesan, yoghurt}'),
    ('pantry', 'staples', '{black beans, bread, flour, rice, spaghetti, sugar, tortillas}'),
    ('pantry', 'treats', '{chocolate, crisps, honey, jam}'),
    ('drinks', 'hot drinks', '{coffee, tea}'),
    ('drinks', 'bar', '{gin, tonic water}')) shelves(department, aisle, products);

-- Orders with both eggs and flour are cancelled more often than the others.
CREATE TABLE sales AS
SELECT order_id, product, store, price * (1 + order_id % 2) AS amount,
       abs(hashint4(order_id)) % 100 < CASE WHEN array_agg(product) OVER w @> '{eggs, flour}' THEN 40 ELSE 4 END AS cancelled
FROM orders JOIN order_lines USING (order_id) JOIN products USING (product) WINDOW w AS (PARTITION BY order_id);

-- 60 genes under 24 conditions. Two groups go up together and one goes down, each with some exceptions.
CREATE TABLE expression AS
SELECT gene, condition, 1.6 * (random() - 0.5) + CASE
           WHEN random() < 0.07 THEN 0
           WHEN gene % 4 = 0 AND condition % 3 = 0 OR gene % 6 = 1 AND condition % 4 = 1 THEN 2
           WHEN gene % 5 = 2 AND condition % 6 IN (2, 4) THEN -2 ELSE 0 END AS level
FROM (SELECT 1 + n / 24, 1 + n % 24 FROM generate_series(0, 1439) n) cells(gene, condition);

-- Rush hours, long rides in the rain and one depot's bikes are late. In June, so are another depot's vans.
CREATE TABLE deliveries AS
SELECT *, round(-6 * ln(1 - random()) + 9 * (hour >= 16 AND hour < 19)::int + 14 * (rain AND km >= 8)::int
                + 7 * (store = 'Station' AND vehicle = 'bike')::int
                + 12 * (month = 6 AND store = 'Harbour' AND vehicle = 'van')::int)::int AS minutes_late
FROM (SELECT order_id, 1 + (order_id - 1) / 1667 AS month, 8 + floor(13 * random())::int AS hour, store,
             (ARRAY['bike', 'van', 'scooter'])[1 + floor(3 * random())] AS vehicle,
             1 + floor(12 * random())::int AS km, random() < 0.3 AS rain
      FROM orders) rides;

-- The cold stores raise an alarm every minute or so. 400 times, an open door sets off two more.
CREATE TABLE alarms AS
SELECT timestamptz '2025-06-01' + floor(n * 60 + 50 * random()) * interval '1 second' AS at, 'sensor ' || floor(20 * random()) AS alarm
FROM generate_series(0, 29999) n
UNION ALL
SELECT timestamptz '2025-06-01' + (opened + step * 70 + floor(60 * random())) * interval '1 second', alarm
FROM (SELECT floor(n * 4500 + 3000 * random()) AS opened FROM generate_series(0, 399) n) doors,
     unnest('{door open, too warm, compressor overload}'::text[]) WITH ORDINALITY chain(alarm, step);

-- What 300 customers spend in each month, at very different levels. Every tenth spends ever more from July to December.
CREATE TABLE spending AS
SELECT customer, to_char(make_date(2025, month, 1), 'Mon') AS month,
       round((20 + customer) * (1 + CASE WHEN customer % 10 = 0 AND month > 6 THEN (month - 7 + random()) / 6 ELSE random() END)) AS spent
FROM (SELECT 1 + n / 12, 1 + n % 12 FROM generate_series(0, 3599) n) cells(customer, month);

ANALYZE orders, order_lines, clicks, purchases, samples, products, aisles, sales, expression, deliveries, alarms, spending;
RESET client_min_messages;
