\echo Use "ALTER EXTENSION pg_mine UPDATE" to load this file. \quit

-- This must leave the catalog as pg_mine--0.2.0.sql creates it. A view pins a function's
-- signature, so a function that gains arguments is renamed and kept, and its successor gets its
-- privileges.

COMMENT ON FUNCTION mine_pack_row(bytea, VARIADIC "any")
IS 'unused; kept so that dumps of version 0.1.0 restore';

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
COMMENT ON FUNCTION related_items(anycompatible, int, bigint, text, text[], text[], text, text)
IS 'the items that each item is most often bought with';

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
COMMENT ON FUNCTION recommend_all(anycompatible, "any", int, text, text)
IS 'the items that stored rules suggest for each of many baskets';

CREATE FUNCTION one_hot_items(record) RETURNS text[]
AS 'MODULE_PATHNAME', 'pg_mine_one_hot_items'
LANGUAGE c STABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION one_hot_items(record) IS 'the names of a row''s columns that are true or not 0';

ALTER FUNCTION spam_mine(
    anycompatible, float8, bigint, bigint, text, int, int, text[], text[], text, text, "any", "any",
    "any", int, text, text, text)
RENAME TO spam_mine_0_1_0;
COMMENT ON FUNCTION spam_mine_0_1_0(
    anycompatible, float8, bigint, bigint, text, int, int, text[], text[], text, text, "any", "any",
    "any", int, text, text, text)
IS 'for views that were made with version 0.1.0';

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
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false,
    min_steps int DEFAULT NULL,
    max_steps int DEFAULT NULL)
RETURNS TABLE (
    pattern text, items text[], steps int[], length int, count bigint, support float8,
    total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_spam_mine'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION spam_mine(
    anycompatible, float8, bigint, bigint, text, int, int, text[], text[], text, text, "any", "any",
    "any", int, text, text, text, text, "any", boolean, int, int)
IS 'orders of events that many sequences share';

ALTER FUNCTION sequential_rules(
    anycompatible, float8, float8, bigint, bigint, text, float8, int, int, text[], text[], text,
    text, "any", "any", "any", int, text, text, text)
RENAME TO sequential_rules_0_1_0;
COMMENT ON FUNCTION sequential_rules_0_1_0(
    anycompatible, float8, float8, bigint, bigint, text, float8, int, int, text[], text[], text,
    text, "any", "any", "any", int, text, text, text)
IS 'for views that were made with version 0.1.0';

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
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false,
    min_steps int DEFAULT NULL,
    max_steps int DEFAULT NULL)
RETURNS TABLE (
    antecedent text, consequent text, items text[], steps int[], count bigint, support float8,
    confidence float8, lift float8, antecedent_count bigint, consequent_count bigint,
    total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_sequential_rules'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION sequential_rules(
    anycompatible, float8, float8, bigint, bigint, text, float8, int, int, text[], text[], text,
    text, "any", "any", "any", int, text, text, text, text, "any", boolean, int, int)
IS 'which step follows which pattern, and how reliably';

ALTER FUNCTION sequence_matches(
    anycompatible, text[], int[], "any", "any", "any", int, text, text, text)
RENAME TO sequence_matches_0_1_0;
COMMENT ON FUNCTION sequence_matches_0_1_0(
    anycompatible, text[], int[], "any", "any", "any", int, text, text, text)
IS 'for views that were made with version 0.1.0';

CREATE FUNCTION sequence_matches(
    source anycompatible,
    items text[],
    steps int[] DEFAULT NULL,
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false)
RETURNS TABLE (
    sequence_id text, times text[])
AS 'MODULE_PATHNAME', 'pg_mine_sequence_matches'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION sequence_matches(
    anycompatible, text[], int[], "any", "any", "any", int, text, text, text, text, "any", boolean)
IS 'the sequences that match a pattern, and when';

CREATE FUNCTION frequent_itemsets_by(
    source anycompatible,
    group_col text,
    minsup float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    top_k bigint DEFAULT NULL,
    target text DEFAULT 'all',
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL,
    min_total bigint DEFAULT NULL)
RETURNS TABLE (
    group_id text, items text[], length int, count bigint, support float8, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_frequent_itemsets_by'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION frequent_itemsets_by(
    anycompatible, text, float8, bigint, bigint, text, int, int, text[], text[], text, text, bigint)
IS 'the rows of frequent_itemsets for each group of a source';

CREATE FUNCTION association_rules_by(
    source anycompatible,
    group_col text,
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
    item_col text DEFAULT NULL,
    min_total bigint DEFAULT NULL)
RETURNS TABLE (
    group_id text, antecedent text[], consequent text[], count bigint, support float8,
    confidence float8, lift float8, leverage float8, conviction float8, antecedent_count bigint,
    consequent_count bigint, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_association_rules_by'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION association_rules_by(
    anycompatible, text, float8, float8, bigint, bigint, text, float8, int, int, text[], text[],
    int, text[], text[], boolean, text, text, bigint)
IS 'the rows of association_rules for each group of a source';

CREATE FUNCTION spam_mine_by(
    source anycompatible,
    group_col text,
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
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false,
    min_steps int DEFAULT NULL,
    max_steps int DEFAULT NULL,
    min_total bigint DEFAULT NULL)
RETURNS TABLE (
    group_id text, pattern text, items text[], steps int[], length int, count bigint,
    support float8, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_spam_mine_by'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION spam_mine_by(
    anycompatible, text, float8, bigint, bigint, text, int, int, text[], text[], text, text, "any",
    "any", "any", int, text, text, text, text, "any", boolean, int, int, bigint)
IS 'the rows of spam_mine for each group of a source';

CREATE FUNCTION sequential_rules_by(
    source anycompatible,
    group_col text,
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
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false,
    min_steps int DEFAULT NULL,
    max_steps int DEFAULT NULL,
    min_total bigint DEFAULT NULL)
RETURNS TABLE (
    group_id text, antecedent text, consequent text, items text[], steps int[], count bigint,
    support float8, confidence float8, lift float8, antecedent_count bigint,
    consequent_count bigint, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_sequential_rules_by'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION sequential_rules_by(
    anycompatible, text, float8, float8, bigint, bigint, text, float8, int, int, text[], text[],
    text, text, "any", "any", "any", int, text, text, text, text, "any", boolean, int, int, bigint)
IS 'the rows of sequential_rules for each group of a source';

CREATE FUNCTION rule_support(
    source anycompatible,
    rules "any",
    value_col text DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    antecedent text[], consequent text[], count bigint, support float8, confidence float8,
    lift float8, leverage float8, conviction float8, antecedent_count bigint,
    consequent_count bigint, total bigint, value numeric)
AS 'MODULE_PATHNAME', 'pg_mine_rule_support'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION rule_support(anycompatible, "any", text, text, text)
IS 'the counts and measures of given rules';

CREATE FUNCTION rule_matches(
    source anycompatible,
    rules "any",
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    antecedent text[], consequent text[], basket_id text, holds boolean)
AS 'MODULE_PATHNAME', 'pg_mine_rule_matches'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION rule_matches(anycompatible, "any", text, text)
IS 'the baskets that given rules apply to';

CREATE FUNCTION pattern_support(
    source anycompatible,
    patterns "any",
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false)
RETURNS TABLE (
    pattern text, items text[], steps int[], length int, count bigint, support float8, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_pattern_support'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION pattern_support(
    anycompatible, "any", "any", "any", "any", int, text, text, text, text, "any", boolean)
IS 'the counts of given patterns';

CREATE FUNCTION pattern_matches(
    source anycompatible,
    patterns "any",
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false)
RETURNS TABLE (
    pattern text, items text[], steps int[], sequence_id text, times text[])
AS 'MODULE_PATHNAME', 'pg_mine_pattern_matches'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION pattern_matches(
    anycompatible, "any", "any", "any", "any", int, text, text, text, text, "any", boolean)
IS 'the sequences that match given patterns, and when';

CREATE FUNCTION funnel(
    source anycompatible,
    items text[],
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false)
RETURNS TABLE (
    step int, item text, count bigint, conversion float8, step_conversion float8, median_gap float8)
AS 'MODULE_PATHNAME', 'pg_mine_funnel'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 5 SUPPORT mine_planner_support;
COMMENT ON FUNCTION funnel(
    anycompatible, text[], "any", "any", "any", int, text, text, text, text, "any", boolean)
IS 'how many sequences get how far along a path';

CREATE FUNCTION contrast_itemsets(
    source anycompatible,
    label_col text,
    label text,
    top_k bigint DEFAULT 20,
    rank_by text DEFAULT 'leverage',
    minsup float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    items text[], length int, count bigint, other_count bigint, label_total bigint,
    other_total bigint, rate float8, lift float8, leverage float8, p_value float8)
AS 'MODULE_PATHNAME', 'pg_mine_contrast_itemsets'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 20 SUPPORT mine_planner_support;
COMMENT ON FUNCTION contrast_itemsets(
    anycompatible, text, text, bigint, text, float8, bigint, int, text[], text[], text, text)
IS 'the sets of items that most mark the baskets with a label';

CREATE FUNCTION contrast_sequences(
    source anycompatible,
    label_col text,
    label text,
    top_k bigint DEFAULT 20,
    rank_by text DEFAULT 'leverage',
    minsup float8 DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    min_gap "any" DEFAULT NULL,
    max_gap "any" DEFAULT NULL,
    max_span "any" DEFAULT NULL,
    max_skip int DEFAULT NULL,
    sequence_col text DEFAULT NULL,
    time_col text DEFAULT NULL,
    item_col text DEFAULT NULL,
    order_col text DEFAULT NULL,
    session_gap "any" DEFAULT NULL,
    collapse_repeats boolean DEFAULT false,
    min_steps int DEFAULT NULL,
    max_steps int DEFAULT NULL)
RETURNS TABLE (
    pattern text, items text[], steps int[], length int, count bigint, other_count bigint,
    label_total bigint, other_total bigint, rate float8, lift float8, leverage float8,
    p_value float8)
AS 'MODULE_PATHNAME', 'pg_mine_contrast_sequences'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 20 SUPPORT mine_planner_support;
COMMENT ON FUNCTION contrast_sequences(
    anycompatible, text, text, bigint, text, float8, bigint, int, text[], text[], "any", "any",
    "any", int, text, text, text, text, "any", boolean, int, int)
IS 'the patterns that most mark the sequences with a label';

CREATE FUNCTION high_utility_itemsets(
    source anycompatible,
    value_col text,
    min_value numeric DEFAULT NULL,
    top_k bigint DEFAULT NULL,
    min_count bigint DEFAULT NULL,
    min_len int DEFAULT NULL,
    max_len int DEFAULT NULL,
    containing text[] DEFAULT NULL,
    excluding text[] DEFAULT NULL,
    basket_col text DEFAULT NULL,
    item_col text DEFAULT NULL)
RETURNS TABLE (
    items text[], length int, value numeric, count bigint, support float8, total bigint)
AS 'MODULE_PATHNAME', 'pg_mine_high_utility_itemsets'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION high_utility_itemsets(
    anycompatible, text, numeric, bigint, bigint, int, int, text[], text[], text, text)
IS 'the sets of items that are worth the most';

ALTER FUNCTION bibit(anycompatible, int, int, boolean, bigint, float8, text, text, text, text)
RENAME TO bibit_0_1_0;
COMMENT ON FUNCTION bibit_0_1_0(
    anycompatible, int, int, boolean, bigint, float8, text, text, text, text)
IS 'for views that were made with version 0.1.0';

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
    value_col text DEFAULT NULL,
    noise float8 DEFAULT NULL,
    max_overlap float8 DEFAULT NULL)
RETURNS TABLE (
    n_rows int, n_cols int, row_ids text[], col_ids text[])
AS 'MODULE_PATHNAME', 'pg_mine_bibit'
LANGUAGE c STABLE PARALLEL UNSAFE COST 10000 ROWS 1000 SUPPORT mine_planner_support;
COMMENT ON FUNCTION bibit(
    anycompatible, int, int, boolean, bigint, float8, text, text, text, text, float8, float8)
IS 'all-ones submatrices of a binary matrix';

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

CREATE FUNCTION polyfit_sums_final(float8[]) RETURNS polynomial_sums
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_sums'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION polyfit_sums_final(float8[]) IS 'final function of polyfit_sums';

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

CREATE OR REPLACE AGGREGATE polyfit(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE polyfit(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE polyfit(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE polyfit(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_final, MFINALFUNC = polyfit_window_final, PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE polyfit_model(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE polyfit_model(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE polyfit_model(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);

CREATE OR REPLACE AGGREGATE polyfit_model(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_model_final, MFINALFUNC = polyfit_model_window_final, PARALLEL = SAFE);

CREATE AGGREGATE polyfit_sums(x float8, y float8, degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_sums_final, MFINALFUNC = polyfit_sums_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(float8, float8, int)
IS 'the sums of a fit, to store, merge and solve';

CREATE AGGREGATE polyfit_sums(x float8, y float8, degree int, weight float8) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_sums_final, MFINALFUNC = polyfit_sums_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(float8, float8, int, float8)
IS 'the sums of a fit, to store, merge and solve';

CREATE AGGREGATE polyfit_sums(x float8[], y float8[], degree int) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
    MSFUNC = polyfit_window_add, MINVFUNC = polyfit_window_remove, MSTYPE = internal,
    FINALFUNC = polyfit_sums_final, MFINALFUNC = polyfit_sums_window_final, PARALLEL = SAFE);
COMMENT ON AGGREGATE polyfit_sums(float8[], float8[], int)
IS 'the sums of a fit, to store, merge and solve';

CREATE AGGREGATE polyfit_sums(x float8[], y float8[], degree int, weight float8[]) (
    SFUNC = polyfit_step, STYPE = float8[], SSPACE = 512, COMBINEFUNC = polyfit_combine,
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
    OUT fit float8, OUT conf_low float8, OUT conf_high float8, OUT pred_low float8,
    OUT pred_high float8)
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_interval'
LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION polyfit_interval(polynomial_sums, float8, float8, int)
IS 'a fitted value with its confidence and prediction intervals';

CREATE FUNCTION polyfit_slope(model polynomial_fit, x float8, nth int DEFAULT 1) RETURNS float8
AS 'MODULE_PATHNAME', 'pg_mine_polyfit_slope'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION polyfit_slope(polynomial_fit, float8, int)
IS 'a derivative of a fitted polynomial';

-- Immutable, as postgres_fdw sends no other function to a server. Its callers' plans keep it unfolded.
CREATE FUNCTION mine_rows_support(internal) RETURNS internal
AS 'MODULE_PATHNAME', 'pg_mine_rows_support'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION mine_rows_support(internal) IS 'internal: estimates rows from top_k or k';

ALTER FUNCTION recommend(anycompatible, text[], int) SUPPORT mine_rows_support;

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
    key_type regtype;
BEGIN
    IF to_regclass('pg_dist_partition') IS NOT NULL THEN
        SELECT format('%s.%I', relnamespace::regnamespace, relname || '_mine_shards'), atttypid
        INTO helper, key_type
        FROM pg_dist_partition JOIN pg_class c ON c.oid = logicalrelid
        JOIN pg_attribute ON attrelid = c.oid AND attname = column_to_column_name(c.oid, partkey)
        WHERE c.oid = source AND partmethod = 'h';
    END IF;
    IF helper IS NULL THEN
        RAISE wrong_object_type USING MESSAGE = format('Citus does not distribute %s', source),
            HINT = 'Call create_distributed_table first. Foreign partitions need no preparation.';
    END IF;
    IF to_regclass(helper) IS NULL THEN
        EXECUTE format('CREATE TABLE %s (key %s, shard_id bigint)', helper, key_type);
        PERFORM create_distributed_table(helper::regclass, 'key', colocate_with => source::text);
        EXECUTE format('GRANT SELECT ON %s TO PUBLIC', helper);
    END IF;

    -- Among so many made-up keys, each shard is all but certain to get one.
    EXECUTE format('DELETE FROM %s WHERE shard_id IS NOT NULL', helper);
    EXECUTE format(
        'INSERT INTO %s SELECT DISTINCT ON (2) key, get_shard_id_for_distribution_column($1, key)
         FROM (SELECT %s::%s AS key FROM generate_series(1, $2) n) keys',
        helper, CASE WHEN key_type = 'uuid'::regtype THEN 'md5(n::text)' ELSE 'n' END, key_type)
    USING source, (SELECT 40 * count(*) FROM pg_dist_shard WHERE logicalrelid = source);
    RETURN helper;
END
$$;
COMMENT ON FUNCTION mine_prepare_shards(regclass)
IS 'lets the shards of a Citus table do their own mining';

-- Each successor gets the privileges of the function that it replaces. PostgreSQL takes what a
-- script grants for the extension's own doing, which pg_dump omits, so that record is removed.
DO LANGUAGE plpgsql $$
DECLARE
    old_path pg_catalog.text := pg_catalog.current_setting('search_path');
    pair pg_catalog.record;
    entry pg_catalog.record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR pair IN
        SELECT successor.oid::regprocedure AS successor, successor.proowner AS owner,
               coalesce(successor.proacl, acldefault('f', successor.proowner)) AS has,
               coalesce(renamed.proacl, acldefault('f', renamed.proowner)) AS gets
        FROM pg_proc renamed
        JOIN pg_proc successor ON successor.pronamespace = renamed.pronamespace
            AND successor.prosrc = renamed.prosrc AND successor.proname || '_0_1_0' = renamed.proname
        WHERE renamed.prosrc LIKE 'pg\_mine\_%' AND successor.proacl IS DISTINCT FROM renamed.proacl
    LOOP
        FOR entry IN
            SELECT 1 AS step, 'REVOKE ALL ON FUNCTION %s FROM %s' AS command, grantee
            FROM aclexplode(pair.has) WHERE grantee <> pair.owner
            UNION ALL
            SELECT 2, 'GRANT ALL ON FUNCTION %s TO %s'
                      || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END, grantee
            FROM aclexplode(pair.gets) ORDER BY step
        LOOP
            EXECUTE format(entry.command, pair.successor,
                           CASE entry.grantee WHEN 0 THEN 'PUBLIC' ELSE entry.grantee::regrole::text END);
        END LOOP;
        DELETE FROM pg_init_privs WHERE classoid = 'pg_proc'::regclass AND objoid = pair.successor;
        DELETE FROM pg_shdepend
        WHERE classid = 'pg_proc'::regclass AND objid = pair.successor AND deptype = 'i'
            AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database());
    END LOOP;
    PERFORM set_config('search_path', old_path, true);
END $$;
