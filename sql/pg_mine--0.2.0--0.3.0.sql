\echo Use "ALTER EXTENSION pg_mine UPDATE" to load this file. \quit

-- This must leave the catalog as pg_mine.sql creates it. Views, SQL bodies and grants refer to a
-- function by its OID, so a function that changes keeps its row in pg_proc, which is edited.
--
-- The build fills in the lines with an @ from signatures.txt.
--
-- A user may have put functions and operators into the extension's schema, and this runs as a
-- superuser. So the block resolves names in pg_catalog alone.

DO LANGUAGE plpgsql $$
DECLARE
    old_path pg_catalog.text := pg_catalog.current_setting('search_path');
    members pg_catalog.oid[];
    old pg_catalog.record;
    template pg_catalog.regprocedure;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    members := ARRAY(
        SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
        WHERE classid = 'pg_proc'::regclass AND refclassid = 'pg_extension'::regclass
            AND deptype = 'e' AND extname = 'pg_mine');

    -- New arguments go after the last input, and have defaults, which the planner fills in for
    -- stored calls. Only CREATE FUNCTION can parse a default, so they are copied from a template.
    FOR old IN
        SELECT oid, pronamespace::regnamespace AS schema, probin, prosrc, added
        FROM pg_proc JOIN (VALUES
            -- @gains
            ('polyfit_interval', 'weight float8 DEFAULT NULL')
        ) AS growth(proname, added) USING (proname)
        WHERE oid = ANY (members)
    LOOP
        EXECUTE format('CREATE FUNCTION %s.mine_template(%s) RETURNS %s AS %L, %L LANGUAGE c',
            old.schema,
            regexp_replace(pg_get_function_arguments(old.oid), '(?=, OUT |$)', ', ' || old.added),
            pg_get_function_result(old.oid), old.probin, old.prosrc);
        SELECT oid INTO STRICT template FROM pg_proc
        WHERE proname = 'mine_template' AND pronamespace = old.schema AND probin = old.probin;
        UPDATE pg_proc
        SET (pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames,
             proargdefaults) = (
            SELECT pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames,
                   proargdefaults
            FROM pg_proc WHERE oid = template)
        WHERE oid = old.oid;
        EXECUTE format('DROP FUNCTION %s', template);
    END LOOP;

    -- The state of a fit becomes a bytea, whose text is exact under any setting.
    UPDATE pg_aggregate SET aggtranstype = 'bytea'::regtype
    WHERE aggfnoid = ANY (members) AND aggtranstype = 'float8[]'::regtype;
    UPDATE pg_proc
    SET proargtypes = array_to_string(array_fill('bytea'::regtype::oid, ARRAY[states])
                                      || (proargtypes::oid[])[states:], ' ')::oidvector,
        prorettype = CASE WHEN returns_state THEN 'bytea'::regtype::oid ELSE prorettype END
    FROM (VALUES
        ('polyfit_step', 1, true), ('polyfit_combine', 2, true), ('polyfit_final', 1, false),
        ('polyfit_model_final', 1, false), ('polyfit_sums_final', 1, false)
    ) AS support(name, states, returns_state)
    WHERE oid = ANY (members) AND proname = name;

    -- These leave the extension. One that a user's view or function calls stays in the database
    -- as a function of its own, which pg_dump then writes out.
    FOR old IN
        SELECT oid::regprocedure AS function FROM pg_proc
        WHERE oid = ANY (members) AND (proname LIKE '%\_0\_1\_0' OR proname = 'mine_pack_row')
    LOOP
        EXECUTE format('ALTER EXTENSION pg_mine DROP FUNCTION %s', old.function);
        IF NOT EXISTS (SELECT FROM pg_depend
                       WHERE refclassid = 'pg_proc'::regclass AND refobjid = old.function) THEN
            EXECUTE format('DROP FUNCTION %s', old.function);
        END IF;
    END LOOP;
    PERFORM set_config('search_path', old_path, true);
END $$;

CREATE OR REPLACE FUNCTION mine_prepare_shards(source regclass)
RETURNS regclass
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    helper text;
    key_type text;
    key_collation text;
    shard_count int;
    spelling text;
    shard bigint;
    keys text[] := '{}';
    shards bigint[] := '{}';
BEGIN
    -- The names of the helper's shards must fit 63 bytes, so a long name's hash stands in for it.
    IF to_regclass('pg_dist_partition') IS NOT NULL THEN
        SELECT format('%s.%I', relnamespace::regnamespace,
                      CASE WHEN octet_length(relname) > 40 THEN md5(relname) ELSE relname::text END
                      || '_mine_shards'),
               format_type(atttypid, -1), 'COLLATE ' || nullif(attcollation, 0)::regcollation,
               (SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = source)
        INTO helper, key_type, key_collation, shard_count
        FROM pg_dist_partition JOIN pg_class c ON c.oid = logicalrelid
        JOIN pg_attribute ON attrelid = c.oid AND attname = column_to_column_name(c.oid, partkey)
        WHERE c.oid = source AND partmethod = 'h';
    END IF;
    IF helper IS NULL THEN
        RAISE wrong_object_type USING MESSAGE = format('Citus does not distribute %s', source),
            HINT = 'Call create_distributed_table first. Foreign partitions need no preparation.';
    END IF;

    -- An earlier helper may have other shards or another key. Any other table of that name stays.
    IF ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(helper) AND attnum > 0
             ORDER BY attnum) = '{key, shard_id}' THEN
        EXECUTE format('DROP TABLE %s', helper);
    END IF;
    EXECUTE format('CREATE TABLE %s (key %s %s, shard_id bigint)', helper, key_type, key_collation);
    PERFORM create_distributed_table(helper::regclass, 'key', colocate_with => source::text);
    EXECUTE format('GRANT SELECT ON %s TO PUBLIC', helper);

    -- Everyone may read the helper, so its keys are made up: numbers, uuids or dates, whichever the
    -- type accepts. Among so many, a shard of the usual size is all but certain to get one.
    FOR spelling IN
        SELECT unnest(ARRAY[n::text, md5(n::text), (date '2000-01-01' + n)::text])
        FROM generate_series(1, 40 * shard_count) n
    LOOP
        BEGIN
            EXECUTE format('SELECT get_shard_id_for_distribution_column($1, $2::%s)', key_type)
            INTO shard USING source, spelling;
        EXCEPTION WHEN data_exception OR check_violation THEN
            CONTINUE;
        END;
        CONTINUE WHEN shard = ANY (shards);
        keys := keys || spelling;
        shards := shards || shard;
        EXIT WHEN cardinality(shards) = shard_count;
    END LOOP;
    EXECUTE format('INSERT INTO %s SELECT unnest($1)::%s, unnest($2)', helper, key_type)
    USING keys, shards;
    IF cardinality(shards) < shard_count THEN
        RAISE NOTICE 'found no key for % of the % shards, so calls will read the rows of %',
            shard_count - cardinality(shards), shard_count, source;
    END IF;
    RETURN helper;
END
$$;

-- @new_functions
