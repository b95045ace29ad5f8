\echo Use "ALTER EXTENSION pg_mine UPDATE" to load this file. \quit

-- This must leave the catalog as pg_mine.sql creates it. A view pins a function's signature, so a
-- function that gains arguments is renamed and kept, and its successor gets its privileges.

COMMENT ON FUNCTION mine_pack_row IS 'unused; kept so that dumps of version 0.1.0 restore';

CREATE FUNCTION related_items(
    source anycompatible,
    k int DEFAULT 10,
    min_count bigint DEFAULT NULL,
    rank_by text DEFAULT 'cosine',
    excluding text[] DEFAULT NULL,
    for_items text[] DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    item text, rank int, related text, count bigint, confidence float8, lift float8, cosine float8,
    item_count bigint, related_count bigint, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_related_items'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION related_items IS 'the items that each item is most often bought with';

CREATE FUNCTION recommend_all(
    rules anycompatible,
    baskets "any",
    k int DEFAULT 10,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    basket_id text, rank int, item text, confidence float8, lift float8, because text[])
AS 'MODULE_PATHNAME', 'pg_mine_recommend_all'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION recommend_all IS 'the items that stored rules suggest for each of many baskets';

CREATE FUNCTION one_hot_items(record) RETURNS text[]
AS 'MODULE_PATHNAME', 'pg_mine_one_hot_items'
LANGUAGE c STABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION one_hot_items IS 'the names of a row''s columns that are true or not 0';
