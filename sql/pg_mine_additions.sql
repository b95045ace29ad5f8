-- What is new since the last release, besides miners. The build ends both scripts with this.

-- The index

CREATE FUNCTION mine_index_handler(internal) RETURNS index_am_handler
AS 'MODULE_PATHNAME', 'pg_mine_index_handler' LANGUAGE c STRICT;
COMMENT ON FUNCTION mine_index_handler(internal) IS 'internal: the access method mine';

CREATE ACCESS METHOD mine TYPE INDEX HANDLER mine_index_handler;
COMMENT ON ACCESS METHOD mine IS 'keeps the baskets or sequences of a table ready for mining';

-- Values are stored as they are and never compared, so one class without operators serves all types.
CREATE OPERATOR CLASS mine_ops DEFAULT FOR TYPE anyelement USING mine AS STORAGE anyelement;
COMMENT ON OPERATOR CLASS mine_ops USING mine IS 'columns of any type';
COMMENT ON OPERATOR FAMILY mine_ops USING mine IS 'columns of any type';

-- Linear fits

CREATE TYPE linear_fit AS (
    coefficients float8[], std_errors float8[], p_values float8[], r2 float8, adjusted_r2 float8,
    residual_sd float8, n bigint);
COMMENT ON TYPE linear_fit IS 'a fit on several variables with its statistics';

CREATE FUNCTION linfit_step(bytea, float8[], float8) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_linfit_add'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION linfit_step(bytea, float8[], float8)
IS 'transition function of linfit';

CREATE FUNCTION linfit_window_add(internal, float8[], float8) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_linfit_window_add'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION linfit_window_add(internal, float8[], float8)
IS 'adds a row to the moving frame of linfit';

CREATE FUNCTION linfit_window_remove(internal, float8[], float8) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_linfit_window_remove'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION linfit_window_remove(internal, float8[], float8)
IS 'removes the oldest row from the moving frame of linfit';

CREATE FUNCTION linfit_step(bytea, float8[], float8, float8) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_linfit_add'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION linfit_step(bytea, float8[], float8, float8)
IS 'transition function of linfit';

CREATE FUNCTION linfit_window_add(internal, float8[], float8, float8) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_linfit_window_add'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION linfit_window_add(internal, float8[], float8, float8)
IS 'adds a row to the moving frame of linfit';

CREATE FUNCTION linfit_window_remove(internal, float8[], float8, float8) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_linfit_window_remove'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 20;
COMMENT ON FUNCTION linfit_window_remove(internal, float8[], float8, float8)
IS 'removes the oldest row from the moving frame of linfit';

CREATE FUNCTION linfit_combine(bytea, bytea) RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_linfit_combine'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION linfit_combine(bytea, bytea)
IS 'combine function of linfit';

CREATE FUNCTION linfit_final(bytea) RETURNS linear_fit
AS 'MODULE_PATHNAME', 'pg_mine_linfit_final'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 200;
COMMENT ON FUNCTION linfit_final(bytea)
IS 'final function of linfit';

CREATE FUNCTION linfit_window_final(internal) RETURNS linear_fit
AS 'MODULE_PATHNAME', 'pg_mine_linfit_window_final'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 200;
COMMENT ON FUNCTION linfit_window_final(internal)
IS 'final function of linfit in a moving frame';

CREATE AGGREGATE linfit(x float8[], y float8) (
    SFUNC = linfit_step, STYPE = bytea, SSPACE = 2048, COMBINEFUNC = linfit_combine,
    MSFUNC = linfit_window_add, MINVFUNC = linfit_window_remove, MSTYPE = internal,
    FINALFUNC = linfit_final, MFINALFUNC = linfit_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE linfit(float8[], float8)
IS 'least squares on a constant and several variables';

CREATE AGGREGATE linfit(x float8[], y float8, weight float8) (
    SFUNC = linfit_step, STYPE = bytea, SSPACE = 2048, COMBINEFUNC = linfit_combine,
    MSFUNC = linfit_window_add, MINVFUNC = linfit_window_remove, MSTYPE = internal,
    FINALFUNC = linfit_final, MFINALFUNC = linfit_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE linfit(float8[], float8, float8)
IS 'weighted least squares on a constant and several variables';

CREATE FUNCTION linfit_predict(model linear_fit, x float8[]) RETURNS float8
AS 'MODULE_PATHNAME', 'pg_mine_linfit_predict'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION linfit_predict(linear_fit, float8[])
IS 'the value of a linear fit';

CREATE FUNCTION polyfit_degrees(sums polynomial_sums)
RETURNS TABLE (degree int, r2 float8, adjusted_r2 float8, residual_sd float8, aic float8, bic float8)
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_degrees'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500 ROWS 5;
COMMENT ON FUNCTION polyfit_degrees(polynomial_sums) IS 'how well each degree up to that of the sums fits';
