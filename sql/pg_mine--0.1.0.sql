\echo Use "CREATE EXTENSION pg_mine" to load this file. \quit

-- The miners read tables under the caller's snapshot, so they are stable. A source may call any
-- function, so they are parallel unsafe; their own reading still uses parallel workers.

CREATE FUNCTION mine_planner_support(internal) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_planner_support'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION mine_planner_support(internal)
IS 'internal: gives a miner in FROM a scan of its own';

-- Itemsets and rules

CREATE FUNCTION frequent_itemsets(
    source anycompatible,
    minsup float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    top_k bigint DEFAULT NULL,
    target text DEFAULT 'all',
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    items text[], length int, count bigint, support float8, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_frequent_itemsets'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION frequent_itemsets(
    anycompatible, float8, bigint, bigint, text, int, int, text[], text[], text, text)
IS 'sets of items that many baskets share';

CREATE FUNCTION apriori_gpu(
    source anycompatible,
    minsup float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    top_k bigint DEFAULT NULL,
    target text DEFAULT 'all',
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    items text[], length int, count bigint, support float8, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_apriori_gpu'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION apriori_gpu(
    anycompatible, float8, bigint, bigint, text, int, int, text[], text[], text, text)
IS 'the rows of frequent_itemsets, found level by level';

CREATE FUNCTION count_itemsets(
    source anycompatible,
    minsup float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    target text DEFAULT 'all',
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    length int, itemsets numeric)
AS 'MODULE_PATHNAME', 'pg_mine_count_itemsets'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 10 SUPPORT mine_planner_support;
COMMENT ON FUNCTION count_itemsets(
    anycompatible, float8, bigint, text, int, int, text[], text[], text, text)
IS 'how many rows frequent_itemsets would return, by length';

CREATE FUNCTION association_rules(
    source anycompatible,
    minsup float8 DEFAULT NULL,
    minconf float8 DEFAULT 0.5,
    min_count bigint DEFAULT NULL,
    top_k bigint DEFAULT NULL,
    rank_by text DEFAULT 'count',
    min_lift float8 DEFAULT NULL,
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    max_consequent_len int DEFAULT 1,
    antecedent_in text[] DEFAULT NULL,
    consequent_in text[] DEFAULT NULL,
    non_redundant boolean DEFAULT false,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    antecedent text[], consequent text[], count bigint, support float8, confidence float8,
    lift float8, leverage float8, conviction float8, antecedent_count bigint,
    consequent_count bigint, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_association_rules'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION association_rules(
    anycompatible, float8, float8, bigint, bigint, text, float8, int, int, text[], text[], int,
    text[], text[], boolean, text, text)
IS 'which items come with which, and how reliably';

CREATE FUNCTION itemset_support(
    source anycompatible,
    itemsets "any",
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    items text[], length int, count bigint, support float8, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_itemset_support'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 100 SUPPORT mine_planner_support;
COMMENT ON FUNCTION itemset_support(anycompatible, "any", text, text)
IS 'the counts of given itemsets';

CREATE FUNCTION recommend(
    rules anycompatible,
    basket text[],
    k int DEFAULT 10)
RETURNS TABLE (
    rank int, item text, confidence float8, lift float8, because text[])
AS 'MODULE_PATHNAME', 'pg_mine_recommend'
LANGUAGE c STABLE PARALLEL UNSAFE COST 1000 ROWS 10;
COMMENT ON FUNCTION recommend(anycompatible, text[], int)
IS 'the items that stored rules suggest for a basket';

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

-- Sequences

CREATE FUNCTION spam_mine(
    source anycompatible,
    minsup float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    top_k bigint DEFAULT NULL,
    target text DEFAULT 'all',
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    starts_with text DEFAULT NULL,
    ends_with text DEFAULT NULL,
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    pattern text, items text[], steps int[], length int, count bigint, support float8,
    total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_spam_mine'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION spam_mine(
    anycompatible, float8, bigint, bigint, text, int, int, text[], text[], text, text, "any", "any",
    "any", int, text, text, text)
IS 'orders of events that many sequences share';

CREATE FUNCTION sequential_rules(
    source anycompatible,
    minsup float8 DEFAULT NULL,
    minconf float8 DEFAULT 0.5,
    min_count bigint DEFAULT NULL,
    top_k bigint DEFAULT NULL,
    rank_by text DEFAULT 'count',
    min_lift float8 DEFAULT NULL,
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    starts_with text DEFAULT NULL,
    ends_with text DEFAULT NULL,
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    antecedent text, consequent text, items text[], steps int[], count bigint, support float8,
    confidence float8, lift float8, antecedent_count bigint, consequent_count bigint,
    total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_sequential_rules'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION sequential_rules(
    anycompatible, float8, float8, bigint, bigint, text, float8, int, int, text[], text[], text,
    text, "any", "any", "any", int, text, text, text)
IS 'which step follows which pattern, and how reliably';

CREATE FUNCTION sequence_matches(
    source anycompatible,
    items text[],
    steps int[],
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    sequence_id text, times text[])
AS 'MODULE_PATHNAME', 'pg_mine_sequence_matches'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION sequence_matches(
    anycompatible, text[], int[], "any", "any", "any", int, text, text, text)
IS 'the sequences that match a pattern, and when';

-- Biclusters

CREATE FUNCTION bibit(
    matrix anycompatible,
    mnr int DEFAULT 2,
    mnc int DEFAULT 2,
    complete boolean DEFAULT false,
    top_k bigint DEFAULT NULL,
    threshold float8 DEFAULT NULL,
    layout text DEFAULT NULL,
    row_col text DEFAULT NULL,
    column_col text DEFAULT NULL,
    value_col text DEFAULT NULL)
RETURNS TABLE (
    n_rows int, n_cols int, row_ids text[], col_ids text[])
AS 'MODULE_PATHNAME', 'pg_mine_bibit'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION bibit(anycompatible, int, int, boolean, bigint, float8, text, text, text, text)
IS 'all-ones submatrices of a binary matrix';

-- Polynomial fits

CREATE TYPE polynomial_fit AS (
    coefficients float8[], std_errors float8[], r2 float8, residual_sd float8, n bigint,
    center float8, scale float8, scaled_coefficients float8[]);
COMMENT ON TYPE polynomial_fit IS 'a fitted polynomial with its statistics';

CREATE FUNCTION polyfit_step(float8[], float8, float8, int) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_row'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION polyfit_step(float8[], float8, float8, int)
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_step(float8[], float8, float8, int, float8) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_row'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION polyfit_step(float8[], float8, float8, int, float8)
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_step(float8[], float8[], float8[], int) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_arrays'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION polyfit_step(float8[], float8[], float8[], int)
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_step(float8[], float8[], float8[], int, float8[]) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_add_arrays'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION polyfit_step(float8[], float8[], float8[], int, float8[])
IS 'transition function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_combine(float8[], float8[]) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_combine'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1;
COMMENT ON FUNCTION polyfit_combine(float8[], float8[])
IS 'combine function of polyfit and polyfit_model';

CREATE FUNCTION polyfit_final(float8[]) RETURNS float8[]
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_coefficients'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_final(float8[]) IS 'final function of polyfit';

CREATE FUNCTION polyfit_model_final(float8[]) RETURNS polynomial_fit
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_model'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_model_final(float8[]) IS 'final function of polyfit_model';

CREATE AGGREGATE polyfit(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8, float8, int)
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8, float8, int, float8)
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8[], float8[], int)
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit(float8[], float8[], int, float8[])
IS 'least-squares coefficients, the lowest power first';

CREATE AGGREGATE polyfit_model(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_model_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8, float8, int)
IS 'a least-squares polynomial with its statistics';

CREATE AGGREGATE polyfit_model(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_model_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8, float8, int, float8)
IS 'a least-squares polynomial with its statistics';

CREATE AGGREGATE polyfit_model(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_model_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8[], float8[], int)
IS 'a least-squares polynomial with its statistics';

CREATE AGGREGATE polyfit_model(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    FINALFUNC = polyfit_model_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_model(float8[], float8[], int, float8[])
IS 'a least-squares polynomial with its statistics';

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

CREATE FUNCTION mine_last_run()
RETURNS TABLE (
    function text, device text, algorithm text, threads int, rows_read bigint, total bigint,
    results bigint, read_ms float8, mine_ms float8, emit_ms float8, total_ms float8,
    peak_bytes bigint, gpu_launches bigint)
AS 'MODULE_PATHNAME', 'pg_mine_last_run'
LANGUAGE c VOLATILE PARALLEL RESTRICTED COST 1 ROWS 1;
COMMENT ON FUNCTION mine_last_run() IS 'what the last mining call of this session did';

CREATE FUNCTION mine_pack_row(bytea, VARIADIC "any") RETURNS bytea
AS 'MODULE_PATHNAME', 'pg_mine_pack_row'
LANGUAGE c VOLATILE PARALLEL SAFE COST 2;
COMMENT ON FUNCTION mine_pack_row(bytea, VARIADIC "any")
IS 'internal: carries rows from parallel workers to a miner';
