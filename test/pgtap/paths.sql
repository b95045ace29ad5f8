-- The edges of cohorts, next steps and episodes. test/python has the seeded cases.
\ir begin.psql
SELECT plan(33);

CREATE TABLE visits (id, at, page, week) AS
VALUES (1, 1, 'a', 1), (1, 9, 'b', 2), (2, 8, 'a', 2), (2, 9, 'x', 2), (2, 10, 'b', 2), (3, 1, 'b', 1);
CREATE VIEW steps AS SELECT id, at, page FROM visits;

SELECT is(listing('group_id, step, count', $$funnel_by('visits', 'week', '{a,b}')$$), '1 1 1, 1 2 1, 2 1 1, 2 2 1', 'a cohort takes whole sequences');
SELECT is(listing('group_id, step, count', $$funnel_by('visits', 'week', '{a,b}') WHERE group_id = '1'$$), '1 1 1, 1 2 1',
          'a condition on the cohort keeps its later events');
SELECT is(listing('f.*', $$funnel_matches('steps', '{a,b}', without => '{x}') f$$), '(1,2,"{1,9}"), (2,1,{8})', 'without');
SELECT is(listing('count', $$funnel('steps', '{a,b}', excluding => '{x}', max_skip => 0)$$), '2, 2', 'excluding');
SELECT is(listing('step, count', $$funnel('steps', '{a,x,b}', max_gap => ARRAY[1, 0])$$), '1 2, 2 1, 3 0', 'a bound for each step');
SELECT is(listing('previous, next, count', format('next_steps(%L)', events('a b a b'))), '{a} b 2, {b} 1, {b} a 1, {} a 1', 'occurrences count');
SELECT is(listing('next', format('next_steps(%L)', events('b@1 a@1'))), ', a + b', 'a step of two items');
SELECT is(listing('pattern, count, prefix_count', $$episodes('VALUES (1, ''a''), (2, ''a''), (3, ''b''), (9, ''c'')', 5, min_count => 2, min_lift => 0)$$),
          '{a} -> {b} 2 2', 'heads count');
SELECT is(listing('1', call), '', call) FROM unnest(ARRAY[
    $$next_steps('TABLE steps LIMIT 0')$$, $$episodes('TABLE steps LIMIT 0', 1)$$, $$funnel_by('TABLE visits LIMIT 0', 'week', '{a}')$$]) call;

SELECT refuses(call, state) FROM (VALUES
    ($$funnel('steps', '{a,b}', max_gap => ARRAY[1, 2])$$, '22023'),
    ($$funnel('steps', '{a,b}', min_gap => ARRAY[-1])$$, '22023'),
    ($$funnel_by('visits', 'absent', '{a}')$$, '42703'),
    ($$funnel_by('visits', NULL, '{a}')$$, '22023'),
    ($$funnel_matches('steps', '{}')$$, '22023'),
    ($$next_steps('steps', 0)$$, '22023'),
    ($$episodes('steps', NULL::int)$$, '22023'),
    ($$episodes('steps', -1)$$, '22023'),
    ($$episodes('steps', 1, max_len => 1)$$, '22023'),
    ($$episodes('SELECT now(), 1', 5)$$, '22023'),
    ($$episodes('visits', 1)$$, '42804')
) v(call, state);

\ir end.psql
