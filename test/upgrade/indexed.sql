-- An index whose table has changed since it was built. An enum's values are stored as their OIDs.
CREATE TYPE drink AS ENUM ('gin', 'tonic', 'lime', 'ice');
CREATE TABLE indexed_lines WITH (autovacuum_enabled = off) AS
SELECT n / 3 AS basket, (enum_range(NULL::drink))[(hashint4(n) & 3) + 1] AS item
FROM generate_series(1, 20000) n;
CREATE INDEX ON indexed_lines USING mine (basket, item);
VACUUM indexed_lines;
DELETE FROM indexed_lines WHERE basket < 100;
INSERT INTO indexed_lines VALUES (200, 'lime');

CREATE VIEW indexed_rules AS
SELECT antecedent, consequent, count FROM association_rules('indexed_lines', 0.01, 0) ORDER BY 1, 2;

CREATE FUNCTION index_use() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE $q$EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM association_rules('indexed_lines', 0.01)$q$
    INTO plan;
    ASSERT plan -> 0 -> 'Plan' ->> 'Index' LIKE '%read from the table';
    RETURN plan -> 0 -> 'Plan' ->> 'Index';
END $$;
