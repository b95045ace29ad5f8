"""The manual's models, built by dbt."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXPECTED = """
SELECT antecedent, consequent, count, confidence, lift FROM association_rules(
    $$SELECT invoice, product FROM invoice_lines WHERE invoice !~ '^C' AND day >= '2011-10-01'$$,
    0.01, top_k => 20, rank_by => 'lift', max_overlap => 0.5)"""


@pytest.fixture
def project(tmp_path, recipes):
    connection = {
        "type": "postgres",
        "host": os.environ["PGHOST"],
        "port": 5432,
        "user": "postgres",
        "password": "",
        "dbname": "retail",
        "schema": "marts",
    }
    source = {"name": "shop", "schema": "public", "tables": [{"name": "invoice_lines"}]}
    (tmp_path / "models").mkdir()
    for name, content in {
        "dbt_project.yml": json.dumps({"name": "shop", "profile": "shop"}),
        "profiles.yml": json.dumps({"shop": {"target": "test", "outputs": {"test": connection}}}),
        "models/sources.yml": json.dumps({"sources": [source]}),
        "models/sold.sql": recipes[2],
        "models/rules.sql": recipes[3],
    }.items():
        (tmp_path / name).write_text(content)
    return tmp_path


@pytest.mark.parametrize(
    ("kind", "letter"), [("table", "r"), ("view", "v"), ("materialized_view", "m")]
)
def test_a_model_mines_its_ctes_and_follows_its_source(db, project, kind, letter):
    command = [Path(sys.executable).with_name("dbt"), "run", "--vars", f"kind: {kind}"]
    answers = []
    for _ in range(2):
        subprocess.run(command, cwd=project, check=True, env=os.environ | {"DO_NOT_TRACK": "1"})
        rows = db.rows("SELECT antecedent, consequent, count, confidence, lift FROM marts.rules")
        assert sorted(rows) == sorted(db.rows(EXPECTED))
        answers.append(rows)
        db.run("DELETE FROM invoice_lines WHERE day = (SELECT max(day) FROM invoice_lines)")
    assert len(answers[0]) == 20 and answers[0] != answers[1]
    assert db.value("SELECT relkind FROM pg_class WHERE oid = 'marts.rules'::regclass") == letter
