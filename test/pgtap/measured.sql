-- The edges of trends and linear fits. test/python has the seeded cases.
\ir begin.psql
SELECT plan(33);

CREATE TABLE levels (gene, a, b, c) AS VALUES ('g1', 1, 9, 4), ('g2', 2, 7, 3), ('g3', 5, 1, 2), ('g4', 1, 2, 2), ('g5', 1, 3, NULL);
SELECT is(listing('row_ids, col_ids', $$trend_biclusters('levels', 2, 3)$$), '{g1,g2} {a,c,b}', 'ties and NULLs do not rise');
SELECT is(listing('row_ids, col_ids', $$trend_biclusters('levels', 2, 3, opposite => true)$$), '{g1,g2,g3} {a,c,b}', 'falling rows');
SELECT is(listing('1', $$trend_biclusters('TABLE levels LIMIT 0')$$), '', 'no rows');
SELECT refuses(call, state) FROM (VALUES
    ($$trend_biclusters('levels', mnc => 1)$$, '22023'),
    ($$trend_biclusters('levels', top_k => 0)$$, '22023'),
    ($$trend_biclusters('levels', effort => 0)$$, '22023'),
    ($$trend_biclusters('levels', max_overlap => 2)$$, '22023'),
    ($$trend_biclusters('SELECT gene, a FROM levels')$$, '42804')
) v(call, state);

CREATE TABLE observed (x, y) AS VALUES ('{0,0}'::float8[], 1), ('{1,0}', 3), ('{0,1}', 4), ('{1,NULL}', 9), (NULL, 9);
SELECT is(listing('f.*', '(SELECT (linfit(x, y)).* FROM observed) f'), '("{1,2,3}",,,1,,,3)', 'an exact fit has no errors');
SELECT is((SELECT linfit_predict(linfit(x, y), '{10,100}') FROM observed), 321::float8, 'a prediction');
SELECT is((SELECT linfit_predict(linfit(x, y), '{10,NULL}') FROM observed), NULL, 'a prediction without a variable');
SELECT ok((SELECT linfit(x, y) IS NULL FROM observed WHERE false), 'no rows give no fit');
SELECT is((SELECT (linfit('{}', y)).coefficients FROM observed), '{5.2}', 'no variables give the mean');
SELECT is(listing('degree, round(r2::numeric, 3)', 'polyfit_degrees((SELECT polyfit_sums(n, n * n, 2) FROM generate_series(-2, 2) n))'),
          '0 0.000, 1 0.000, 2 1.000', 'each degree');
SELECT refuses(format('(SELECT %s FROM observed)', call), '22023') FROM unnest(ARRAY[
    'linfit(x[1:y], y)', 'linfit(array_fill(1.0, ARRAY[101]), y)', 'linfit(ARRAY[x], y)', 'linfit(x, y, -1)',
    $$linfit_predict(linfit(x, y), '{1}')$$, 'linfit(x[1:y], y) OVER (ROWS 1 PRECEDING)', $$linfit_final('\x00')$$]) call;

\ir end.psql
