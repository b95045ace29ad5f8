\echo Use "CREATE EXTENSION pg_mine" to load this file. \quit

-- The miners read tables under the caller's snapshot, so they are stable. A source may call any
-- function, so they are parallel unsafe; their own reading still uses parallel workers.

CREATE FUNCTION mine_planner_support(internal) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_planner_support'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION mine_planner_support(internal)
IS 'internal: gives a miner in FROM a scan of its own';

CREATE FUNCTION mine_rows_support(internal) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_rows_support'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION mine_rows_support(internal) IS 'internal: estimates rows from top_k or k';

-- The build puts the functions of signatures.txt in place of the next line.
-- @functions

-- Helpers for rules and items

CREATE FUNCTION rule_measures(
    count bigint, antecedent_count bigint, consequent_count bigint, total bigint,
    OUT jaccard float8, OUT cosine float8, OUT kulczynski float8, OUT zhang float8,
    OUT odds_ratio float8, OUT chi_squared float8, OUT p_value float8)
AS 'MODULE_PATHNAME', 'pg_mine_rule_measures'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50;
COMMENT ON FUNCTION rule_measures(bigint, bigint, bigint, bigint)
IS 'further measures of a rule, from its counts';

CREATE FUNCTION to_items(record) RETURNS text[]
AS 'MODULE_PATHNAME', 'pg_mine_to_items'
LANGUAGE c STABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION to_items(record) IS 'a wide row as a basket';

CREATE FUNCTION one_hot_items(record) RETURNS text[]
AS 'MODULE_PATHNAME', 'pg_mine_one_hot_items'
LANGUAGE c STABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION one_hot_items(record) IS 'the names of a row''s columns that are true or not 0';

CREATE FUNCTION rules_dot_step(internal, text[], text[], float8) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_rules_dot_step'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION rules_dot_step(internal, text[], text[], float8)
IS 'transition function of rules_dot';

CREATE FUNCTION rules_dot_final(internal) RETURNS text
AS 'MODULE_PATHNAME', 'pg_mine_rules_dot_final'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION rules_dot_final(internal) IS 'final function of rules_dot';

CREATE AGGREGATE rules_dot(antecedent text[], consequent text[], weight float8) (
    SFUNC = rules_dot_step, STYPE = internal, FINALFUNC = rules_dot_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE rules_dot(text[], text[], float8) IS 'rules as a Graphviz graph';

-- Polynomial fits

CREATE TYPE polynomial_fit AS (
    coefficients float8[], std_errors float8[], r2 float8, residual_sd float8, n bigint,
    center float8, scale float8, scaled_coefficients float8[]);
COMMENT ON TYPE polynomial_fit IS 'a fitted polynomial with its statistics';

CREATE FUNCTION polyfit_step(bytea, float8, float8, int) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_row'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION polyfit_step(bytea, float8, float8, int)
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_step(bytea, float8, float8, int, float8) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_row'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION polyfit_step(bytea, float8, float8, int, float8)
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_step(bytea, float8[], float8[], int) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_arrays'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION polyfit_step(bytea, float8[], float8[], int)
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_step(bytea, float8[], float8[], int, float8[]) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_arrays'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION polyfit_step(bytea, float8[], float8[], int, float8[])
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_combine(bytea, bytea) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_combine'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION polyfit_combine(bytea, bytea)
IS 'combine function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_final(bytea) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_coefficients'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_final(bytea) IS 'final function of polyfit';

CREATE FUNCTION polyfit_model_final(bytea) RETURNS polynomial_fit
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_model'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_model_final(bytea) IS 'final function of polyfit_model';

CREATE TYPE polynomial_sums;

CREATE FUNCTION polynomial_sums_in(cstring) RETURNS polynomial_sums
AS 'MODULE_PATHNAME', 'pg_mine_sums_in'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION polynomial_sums_in(cstring) IS 'input function of polynomial_sums';

CREATE FUNCTION polynomial_sums_out(polynomial_sums) RETURNS cstring
AS 'MODULE_PATHNAME', 'pg_mine_sums_out'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION polynomial_sums_out(polynomial_sums) IS 'output function of polynomial_sums';

CREATE FUNCTION polynomial_sums_receive(internal) RETURNS polynomial_sums
AS 'MODULE_PATHNAME', 'pg_mine_sums_receive'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION polynomial_sums_receive(internal) IS 'binary input function of polynomial_sums';

CREATE FUNCTION polynomial_sums_send(polynomial_sums) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_sums_send'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION polynomial_sums_send(polynomial_sums)
IS 'binary output function of polynomial_sums';

CREATE TYPE polynomial_sums (
    INPUT = polynomial_sums_in, OUTPUT = polynomial_sums_out, RECEIVE = polynomial_sums_receive,
    SEND = polynomial_sums_send, ALIGNMENT = double, STORAGE = main);
COMMENT ON TYPE polynomial_sums IS 'all that a polynomial fit needs to know of its points';

CREATE FUNCTION polyfit_sums_final(bytea) RETURNS polynomial_sums
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_sums'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION polyfit_sums_final(bytea) IS 'final function of polyfit_sums';

CREATE FUNCTION polyfit_merge(polynomial_sums, polynomial_sums) RETURNS polynomial_sums
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_merge'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION polyfit_merge(polynomial_sums, polynomial_sums)
IS 'transition function that merges polynomial_sums';

CREATE FUNCTION polyfit_window_add(internal, float8, float8, int) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_add_row'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
COMMENT ON FUNCTION polyfit_window_add(internal, float8, float8, int)
IS 'adds a row to the moving frame of a fit';

CREATE FUNCTION polyfit_window_add(internal, float8, float8, int, float8) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_add_row'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
COMMENT ON FUNCTION polyfit_window_add(internal, float8, float8, int, float8)
IS 'adds a row to the moving frame of a fit';

CREATE FUNCTION polyfit_window_add(internal, float8[], float8[], int) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_add_arrays'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION polyfit_window_add(internal, float8[], float8[], int)
IS 'adds a row to the moving frame of a fit';

CREATE FUNCTION polyfit_window_add(internal, float8[], float8[], int, float8[]) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_add_arrays'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION polyfit_window_add(internal, float8[], float8[], int, float8[])
IS 'adds a row to the moving frame of a fit';

CREATE FUNCTION polyfit_window_remove(internal, "any", "any", int) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_remove'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
COMMENT ON FUNCTION polyfit_window_remove(internal, "any", "any", int)
IS 'removes the oldest row from the moving frame of a fit';

CREATE FUNCTION polyfit_window_remove(internal, "any", "any", int, "any") RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_remove'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
COMMENT ON FUNCTION polyfit_window_remove(internal, "any", "any", int, "any")
IS 'removes the oldest row from the moving frame of a fit';

CREATE FUNCTION polyfit_window_final(internal) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_coefficients'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_window_final(internal) IS 'final function of polyfit in a moving frame';

CREATE FUNCTION polyfit_model_window_final(internal) RETURNS polynomial_fit
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_model'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_model_window_final(internal)
IS 'final function of polyfit_model in a moving frame';

CREATE FUNCTION polyfit_sums_window_final(internal) RETURNS polynomial_sums
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_window_sums'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_sums_window_final(internal)
IS 'final function of polyfit_sums in a moving frame';

CREATE AGGREGATE polyfit(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8, float8, int)
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8, float8, int, float8)
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8[], float8[], int)
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8[], float8[], int, float8[])
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit_model(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8, float8, int)
IS 'a least-squares polynomial with its statistics';

CREATE AGGREGATE polyfit_model(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8, float8, int, float8)
IS 'a least-squares polynomial with its statistics';

CREATE AGGREGATE polyfit_model(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8[], float8[], int)
IS 'a least-squares polynomial with its statistics';

CREATE AGGREGATE polyfit_model(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8[], float8[], int, float8[])
IS 'a least-squares polynomial with its statistics';

CREATE AGGREGATE polyfit_sums(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_sums_final, MFINALFUNC = polyfit_sums_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(float8, float8, int)
IS 'the sums of a fit, to store, merge and solve';

CREATE AGGREGATE polyfit_sums(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_sums_final, MFINALFUNC = polyfit_sums_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(float8, float8, int, float8)
IS 'the sums of a fit, to store, merge and solve';

CREATE AGGREGATE polyfit_sums(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_sums_final, MFINALFUNC = polyfit_sums_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(float8[], float8[], int)
IS 'the sums of a fit, to store, merge and solve';

CREATE AGGREGATE polyfit_sums(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = bytea, SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_sums_final, MFINALFUNC = polyfit_sums_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(float8[], float8[], int, float8[])
IS 'the sums of a fit, to store, merge and solve';

CREATE AGGREGATE polyfit_sums(sums polynomial_sums) (
    SFUNC = polyfit_merge, STYPE = polynomial_sums, SSPACE = 512, COMBINEFUNC = polyfit_merge,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(polynomial_sums) IS 'the sums of all their points together';

CREATE FUNCTION polyfit_solve(sums polynomial_sums, degree int DEFAULT NULL) RETURNS polynomial_fit
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_solve'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_solve(polynomial_sums, int) IS 'the fit that some sums give';

CREATE FUNCTION polyfit_interval(
    sums polynomial_sums, x float8, level float8 DEFAULT 0.95, degree int DEFAULT NULL,
    weight float8 DEFAULT NULL,
    OUT fit float8, OUT conf_low float8, OUT conf_high float8, OUT pred_low float8,
    OUT pred_high float8)
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_interval'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_interval(polynomial_sums, float8, float8, int, float8)
IS 'a fitted value with its confidence and prediction intervals';

CREATE FUNCTION polyfit_slope(model polynomial_fit, x float8, nth int DEFAULT 1) RETURNS float8
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_slope'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION polyfit_slope(polynomial_fit, float8, int)
IS 'a derivative of a fitted polynomial';

CREATE FUNCTION polyval(coefficients float8[], x float8) RETURNS float8
AS 'MODULE_PATHNAME', 'pg_mine_polyval'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2;
COMMENT ON FUNCTION polyval(float8[], float8)
IS 'the value of a polynomial, given the lowest power first';

CREATE FUNCTION polyfit_predict(model polynomial_fit, x float8) RETURNS float8
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_predict'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION polyfit_predict(polynomial_fit, float8)
IS 'the value of a fitted polynomial, right for any x';

-- Introspection

CREATE FUNCTION mine_devices()
RETURNS TABLE (device text, id int, name text, memory_bytes bigint, usable boolean, detail text)
AS 'MODULE_PATHNAME', 'pg_mine_devices'
LANGUAGE c VOLATILE PARALLEL RESTRICTED COST 1000 ROWS 2;
COMMENT ON FUNCTION mine_devices() IS 'the CPU and each GPU';

CREATE FUNCTION mine_progress()
RETURNS TABLE (
    pid int, function text, phase text, device text, threads int, memory_bytes bigint,
    rows_read bigint, fraction_done float8, results bigint, started_at timestamptz)
AS 'MODULE_PATHNAME', 'pg_mine_progress'
LANGUAGE c VOLATILE PARALLEL RESTRICTED COST 1 ROWS 10;
COMMENT ON FUNCTION mine_progress() IS 'the running mining calls of all sessions';

CREATE FUNCTION mine_totals(OUT helper_threads int, OUT memory_bytes bigint, OUT gpu_sessions int)
AS 'MODULE_PATHNAME', 'pg_mine_totals'
LANGUAGE c VOLATILE PARALLEL RESTRICTED COST 1;
COMMENT ON FUNCTION mine_totals() IS 'what all mining holds of the server-wide limits';

-- Immutable, as postgres_fdw sends no other kind to a server. Its callers' plans keep it unfolded.
CREATE FUNCTION mine_shard(request bytea, shard bytea, anchor bigint)
RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_mine_shard'
LANGUAGE c IMMUTABLE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION mine_shard(bytea, bytea, bigint)
IS 'internal: does one shard''s part of a mining call';

CREATE FUNCTION mine_prepare_shards(source regclass)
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
COMMENT ON FUNCTION mine_prepare_shards(regclass)
IS 'lets the shards of a Citus table do their own mining';

CREATE FUNCTION mine_last_run()
RETURNS TABLE (
    function text, device text, algorithm text, threads int, rows_read bigint, total bigint,
    results bigint, read_ms float8, mine_ms float8, emit_ms float8, total_ms float8,
    peak_bytes bigint, gpu_launches bigint)
AS 'MODULE_PATHNAME', 'pg_mine_last_run'
LANGUAGE c VOLATILE PARALLEL RESTRICTED COST 1 ROWS 1;
COMMENT ON FUNCTION mine_last_run() IS 'what the last mining call of this session did';
