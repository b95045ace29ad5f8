-- Polynomial fits.
\ir begin.psql

CREATE TABLE epochs AS SELECT 1700000000 + n AS x, 3 * n * n + 2 * n + 1 AS y FROM generate_series(0, 4) n;
SELECT is(array_agg(polyfit_predict(m, x) ORDER BY x), '{1,6,17,34,57}', 'timestamps as x')
FROM epochs, (SELECT polyfit_model(x, y, 2) m FROM epochs) fit;

SELECT is(polyfit(x, y, degree), answer::float8[], points) FROM (VALUES
    ('{2,2}', '{1,3}', 1, NULL, 'too few distinct x'),
    ('{2,2}', '{1,3}', 0, '{2}', 'enough for degree 0'),
    ('{0,1,NULL,2}', '{1,3,9,NULL}', 1, '{1,2}', 'NULLs are skipped'),
    ('{0,1,2}', '{1,NaN,3}', 1, '{NaN,NaN}', 'NaN'),
    ('{0,Infinity,2}', '{1,2,3}', 1, '{NaN,NaN}', 'infinity'),
    ('{0,1,2}', '{1e300,2e300,3e300}', 1, '{1e300,1e300}', 'huge y')
) v(xs, ys, degree, answer, points), unnest(xs::float8[], ys::float8[]) p(x, y) GROUP BY answer, points;

SELECT is(polyfit(x, x, 1), NULL, 'no rows') FROM generate_series(1, 0) x;
SELECT is((SELECT polyfit(x, y, 1, w) FROM (VALUES (0, 0, 1), (1, 5, 4), (2, 1, 1), (3, 9, 0), (4, 9, NULL)) v(x, y, w)),
          (SELECT polyfit(x, y, 1) FROM unnest('{0,1,1,1,1,2}'::int[], '{0,5,5,5,5,1}'::int[]) v(x, y)), 'weight 4 is four rows');
SELECT is(polyfit(x::float8[], y::float8[], 1, w::float8[]), '{1,2}', 'chunks with gaps')
FROM (VALUES ('{0,NULL,7}', '{1,5,7}', '{1,1,0}'), (NULL, '{1}', '{1}'), ('{}', '{}', '{}'), ('{1,2}', '{3,5}', '{2,3}')) v(x, y, w);
SELECT is(array_agg(slope::real ORDER BY x), '{NULL,3,4,6}', 'a moving window')
FROM (SELECT x, (polyfit(x, x * x, 1) OVER (ORDER BY x ROWS 2 PRECEDING))[2] slope FROM generate_series(1, 4) x) w;
SELECT ok(max(abs(ours - theirs)) < 1e-12, 'a growing window agrees with regr_slope')
FROM (SELECT (polyfit(x, sin(x), 1) OVER w)[2] ours, regr_slope(sin(x), x) OVER w theirs FROM generate_series(1, 700) x WINDOW w AS (ORDER BY x)) w;
SELECT is(polyfit(x, abs(x), 1) FILTER (WHERE x < 0), '{0,-1}', 'FILTER') FROM generate_series(-4, 4) x;
SELECT is(ROW(std_errors, r2, residual_sd, n)::text, '(,1,,2)', 'an exact fit has no errors to estimate')
FROM (SELECT (polyfit_model(x, x, 1)).* FROM generate_series(1, 2) x) m;
SELECT is(ARRAY[polyval('{}', 2), polyval('{1,NULL}', 2), polyval('{1,1}', 'Infinity')], '{0,NULL,Infinity}', 'polyval at the edges');

SELECT refuses(format('(SELECT %s FROM generate_series(1, 3) x)', call), '22023') FROM unnest(ARRAY[
    'polyfit(x, x, 16)', 'polyfit(x, x, -1)', 'polyfit(x, x, NULL)', 'polyfit(x, x, x)', 'polyfit(x, x, 1, -1)',
    'polyfit(ARRAY[x], ARRAY[x, x], 1)', 'polyfit(ARRAY[x], ARRAY[x], 1, ARRAY[-1])', $$polyval('{{1},{2}}', 1)$$,
    $$polyfit_predict(ROW(NULL, NULL, 1, 1, 1, 0, 0, '{1}'), 1)$$, $$polyfit_predict(ROW(NULL, NULL, 1, 1, 1, 0, 1, '{1,NULL}'), 1)$$,
    $$polyfit_predict(ROW(NULL, NULL, 1, 1, 1, 0, 1, NULL), 1)$$, $$polyfit_predict(ROW(NULL, NULL, 1, 1, 1, 0, 1, '{}'), 1)$$]) call;

-- Stored sums
CREATE TABLE sums AS SELECT polyfit_sums(x, y, 2) s, polyfit_sums(ARRAY[x], ARRAY[y], 2) FILTER (WHERE y < 9) two,
                            polyfit_sums(x, NULL, 2) none, polyfit_sums(x, 'NaN', 2) bad FROM epochs;
SELECT is(polyfit_slope(polyfit_solve(s), 1700000001, nth), answer::float8, 'derivative ' || nth)
FROM sums, (VALUES (0, 6), (1, 8), (2, 6), (3, 0), (2147483647, 0)) v(nth, answer);
SELECT is(ARRAY[polyfit_solve(two), polyfit_solve(none), polyfit_solve(NULL)]::text, '{NULL,NULL,NULL}', 'too few points') FROM sums;
SELECT is(concat(polyfit_interval(two, 1700000001, degree => 1), polyfit_interval(two, 1), polyfit_interval(s, NULL), polyfit_interval(bad, 1)),
          '(6,,,,)(,,,,)(,,,,)(NaN,NaN,NaN,NaN,NaN)', 'intervals that are not defined') FROM sums;
SELECT is((polyfit_solve(polyfit_sums(part))).n, 7::bigint, 'a merge skips NULL') FROM sums, unnest(ARRAY[NULL, none, s, two]) part;
SELECT is((polyfit_solve(polyfit_sums(part))).coefficients, '{NaN,NaN,NaN}', 'and keeps NaN') FROM sums, unnest(ARRAY[s, bad]) part;
SELECT is((polyfit_solve(polyfit_sums(x, x, 1)::text::polynomial_sums)).n, 3::bigint, 'sums that overflow can be read back')
FROM unnest('{-1.7e308, 1.7e308, 1.7e308}'::float8[]) x;
SELECT refuses(format('(SELECT %s FROM sums)', call), '22023') FROM unnest(ARRAY[
    'polyfit_solve(s, 3)', 'polyfit_solve(s, -1)', 'polyfit_interval(s, 1, 1)', 'polyfit_interval(s, 1, 95)', $$polyfit_interval(s, 1, 'NaN')$$,
    'polyfit_slope(polyfit_solve(s), 1, -1)', 'polyfit_merge(s, (SELECT polyfit_sums(1, 1, 1)))']) call;
SELECT refuses($$(SELECT ('2' || substr(s::text, 2))::polynomial_sums FROM sums)$$, '22P02', 'Install the version%');
SELECT refuses($$(SELECT (s::text || ',1')::polynomial_sums FROM sums)$$, '22P02');
SELECT refuses('(SELECT polyfit(x, x, x) OVER (ROWS 1 PRECEDING) FROM generate_series(1, 3) x)', '22023');

-- Forged states
CREATE TABLE state AS SELECT polyfit_step(polyfit_step(NULL, 0::float8, 1, 1), 1::float8, 3, 1) s;
SELECT is(polyfit_final(polyfit_combine(s, polyfit_step(s, 2::float8, 5, 1))), '{1,2}', 'a true state works outside an aggregate') FROM state;
SELECT refuses(format('(SELECT %s FROM state)', replace(call, '?', forged)), '22023')
FROM unnest(ARRAY['polyfit_final(?)', 'polyfit_model_final(?)', 'polyfit_combine(s, ?)', 'polyfit_combine(?, s)', 'polyfit_step(?, 1::float8, 1, 1)']) call,
     unnest(ARRAY[$$'{}'$$, $$'{1,2,3}'$$, 's[:20]', 's || 1::float8', 'ARRAY[s, s]', 's[:9] || NULL::float8 || s[11:]', $$s[:1] || '{15}' || s[3:]$$,
                  $$s[:1] || '{NaN}' || s[3:]$$, $$s[:3] || '{1e9}' || s[5:]$$, $$s[:4] || s[4] || s[6:]$$, $$s[:4] || '{-1}' || s[6:]$$]) forged;

CREATE FUNCTION survives(s float8[], place int, forged float8) RETURNS boolean AS $$
BEGIN
    s[place] := forged;
    PERFORM polyfit_model_final(polyfit_combine(s, polyfit_step(s, '{5,6}'::float8[], '{7,8}', 1)));
    RETURN true;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN true;
END $$ LANGUAGE plpgsql;
SELECT ok(bool_and(survives(s, place, forged)), 'no single forged number does harm')
FROM (SELECT polyfit_step(s, '{2,3}'::float8[], '{5,7}', 1) s FROM state) state, generate_subscripts(s, 1) place,
     unnest('{NaN, Infinity, -Infinity, 0, -1, 0.5, 1e308, 5e-324}'::float8[]) forged;

\ir end.psql
