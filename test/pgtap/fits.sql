-- Polynomial fits.
\ir begin.psql
SELECT plan(206);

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

-- A cubic over the epoch seconds of one hour has no coefficients that a float8 can hold.
CREATE TABLE readings AS SELECT 1750000000 + 60 * n AS x, 25 + 5 * sin(n / 9.0) AS y FROM generate_series(0, 59) n;
SELECT refuses(format('(SELECT %s FROM readings)', call), '22003', '%polyfit_model%') FROM unnest(ARRAY[
    'polyfit(x, y, 3)', 'polyfit(ARRAY[x], ARRAY[y], 3)', 'polyfit(x, y, 3, 2)', 'polyfit(x, y, 3) OVER (ROWS 30 PRECEDING)']) call;
SELECT ok((m).coefficients IS NULL AND (m).std_errors IS NULL AND abs(polyfit_predict(m, 1750000600) - polyval(near_0, 600)) < 1e-9,
          'a model has none, and still predicts')
FROM (SELECT ARRAY[polyfit_model(x, y, 3), polyfit_solve(polyfit_sums(x, y, 3))] models, polyfit(x - 1750000000, y, 3) near_0 FROM readings) fit,
     LATERAL (SELECT unnest(models) m) each;
SELECT ok(max(abs(polyval((m).coefficients, x) - polyfit_predict(m, x))) < 0.01, 'a parabola there is within a thousandth of the spread')
FROM readings, (SELECT polyfit_model(x, y, 2) m FROM readings) fit;
SELECT is(polyfit(x, 2 * x::float8, 1), '{0,2}', 'exact coefficients stay') FROM epochs;
SELECT is(polyfit(x, y, 0)::real[], '{0.3}', 'and so does a mean of nearly equal values') FROM (VALUES (1, 0.3), (2, 0.1::float8 + 0.2)) v(x, y);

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

-- The scatter grows with x, as in a calibration. A new point adds its own variance, sd^2 / weight, to the curve's.
CREATE TABLE calibration AS SELECT polyfit_sums(x, y, 1, 1.0 / x / x) weighted, polyfit_sums(x, y, 1) plain, polyfit_sums(x, y, 1, 1) ones
FROM unnest('{1,5,10,50,100,500,1000}'::float8[], '{1.1,4.8,10.4,48,103,520,960}'::float8[]) p(x, y);
SELECT ok(conf_low < fit AND pred_low IS NULL AND pred_high IS NULL, 'a weighted fit has no band for a point of unknown weight')
FROM calibration, polyfit_interval(weighted, 500);
SELECT ok(abs(sqrt((pred_high - fit) ^ 2 - (conf_high - fit) ^ 2) / (2.5705818356363 * (polyfit_solve(sums)).residual_sd / sqrt(weight)) - 1) < 1e-9,
          'the band for a point of weight ' || weight)
FROM calibration, LATERAL (VALUES (weighted, 4e-6::float8), (plain, 4)) v(sums, weight), polyfit_interval(sums, 500, weight => weight);
SELECT is(polyfit_interval(ones, 500)::text, polyfit_interval(plain, 500, weight => 1)::text, 'weights of 1 are no weights') FROM calibration;
SELECT refuses(format('(SELECT polyfit_interval(plain, 1, weight => %L) FROM calibration)', weight), '22023') FROM unnest('{0, -1, NaN}'::text[]) weight;

-- Forged states
CREATE TABLE state AS SELECT polyfit_step(polyfit_step(NULL, 0::float8, 1, 1), 1::float8, 3, 1) s;
SELECT is(polyfit_final(polyfit_combine(s, polyfit_step(s, 2::float8, 5, 1))), '{1,2}', 'a true state works outside an aggregate') FROM state;

-- After the 20 bytes of an array's header come doubles, which are stored with the lowest byte first.
CREATE FUNCTION forge(s bytea, place int, number float8) RETURNS bytea RETURN overlay(s PLACING
    (SELECT string_agg(substr(float8send(number), n, 1), '' ORDER BY n DESC) FROM generate_series(1, 8) n) FROM 13 + 8 * place);
SELECT is(forge(s, 2, 1), s, 'the second double is the degree') FROM state;
SELECT refuses(format('(SELECT %s FROM state)', replace(call, '?', forged)), '22023')
FROM unnest(ARRAY['polyfit_final(?)', 'polyfit_model_final(?)', 'polyfit_combine(s, ?)', 'polyfit_combine(?, s)', 'polyfit_step(?, 1::float8, 1, 1)']) call,
     unnest(ARRAY[$$''$$, $$'abc'$$, 'substr(s, 1, 180)', 's || float8send(1)', 'set_byte(s, 0, 2)', 'set_byte(s, 4, 32)', 'forge(s, 2, 15)',
                  $$forge(s, 2, 'NaN')$$, 'forge(s, 4, 1e9)', 'forge(forge(s, 4, 8), 5, 8)', 'forge(s, 5, -1)']) forged;
CREATE TABLE shifted AS SELECT 0 AS four_bytes, s FROM state;
SELECT is(polyfit_final(polyfit_combine(s, s)), '{1,2}', 'a state need not lie where a double may') FROM shifted;

CREATE FUNCTION survives(s bytea) RETURNS boolean AS $$
BEGIN
    PERFORM polyfit_model_final(polyfit_combine(s, polyfit_step(s, '{5,6}'::float8[], '{7,8}', 1)));
    RETURN true;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN true;
END $$ LANGUAGE plpgsql;
SELECT ok(bool_and(survives(forge(s, place, forged))), 'no single forged number does harm')
FROM (SELECT polyfit_step(s, '{2,3}'::float8[], '{5,7}', 1) s FROM state) state, generate_series(1, (length(s) - 20) / 8) place,
     unnest('{NaN, Infinity, -Infinity, 0, -1, 0.5, 1e308, 5e-324}'::float8[]) forged;

\ir end.psql
