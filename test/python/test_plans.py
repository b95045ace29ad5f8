"""EXPLAIN shows a call's plan, pg_mine.debug_force takes it back, and no row depends on it."""

import random

import psycopg
import pytest

BASKETS = "frequent_itemsets('planned_baskets', min_count => 2, target => 'closed')"
RULES = "association_rules('planned_baskets', top_k => 30)"
SEQUENCES = "spam_mine('planned_baskets', min_count => 6)"
BICLUSTERS = "bibit($$SELECT id, unnest(items) FROM planned_baskets$$)"
ROUTES = [
    *((BASKETS, f"itemsets={route}") for route in ("bitmaps", "lists", "transposed")),
    *((RULES, f"rules={route}") for route in ("stored", "streamed", "branch_and_bound")),
    (RULES, "rules=in_rounds"),
    *((SEQUENCES, f"sequences={route}") for route in ("bitmaps", "lists", "step_masks")),
    *((BICLUSTERS, f"bibit_route={route}") for route in ("pairs", "columns")),
]


@pytest.fixture
def planner(db):
    draw = random.Random(1)
    rows = [(basket, draw.sample(range(12), 6)) for basket in range(16)]
    db.create("planned_baskets", "id int, items int[]", rows)
    with db.using(device="cpu", debug_force=""):
        yield db


def plan_of(db, call):
    (explained,) = db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM {call}")
    return explained["Plan"]["Mining Plan"]


def rows_of(db, call):
    return sorted(db.rows(f"SELECT r::text FROM {call} r"))


@pytest.mark.parametrize(("call", "route"), ROUTES)
def test_a_forced_route_is_shown_and_gives_the_same_rows(planner, call, route):
    expected = rows_of(planner, call)
    planner.set(debug_force=route)
    assert route in plan_of(planner, call).split(", ")
    assert rows_of(planner, call) == expected != []


@pytest.mark.parametrize("representation", ["lists", "bitmaps"])
def test_antecedents_of_sparse_baskets_give_the_stored_rules(planner, representation):
    draw = random.Random(2)
    rows = [[draw.sample(range(400), 5)] for _ in range(1500)]
    planner.create("sparse_baskets", "items int[]", rows * 2)
    call = "association_rules('sparse_baskets', min_count => 2, top_k => 2000, min_len => 4)"
    planner.set(debug_force="rules=stored")
    expected = rows_of(planner, call)
    planner.set(debug_force=f"rules=branch_and_bound, representation={representation}")
    assert rows_of(planner, call) == expected != []


@pytest.mark.parametrize("call", [BASKETS, RULES, SEQUENCES])
def test_a_shown_plan_can_be_forced(planner, call):
    plan = plan_of(planner, call)
    planner.set(debug_force=plan)
    assert plan_of(planner, call) == plan


@pytest.mark.parametrize(("route", "setting"), [("levels", "levels"), ("products", "popc")])
def test_both_searches_of_a_gpu(planner, route, setting):
    expected = rows_of(planner, BASKETS)
    planner.set(device="gpu", debug_force=f" Emulate_GPU , itemsets = {route},gpu_kernel=popc,")
    assert f"itemsets={route}" in plan_of(planner, BASKETS)
    assert setting in planner.last_run()["algorithm"]
    assert rows_of(planner, BASKETS) == expected


@pytest.mark.parametrize("text", ["nothing", "rules", "rules=lists", "simd=", "=on", "x" * 500])
def test_a_bad_list_is_refused_and_changes_nothing(planner, text):
    planner.set(debug_force="itemsets=lists")
    with pytest.raises(psycopg.errors.InvalidParameterValue) as caught:
        planner.set(debug_force=f"itemsets=bitmaps, {text}")
    assert "EXPLAIN ANALYZE" in caught.value.diag.message_hint
    assert "itemsets=lists" in plan_of(planner, BASKETS)
