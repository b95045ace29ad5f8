\echo Use "ALTER EXTENSION pg_mine UPDATE" to load this file. \quit

-- This must leave the catalog as pg_mine.sql creates it. A view pins a function's signature, so a
-- function that gains arguments is renamed and kept, and its successor gets its privileges.

COMMENT ON FUNCTION mine_pack_row IS 'unused; kept so that dumps of version 0.1.0 restore';
