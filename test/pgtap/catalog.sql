-- What the planner and the catalog know of the extension.
\ir begin.psql
SELECT plan(19);

CREATE VIEW members AS SELECT classid, objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
WHERE deptype = 'e' AND extname = 'pg_mine';
CREATE VIEW functions AS SELECT p.* FROM pg_proc p JOIN members ON objid = p.oid AND classid = 'pg_proc'::regclass;

SELECT cmp_ok((SELECT count(*) FROM functions), '>', 30::bigint, 'the functions are found');
SELECT is_empty($$SELECT pg_describe_object(classid, objid, 0) FROM members
    WHERE obj_description(objid, classid::regclass::text::name) IS NULL AND pg_describe_object(classid, objid, 0) NOT LIKE 'type %[]'$$,
    'every object has a comment');
SELECT is_empty($$SELECT proname FROM functions WHERE proname ~ '_\d_\d_\d$|pack_row'$$, 'none is kept for an earlier version');
SELECT is_empty('SELECT proname FROM functions WHERE prosecdef OR proleakproof', 'none runs with other rights');
SELECT is((SELECT array_agg(DISTINCT provolatile::text || proparallel::text) FROM functions WHERE proargtypes[0] = 'anycompatible'::regtype),
          '{su}', 'miners are stable and parallel unsafe');
SELECT is((SELECT array_agg(DISTINCT provolatile::text || proparallel::text) FROM functions WHERE proname LIKE 'poly%'),
          '{is}', 'fits are immutable and parallel safe');
SELECT is((SELECT array_agg(DISTINCT aggtranstype::regtype::text) FROM pg_aggregate WHERE aggfnoid IN (SELECT oid FROM functions WHERE proname LIKE 'poly%')),
          '{bytea,polynomial_sums}', 'their state is a real type');
SELECT is((SELECT array_agg(usable) FROM mine_devices() WHERE device = 'cpu'), '{t}', 'there is one CPU');
SELECT is(listing('name, boot_val', $$pg_settings WHERE name ~ '^pg_mine\.(device|gpus|threads|max_results|progress_interval)$'$$),
          'pg_mine.device auto, pg_mine.gpus all, pg_mine.max_results 20000000, pg_mine.progress_interval 10000, pg_mine.threads 0',
          'the defaults');
SELECT ok(boot_val::int BETWEEN 1024 AND 4194304, 'the memory limit is 4GB, or what a smaller machine has') FROM pg_settings WHERE name = 'pg_mine.memory_limit';

-- One C function serves any declaration that uses its names: with fewer of them, or in another order.
CREATE FUNCTION few(max_len int, source anycompatible, min_count bigint) RETURNS TABLE (count bigint, items text[])
AS 'pg_mine', 'pg_mine_frequent_itemsets' LANGUAGE c;
SELECT is(listing('few.*', format('few(1, %L, 2)', baskets('ab*2 a c'))), '(2,{b}), (3,{a})', 'arguments and columns are bound by name');

CREATE FUNCTION mistyped_argument(source anycompatible, min_cont bigint) RETURNS TABLE (count bigint)
AS 'pg_mine', 'pg_mine_frequent_itemsets' LANGUAGE c;
CREATE FUNCTION argument_of_other_type(source anycompatible, min_count text) RETURNS TABLE (count bigint)
AS 'pg_mine', 'pg_mine_frequent_itemsets' LANGUAGE c;
CREATE FUNCTION unknown_column(source anycompatible, min_count bigint) RETURNS TABLE (lift float8)
AS 'pg_mine', 'pg_mine_frequent_itemsets' LANGUAGE c;
CREATE FUNCTION column_of_other_type(source anycompatible, min_count bigint) RETURNS TABLE (count text)
AS 'pg_mine', 'pg_mine_frequent_itemsets' LANGUAGE c;
SELECT refuses(format('%s(%L, %L)', name, baskets('a'), '1'), '42804', '%ALTER EXTENSION%')
FROM unnest('{mistyped_argument, argument_of_other_type, unknown_column, column_of_other_type}'::text[]) name;

\ir end.psql
