-- Sequential patterns on small inputs that break other miners.
\ir begin.psql
SELECT plan(42);

SELECT is(patterns(events(input), arguments), answer, input || ': ' || arguments) FROM (VALUES
    ('a@10 b@10, a@10 b@11', 'min_count => 1, min_len => 2', 'a>b 1, ab 1'),
    ('b@11 a@10, b@10 a@10', 'min_count => 1, min_len => 2', 'a>b 1, ab 1'),
    ('a@-5 b@0, a@0 b@5', '1, min_len => 2, max_gap => 5', 'a>b 2'),
    ('a@-5 b@0, a@0 b@5', '1, min_len => 2, min_gap => 5', 'a>b 2'),
    ('a@-5 b@0, a@0 b@5', '0.5, min_len => 2, max_gap => 4', ''),
    ('a@-5 b@0, a@0 b@5', '0.5, min_len => 2, min_gap => 6', ''),
    ('a@-5 b@0, a@0 b@5', '0.5, min_len => 2, max_gap => 4.9', ''),
    ('a@-5 b@0, a@0 b@5', '1, min_len => 2, min_gap => 4.5, max_span => 1e30', 'a>b 2'),
    ('a x b, a b, a b a b', 'min_count => 2, min_len => 2', 'a>b 3'),
    ('a x b, a b, a b a b', 'min_count => 2, min_len => 2, max_skip => 0', 'a>b 2'),
    ('a x b, a x b', $$1, max_skip => 0, excluding => '{x}'$$, 'a 2, b 2'),
    ('a b c, a b c', 'min_count => 2, max_skip => 0', 'a 2, a>b 2, a>b>c 2, b 2, b>c 2, c 2'),
    ('a b c, a b c', $$min_count => 2, max_skip => 0, target => 'closed'$$, 'a>b>c 2'),
    ('a@0 a@8 b@9 c@10', '1, max_span => 2, min_len => 3', 'a>b>c 1'),
    ('x a b, y a b, b', $$min_count => 2, target => 'closed'$$, 'a>b 2, b 3'),
    ('x a b, y a b, b', $$min_count => 2, target => 'maximal'$$, 'a>b 2'),
    ('a b c, a b', $$top_k => 2, starts_with => 'b'$$, 'b 2, b>c 1'),
    ('a b c, a b', $$0.5, ends_with => 'c', containing => '{a}'$$, 'a>b>c 1, a>c 1'),
    ('a@1 b@1, a b', 'top_k => 3', 'a 2, ab 1, b 2')
) v(input, arguments, answer);

\set deep '''SELECT array_fill(7, ARRAY[2000]) FROM generate_series(1, 2)'''
SELECT is((SELECT ARRAY[count(*), max(length)] FROM spam_mine(:deep, min_count => 2)), '{2000,2000}', 'a deep pattern');
SELECT is((SELECT array_agg(length) FROM spam_mine(:deep, 1, target => 'closed')), '{2000}', 'one of them is closed');

CREATE TABLE edges AS SELECT n, '{a}'::text[] || array_fill('x'::text, ARRAY[n]) || '{b}' items FROM unnest('{31,63,64,5000}'::int[]) n;
SELECT is(patterns('edges', $$min_count => 1, min_len => 2, excluding => '{x}'$$ || gap), 'a>b ' || count, 'word edges' || gap)
FROM (VALUES ('', 4), (', max_gap => 64', 2), (', max_gap => 65', 3)) v(gap, count);
SELECT is(patterns('edges', $$1, max_len => 2, starts_with => 'a', ends_with => 'b'$$), 'a>b 4', 'word edges with all steps kept');

SELECT is(listing('antecedent, consequent, count, confidence::real, lift::real',
                  format('sequential_rules(%L, 0.25, 0, min_len => 3, ends_with => $$c$$, starts_with => $$a$$)', events('a b c, b a c, a b, c a b'))),
          '{a} -> {b} {c} 1 0.33333334 0.44444445', 'a rule''s definition');

SELECT is(patterns($$VALUES (1, 1, '{b,a}'::text[]), (1, 2, '{}'), (1, 3, NULL), (1, 4, '{c}'), (2, 1, NULL)$$, '0.5, min_len => 3, max_skip => ' || skip),
          answer, 'empty steps count') FROM (VALUES (2, 'ab>c 1'), (1, '')) v(skip, answer);
SELECT is(patterns(format($$SELECT 1, 1, item, tie FROM unnest('{a,b,c,d}'::text[], ARRAY[%s, NULL]) u(item, tie)$$, ties),
                   $$1, min_len => 4, order_col => 'tie'$$), 'a>b>c>d 1', 'NULL comes after ' || ties)
FROM unnest(ARRAY[$$'-infinity', now(), 'infinity'$$, $$'-infinity', current_date, 'infinity'$$, $$1::float8, 'infinity', 'NaN'$$,
                  '9223371999999999936, 9223371999999999938, 9223372036854775807', '-9223372036854775808, 9223372036854775806, 9223372036854775807']) ties;
SELECT refuses($$spam_mine('SELECT 1, 1, 1, 9223371999999999937 tie', 1, order_col => 'tie')$$, '54000', '%numeric%');

-- Nobody who takes the detour goes straight from h to p, so it cannot stand for that path.
SELECT is(patterns(baskets(input), arguments), answer, input || ': ' || arguments) FROM (VALUES
    ('hp*900 hcp*100', $$0.1, max_skip => 0, target => 'maximal'$$, 'h>c>p 100, h>p 900'),
    ('hp*900 hcp*100', $$0.1, max_gap => 1, target => 'maximal'$$, 'h>c>p 100, h>p 900'),
    ('hp*900 hcp*100', $$0.1, max_gap => 2, target => 'maximal'$$, 'h>c>p 100'),
    ('hp*100 hcp*100', $$0.1, max_skip => 0, target => 'closed'$$, 'h 200, h>c>p 100, h>p 100, p 200'),
    ('hpxhcp*9 hpyhcp*9', $$1, max_skip => 0, target => 'closed'$$, 'h>c>p 18')
) v(input, arguments, answer);
SELECT is(listing('sequence_id, times', $$sequence_matches('VALUES (''{x,a,NULL,b,b}''::text[]), (''{b,a}'')', '{a,b}', '{1,2}')$$), '1 {2,4}', 'positions as times');
SELECT is(listing('sequence_id', format($$sequence_matches(%L, '{a,z}', '{1,2}')$$, events('a b'))), '', 'an unknown item matches nowhere');

\ir end.psql
