-- Questions with small answers, on data that has 2^30 frequent patterns or more.
\ir begin.psql
SELECT plan(34);

CREATE TABLE twins AS SELECT basket, item FROM generate_series(1, 2) basket, generate_series(1, 40) item
UNION ALL SELECT basket, unnest(ARRAY[100 + basket % 7, 200 + basket % 5]) FROM generate_series(3, 100) basket;
CREATE TABLE same AS SELECT id, n AS at, n AS item FROM generate_series(1, 3) id, generate_series(1, 30) n;

SELECT is(listing('antecedent, consequent, lift', format($$association_rules('twins', min_count => 2, top_k => 3, rank_by => %L)$$, ranking)),
          '{1} {2} 50, {1} {3} 50, {1} {4} 50', 'the best rules by ' || ranking)
FROM unnest('{lift, confidence, leverage}'::text[]) ranking;
SELECT is(listing('antecedent, consequent', $$association_rules('twins', min_count => 2, top_k => 2, rank_by => 'lift', min_len => 12)$$),
          '{1,2,3,4,5,6,7,8,9,10,11} {12}, {1,2,3,4,5,6,7,8,9,10,11} {13}', 'ties among long rules');
SELECT is(count(*), 40 * 39::bigint, 'rules that are not redundant') FROM association_rules('twins', min_count => 2, non_redundant => true);
SELECT is(count(*), 39::bigint, 'what goes with one item') FROM association_rules('twins', min_count => 2, antecedent_in => '{8}');
SELECT is(count(*), 3 * 39 + 3 * 38 + 37::bigint, 'and with three') FROM association_rules('twins', min_count => 2, antecedent_in => '{1,2,3}');

SELECT is(listing('items[13:]', $$spam_mine('same', top_k => 3, min_len => 15)$$),
          '{13,14,15}, {13,14,16}, {13,14,17}', 'ties among long patterns');
SELECT is(listing('length, count', format($$spam_mine('same', 1, target => 'closed', %s)$$, bound)), '30 3', bound || ' excludes nothing')
FROM unnest('{max_gap => 29, max_span => 1000, max_skip => 28, min_gap => 1}'::text[]) bound;
SELECT is(listing('length, count', format($$spam_mine('same', 1, target => %L, %s)$$, target, bound)), '30 3',
          format('one %s path under %s', target, bound))
FROM unnest('{closed, maximal}'::text[]) target, unnest('{max_gap => 5, max_skip => 2}'::text[]) bound;
SELECT is(count(*), 11::bigint, 'a closed path for each place of the span') FROM spam_mine('same', 1, target => 'closed', max_span => 19);
SELECT is(listing('length, count', $$spam_mine('SELECT id, at, item % 3 FROM same', 1, target => 'closed', max_gap => 5)$$),
          '30 3', 'a detour that ends in more places');
SELECT is(listing('antecedent, consequent', $$association_rules('twins', min_count => 2, top_k => 2, rank_by => 'lift',
                                                                max_consequent_len => 3, min_len => 5)$$),
          '{1,2} {3,4,5}, {1,2} {3,4,6}', 'ties among rules with longer consequents');
SELECT is(count(*), 45000::bigint, 'levels try only the pairs that occur')
FROM apriori_gpu('SELECT n / 2, n FROM generate_series(0, 29999) n', min_count => 1);
SELECT is(count(*), 15::bigint, 'rules that end early') FROM sequential_rules('same', 1, ends_with => '5');
SELECT is(listing('length, itemsets', $$count_itemsets('SELECT b, i FROM generate_series(0, 2) b, generate_series(0, 799) i WHERE i >> b & 1 = 1',
                                                        min_count => 1, target => 'closed')$$),
          '100 1, 200 3, 400 3', 'closed sets of few baskets are counted too');

SET pg_mine.max_results = 5;
SELECT refuses(call, '54000', hint || '; or raise pg_mine.max_results.') FROM (VALUES
    ($$frequent_itemsets('twins', 0.02)$$, $$Raise minsup or min_count, or pass max_len, top_k or target => 'closed'$$),
    ($$frequent_itemsets('twins', 0.02, target => 'closed')$$, 'Raise minsup or min_count, or pass top_k'),
    ($$spam_mine('same', top_k => 9)$$, 'Raise minsup or min_count, or lower top_k or max_len'),
    ($$association_rules('twins', 0.02, max_len => 2)$$, 'Raise minsup or min_count, or pass max_len or top_k'),
    ($$bibit('twins', 2, 1)$$, 'Raise mnr or mnc, or pass top_k'),
    ($$itemset_support('twins', 'SELECT ARRAY[item] FROM twins')$$, 'Pass a smaller source')) hints(call, hint);

\ir end.psql
