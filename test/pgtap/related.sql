-- related_items against a self-join, recommend_all against recommend, and one_hot_items.
\ir begin.psql
SELECT plan(78);

SELECT setseed(0.25) \gset
CREATE TABLE numbered AS
SELECT (random() * 150)::int basket, nullif((random() * random() * 300)::int, 7) item FROM generate_series(1, 1200)
UNION ALL SELECT n % 3, n % 4 FROM generate_series(1, 24) n;
CREATE TABLE named AS SELECT md5(basket::text)::uuid, ('no. ' || item) COLLATE "C" item FROM numbered;

-- Fractions with such small terms differ long before the 30th digit.
CREATE FUNCTION joined(source text, ranking text, k int, least_count int) RETURNS text RETURN format($$
    WITH l(basket, item) AS (SELECT DISTINCT * FROM %I), n AS (SELECT item, count(*) FROM l GROUP BY 1),
    pairs AS (SELECT a.item, b.item related, count(*) FROM l a JOIN l b ON a.basket = b.basket AND a.item <> b.item GROUP BY 1, 2)
    SELECT * FROM (
        SELECT p.item::text, row_number() OVER (PARTITION BY p.item ORDER BY %s DESC, p.count DESC, related)::int rank,
               related::text, p.count, a.count own, b.count other, (SELECT count(DISTINCT basket) FROM l) total
        FROM pairs p JOIN n a ON a.item = p.item JOIN n b ON b.item = related WHERE p.count >= %s) r
    WHERE rank <= %s$$,
    source, CASE ranking WHEN 'count' THEN 'p.count' WHEN 'lift' THEN 'p.count::numeric(40, 30) / b.count'
                         ELSE '(p.count * p.count)::numeric(40, 30) / b.count' END, least_count, k);

SELECT bag_eq(format('SELECT item, rank, related, count, item_count, related_count, total FROM related_items(%L, %s, rank_by => %L, min_count => %s)',
                     source, k, ranking, least_count),
              joined(source, ranking, k, least_count), format('%s by %s, %s from %s on', source, ranking, k, least_count))
FROM unnest('{numbered, named}'::text[]) source, unnest('{cosine, count, lift}'::text[]) ranking,
     (VALUES (1, 1), (4, 1), (3, 2), (2147483647, 1)) v(k, least_count);

SELECT is(listing('item, rank, related, confidence, lift, cosine', format('related_items(%L, for_items => %L)', baskets('ab a*2 ac*1 c*3 -'), '{a,z,NULL}')),
          'a 1 b 0.25 2 0.5, a 2 c 0.25 0.5 0.25', 'the measures, for one item');
SELECT is(listing('item, related', format('related_items(%L, excluding => %L)', baskets('abc'), '{b}')), 'a c, c a', 'excluding');
SELECT is(listing('item', format('related_items(%L, for_items => %L)', baskets('abc'), '{}')), '', 'for no item');
SELECT is(listing('item', $$related_items('SELECT 1, 1 WHERE false')$$), '', 'an empty source');
SELECT is(max(rank), 39999, 'ranks beyond two bytes')
FROM related_items('SELECT 1, generate_series(1, 40000)', 50000, for_items => '{5}');
SELECT refuses($$related_items('numbered', 0)$$, '22023');
SELECT refuses($$related_items('numbered', rank_by => 'confidence')$$, '22023');

CREATE MATERIALIZED VIEW partners AS SELECT * FROM related_items('numbered'::regclass, 2);
REFRESH MATERIALIZED VIEW partners;
SELECT bag_eq('TABLE partners', $$SELECT * FROM related_items('numbered', 2)$$, 'in a materialized view');

SELECT is(one_hot_items(r), '{yes,one,tiny,negative,word,padded,digit,bit,json}', 'what is hot')
FROM (SELECT true yes, false no, 1 one, 0::int8 zero, 1e-30 tiny, 0.00 none, -2::float4 negative, '-0'::float8 nought,
             'Yes' word, ' on '::char(6) padded, '1'::varchar digit, 'off' switched, NULL::int missing,
             B'1' AS bit, 'true'::jsonb AS json, 'NaN'::float8 gap, 'NaN'::float4 small_gap, 'NaN'::numeric exact_gap,
             current_date today, '{t}'::bool[] list) r;

SELECT refuses(format('one_hot_items(ROW(%L::text))', cell), '22P02') FROM unnest(ARRAY['1.0', '2', '', 'x']) cell;

CREATE TABLE integer_rules AS
SELECT ARRAY[n, -1]::int2[] antecedent, ARRAY[n + 1]::int2[] consequent, 0.5 confidence, 2 lift FROM generate_series(1, 20000) n;
CREATE INDEX integer_antecedents ON integer_rules USING gin (antecedent);
INSERT INTO integer_rules VALUES ('{7}', '{9}', 0.25, 1);
ANALYZE integer_rules;
SELECT is(listing('rank, item', $$recommend('integer_rules', '{07,-1,x,NULL,"",65543,99999999999999999999}')$$), '1 8, 2 9',
          'what is no such integer matches nothing');
SELECT pg_stat_get_xact_numscans('integer_antecedents'::regclass) AS scans \gset
SELECT is(listing('item', $$recommend('integer_rules', '{7}')$$), '9', 'a rule of integers');
SELECT cmp_ok(pg_stat_get_xact_numscans('integer_antecedents'::regclass), '>', :scans::bigint, 'is found through its index');

CREATE TABLE mined AS SELECT antecedent, consequent, round(confidence::numeric, 1) confidence, nullif(round(lift), 3) lift
FROM association_rules('SELECT basket, item % 25 FROM numbered', min_count => 3, minconf => 0.2, max_consequent_len => 2)
UNION ALL VALUES ('{1}'::text[], '{new,NULL}'::text[], NULL::numeric, 1::float8), ('{}', '{a}', 1, 9), ('{2,NULL}', '{b}', 1, 9),
                 (NULL, '{c}', 1, 9), ('{3,3}', '{d}', 1, 9), ('{4}', NULL, 1, 9), ('{new}', '{e}', 1, 9);
CREATE VIEW mined_integers AS SELECT antecedent::int[], consequent::int[], confidence, lift FROM mined
WHERE (antecedent || consequent)::text !~ '[a-z]';
CREATE VIEW customers AS SELECT basket, (item % 30)::text item FROM numbered;
SELECT bag_eq(format($$SELECT * FROM recommend_all(%L, 'customers', %s)$$, rules, k),
              format($$SELECT basket::text, r.* FROM (SELECT basket, array_agg(item::text) items FROM customers GROUP BY 1) b,
                       recommend(%L, items, %s) r$$, rules, k), format('%s for all from %s', k, rules))
FROM unnest('{mined, mined_integers}'::text[]) rules, unnest('{1, 3, 100}'::int[]) k;
SELECT cmp_ok(count(*), '>', 1000::bigint, 'those are many') FROM recommend_all('mined', 'customers', 100);
SELECT is(listing('basket_id, item', $$recommend_all('integer_rules', 'VALUES (ARRAY[5]), (ARRAY[7])')$$), '2 9', 'baskets without ids');
SELECT is(listing('item', $$recommend_all('mined', 'TABLE customers LIMIT 0')$$), '', 'no baskets');
SELECT bag_eq($$SELECT * FROM recommend_all('SELECT antecedent::text[], consequent::text[], confidence, lift FROM mined_integers',
                                            'SELECT basket, item::int FROM customers', 3)$$,
              $$SELECT * FROM recommend_all('mined_integers', 'customers', 3)$$, 'either side may know the type');

-- Each rule leads from the first spelling to the second and third, and the basket has the first two as other spellings.
CREATE FUNCTION rules_of(items text[], type text) RETURNS text
RETURN format('SELECT ARRAY[%1$L]::%3$s[] antecedent, %2$L::%3$s[] consequent, 1 confidence, 1 lift', items[1], items[2:], type);
SET LOCAL TimeZone = 'Asia/Tokyo';
SET LOCAL DateStyle = 'German';
SELECT unnest(ARRAY[
    is(listing('rank, item', format('recommend_all(%L, %L)', rules_of(items, 'text'), format('SELECT %L::%s[]', basket, type))), answer, type || ' baskets'),
    is(listing('rank, item', format('recommend_all(%L, %L)', rules_of(items, type), format('SELECT %L::text[]', basket))), answer, type || ' rules'),
    is(listing('rank, item', format('recommend(%L, %L)', rules_of(items, type), basket)), answer, type || ' rules for one basket')])
FROM (VALUES ('citext', '{Gin,Lime,Tonic}'::text[], '{gin,LIME}', '1 Tonic'), ('numeric', '{1.5,2.0,3.10}', '{1.50,2}', '1 3.10'),
             ('int', '{1,2,12,3}', '{01,2}', '1 3, 2 12'), ('date', '{2024-01-31,2024-02-01,2024-02-02}', '{31.01.2024,01.02.2024}', '1 2024-02-02'),
             ('timestamptz', '{2024-01-01 00:00+00,2024-01-02 00:00+00,2024-01-03 09:00:00+09}', '{2024-01-01 09:00,2024-01-02 09:00}',
              '1 2024-01-03 09:00:00+09')) v(type, items, basket, answer);
SELECT is(listing('rank, item', format('recommend_all(%L, %L)', rules_of('{1,gift,12,012}', 'text'), 'SELECT ARRAY[1]')) ~ '^1 0?12, 2 gift$', true,
          'equal items come once, and one of another type last');
SELECT refuses($$recommend_all('customers', 'customers')$$, '42703');
SELECT refuses($$recommend_all('mined', NULL)$$, '22023');

SET pg_mine.max_results = 5;
SELECT refuses($$related_items('numbered')$$, '54000', 'Lower k%');

\ir end.psql
