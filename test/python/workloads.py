"""A long and a short call of each function, for the tests of stopping, limits and load."""

TABLES = """
SELECT setseed(0.5);
CREATE TABLE IF NOT EXISTS wide_lines AS
    SELECT n / 25 basket, (random() * 60)::int item FROM generate_series(1, 500000) n;
CREATE TABLE IF NOT EXISTS long_events AS
    SELECT n / 30 id, n % 30 / 2 step, (random() * 12)::int item FROM generate_series(1, 200000) n;
CREATE TABLE IF NOT EXISTS few_lines AS SELECT * FROM wide_lines WHERE basket < 300 AND item < 14;
CREATE TABLE IF NOT EXISTS few_events AS SELECT * FROM long_events WHERE id < 60 AND step < 4;
CREATE TABLE IF NOT EXISTS few_rules AS SELECT * FROM association_rules('few_lines', 0.03, 0.2);
CREATE OR REPLACE VIEW endless_lines AS SELECT w.* FROM wide_lines w, generate_series(1, 100000);
"""

PARALLEL_READ = (
    "SET pg_mine.parallel_read_rows = 0; SET parallel_setup_cost = 0;"
    " SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off"
)

# Each maps a small number n to a value, keeping the order. `spelling` is 0 or 1.
VALUE_TYPES = {
    "int2": "(n - 3)::int2",
    "int8": "n * 5000000000000 - 9000000000000",
    "text": "repeat(chr(97 + n / 26) || chr(97 + n % 26), 1 + n % 3 * 2000)",
    "uuid": "lpad(to_hex(n), 32, '0')::uuid",
    "numeric": "round(n / 2.0, 1 + spelling)",
    "float8": "CASE WHEN n = 0 AND spelling = 1 THEN '-0' ELSE n / 4.0::float8 END",
    "bpchar": "(lpad(n::text, 3, '0') || repeat(' ', spelling))::bpchar",
    "date": "date '1999-12-30' + n",
    "name": "lpad(n::text, 3, '0')::name",
    "int4": "n * 70000",
    "bytea": "int4send(n)",
    "timestamptz": "timestamptz '2024-03-30' + n * interval '1 hour'",
    "interval": "CASE spelling WHEN 0 THEN interval '1 day' ELSE interval '24 hours' END * n",
    "macaddr": "lpad(to_hex(n), 12, '0')::macaddr",
    "int4range": "CASE WHEN n IS NOT NULL THEN int4range(n, n + 1) END",
    "jsonb": "to_jsonb(round(n, spelling))",
}

LONG = {
    "reading": "frequent_itemsets('endless_lines', 0.1)",
    "writing": "frequent_itemsets('SELECT array_agg(n) FROM generate_series(1, 50) n', 1)",
    "frequent_itemsets": "frequent_itemsets('wide_lines', min_count => 2, target => 'maximal')",
    "apriori_gpu": "apriori_gpu('wide_lines', min_count => 10, min_len => 9)",
    "count_itemsets": "count_itemsets('wide_lines', min_count => 1)",
    "association_rules": "association_rules('wide_lines', minconf => 0, min_count => 3)",
    "itemset_support": "itemset_support('wide_lines', 'SELECT ARRAY[item] FROM endless_lines')",
    "related_items": "related_items('SELECT n % 4, n / 4 FROM generate_series(1, 400000) n')",
    "recommend": "recommend('SELECT r.* FROM few_rules r, endless_lines', '{1,2,3}')",
    "recommend_all": "recommend_all('SELECT r.* FROM few_rules r, endless_lines', 'few_lines')",
    "spam_mine": "spam_mine('long_events', min_count => 2, min_len => 25)",
    "time limits": "spam_mine('long_events', min_count => 2, max_gap => 3, target => 'closed')",
    "sequential_rules": "sequential_rules('long_events', minconf => 0.99, min_count => 2)",
    "sequence_matches": "sequence_matches('SELECT *, 1 FROM endless_lines', '{1}', '{1}')",
    "bibit": "bibit('wide_lines', 2, 6)",
    "noise": "bibit('wide_lines', 2, 6, noise => 0.3, top_k => 9, max_overlap => 0.1)",
    "groups": """frequent_itemsets_by('SELECT least(basket / 9, 500) g, * FROM wide_lines', 'g',
        min_count => 2, target => 'maximal')""",
    "small groups": """spam_mine_by('SELECT id / 9 g, * FROM long_events', 'g', min_count => 2,
        min_len => 25)""",
    "rule_support": "rule_support('wide_lines', 'SELECT r.* FROM few_rules r, endless_lines')",
    "rule_matches": """rule_matches('wide_lines',
        'SELECT r.* FROM few_rules r, generate_series(1, 1000)')""",
    "high_utility_itemsets": """high_utility_itemsets('SELECT *, 1 v FROM wide_lines', 'v', 30,
        min_len => 20)""",
    "contrast_itemsets": """contrast_itemsets('SELECT *, basket % 2 odd FROM wide_lines',
        'odd', '1', 100000, rank_by => 'lift', min_count => 1)""",
    "contrast_sequences": """contrast_sequences('SELECT *, id % 2 odd FROM long_events', 'odd', '1',
        rank_by => 'lift', min_count => 1)""",
    "pattern_matches": """pattern_matches('long_events',
        'SELECT antecedent items FROM few_rules, generate_series(1, 1000)')""",
    "funnel": "funnel('SELECT *, 1 FROM endless_lines', '{1}')",
    "next_steps": "next_steps('SELECT *, 1 FROM endless_lines')",
    "episodes": "episodes('long_events', 9, min_count => 1, min_lift => 0, max_len => 12)",
    "trends": """trend_biclusters('SELECT basket, row_number() OVER (PARTITION BY basket), item
        FROM wide_lines', top_k => 100000, effort => 100)""",
    "linfit": "(SELECT linfit(ARRAY[basket, item], item) FROM endless_lines) fit",
    "key_drivers": """key_drivers('SELECT basket, basket % 7 a, basket % 11 b, basket % 13 c,
        basket % 17 d, basket % 19 e, item FROM wide_lines', 'item', max_len => 6)""",
    "explain_change": "explain_change('endless_lines', 'item', '1', '2')",
    "moving fit": """(SELECT max(f) FROM (SELECT polyfit(basket, item, 5) OVER (ROWS 99 PRECEDING) f
        FROM endless_lines) fits) fit""",
    "polyfit": "(SELECT polyfit(basket, item, 5) FROM endless_lines) fit",
}

SHORT = [
    "frequent_itemsets('few_lines', 0.01)",
    "frequent_itemsets('few_lines', top_k => 30, target => 'closed')",
    "apriori_gpu('few_lines', 0.02)",
    "(SELECT frequent_itemsets('few_lines', 0.03)) fit",
    "count_itemsets('few_lines', 0.01)",
    "association_rules('few_lines', 0.03, 0.4)",
    "itemset_support('few_lines', 'SELECT antecedent FROM few_rules')",
    "related_items('few_lines', 3)",
    "recommend_all('few_rules', 'few_lines', 2)",
    "recommend('few_rules', '{1,2,3}')",
    "spam_mine('few_events', 0.15, target => 'closed')",
    "sequential_rules('few_events', 0.1, 0.3, max_gap => 2)",
    "sequence_matches('few_events', '{1,2}', '{1,2}')",
    "bibit('few_lines', 8, 3)",
    "bibit('few_lines', 8, 4, noise => 0.25, top_k => 5, max_overlap => 0.5)",
    "association_rules_by('SELECT basket % 5 g, * FROM few_lines', 'g', top_k => 3)",
    "rule_support('SELECT *, item v FROM few_lines', 'few_rules', 'v')",
    "high_utility_itemsets('SELECT *, item v FROM few_lines', 'v', top_k => 9)",
    "contrast_itemsets('SELECT *, basket % 2 odd FROM few_lines', 'odd', '1', 5, alpha => 1)",
    "contrast_sequences('SELECT *, id % 2 odd FROM few_events', 'odd', '1', 3, alpha => 1)",
    "pattern_support('few_events', 'SELECT antecedent items FROM few_rules', session_gap => 1)",
    "funnel('few_events', '{1,2,3}', collapse_repeats => true)",
    "funnel_by('SELECT id % 3 g, * FROM few_events', 'g', '{1,2}')",
    "funnel_matches('few_events', '{1,2,3}')",
    "next_steps('few_events', 2)",
    "episodes('few_events', 2, min_count => 5, min_lift => 1)",
    "trend_biclusters('SELECT DISTINCT basket, item, hashint4(basket * item) FROM few_lines', 3)",
    "(SELECT (linfit(ARRAY[basket], item)).coefficients::real[] FROM few_lines) fit",
    "key_drivers('few_events', 'item', alpha => 1, min_count => 5)",
    "explain_change('few_events', 'step', '0', '1', 'item', alpha => 1, min_count => 5)",
    "(SELECT polyfit(basket, item, 2)::real[] FROM few_lines) fit",
]


def read_in_workers(session):
    """The plans of the source queries arrive as notices."""
    session.run(
        f"""{PARALLEL_READ}; LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
        SET auto_explain.log_nested_statements = on; SET auto_explain.log_level = notice"""
    )


def digest(call):
    """A query whose one value changes with any row of the call."""
    inner = call if call.startswith("(") else f"{call} fit"
    return f"SELECT count(*) + sum(hashtext(ROW(fit.*)::text)) FROM {inner}"
