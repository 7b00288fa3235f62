import io
import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal.cli import main


@pytest.fixture
def run(clinic, tmp_path, monkeypatch, capsys):
    """Runs the command line beside t.csv. Returns what it printed, or else its error."""
    monkeypatch.chdir(tmp_path)
    clinic.to_csv("t.csv", index=False)

    def run(*words):
        monkeypatch.setattr("sys.argv", ["jointcausal", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or capsys.readouterr().out

    return run


def test_discover_prints_types_and_edges_and_explain_reads_its_file(run):
    printed = run("discover", "t.csv", "--method", "pc-stable", "--out", "r.json", "--out", "e.csv")
    assert "discrete (levels): sex (2), smoker (2)\n  ordinal (levels): stage (3)" in printed
    assert ["smoker", "--", "stage"] in [line.split()[:3] for line in printed.splitlines()]
    assert len(pd.read_csv("e.csv")) == 5
    assert run("explain", "r.json", "dose mg", "age").startswith("age -> dose mg\n")
    absent = json.loads(run("explain", "r.json", "weight", "dose mg", "--json"))
    assert "income" in absent["tests"][0]["given"]


def test_options_reach_the_method(run, tmp_path):
    (tmp_path / "r.psl").write_text("20: Hint(A,B) -> Causes(A,B)")
    (tmp_path / "h.csv").write_text("cause;effect\nstage;smoker\n")
    (tmp_path / "k.txt").write_text("/knowledge\nrequiredirect\nsex weight\n")
    options = "--extra-rules r.psl --facts Hint=h.csv --knowledge k.txt --types age=ignore --alpha 0.02 --seed 4"
    run("discover", "t.csv", "--method", "pc-psl", "--out", "r.json", *options.split())
    result = jc.load("r.json")
    assert {("stage", "smoker"), ("sex", "weight")} <= set(result.to_dag().edges)
    assert (result.types.type["age"], result.settings["alpha"], result.settings["seed"]) == (
        "set aside",
        0.02,
        4,
    )


def test_check_bootstrap_and_effect(run):
    options = ["--check", "--bootstrap", 5, "--jobs", 1, "--effect", "income", "weight", "--out", "r.json"]
    printed = run("discover", "t.csv", "--method", "pc-stable", *options)
    assert "independences that the graph implies" in printed
    assert run("explain", "r.json", "income", "weight", "--effect") in printed
    assert "is identified" in printed
    found = jc.bootstrap("t.csv", "pc-stable", 5, n_jobs=1).edges
    loaded = jc.load("r.json")
    assert sorted(loaded.edges.frequency) == sorted(found.frequency[found.in_graph])
    assert "in 100% of the bootstrap" in str(loaded.explain("income", "weight"))


def test_interventions_direct_an_edge(run):
    rng, was_set = np.random.default_rng(0), np.arange(600) < 300
    cause = rng.normal(size=600) + 3 * was_set
    pd.DataFrame({"a": cause + rng.normal(size=600), "b": cause, "INT": 2 * was_set}).to_csv("i.csv", index=False)
    printed = run("discover", "i.csv", "--interventions", "INT")
    assert ["b", "->", "a"] in [line.split()[:3] for line in printed.splitlines()]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_need_not_be_utf8(encoding, run, clinic, monkeypatch):
    def printed(*words):
        output = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
        monkeypatch.setattr("sys.stdout", output)
        assert not run(*words)
        return output.buffer.getvalue()

    clinic.rename(columns={"age": "Ä年"}).to_csv("t.csv", index=False)
    assert b"\\u5e74" in printed("discover", "t.csv", "--method", "pc-stable", "--out", "r.json")
    assert json.loads(printed("explain", "r.json", "Ä年", "dose mg", "--json"))["source"] == "Ä年"


REAL = {
    "abalone/abalone.mixed.*": "*names-fixed.txt",
    "auto-mpg/*.data.*": "*.knowledge.txt",
    "pima-diabetes/*.mixed.*": "*.knowledge.txt",
    "sachs/*.experimental.*": "*.knowledge.txt",
    "myocardial*/*.continuous.txt": "*.knowledge.txt",
}


@pytest.mark.parametrize("pattern", REAL)
def test_real_tables_obey_their_knowledge(pattern, shared, run):
    (table,) = (shared / "data/real").glob(pattern)
    (path,) = table.parent.glob(REAL[pattern])
    assert "edges:" in run("discover", table, "--knowledge", path, "--out", "r.json")
    knowledge, matrix = jc.Knowledge.read(path), jc.load("r.json").matrix()
    assert not any(matrix.loc[a, b] for a, b in knowledge.forbidden)
    for earlier, later in combinations(knowledge.tiers, 2):
        assert not matrix.loc[list(later), list(earlier)].any(axis=None)


@pytest.mark.parametrize(("name", "hint"), [("abalone", "'Shucked'"), ("algerian-forest-fires", "'month'")])
def test_real_knowledge_with_wrong_names(name, hint, shared, run):
    folder = shared / "data/real" / name
    error = run("discover", *folder.glob("*.mixed.*"), "--knowledge", folder / f"{name}.knowledge.txt")
    assert f"Did you mean {hint}" in error


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("none.csv", "no file none.csv"),
        ("none.csv --out r.jsn", "Did you mean '.json'"),
        ("t.csv --out ./t.csv", "overwrite one of the input files"),
        ("t.csv --out g.txt", "'dose mg'"),
        ("t.csv --facts h.csv", "Hint=hints.csv"),
        ("t.csv --types Age=discrete", "Did you mean 'age'"),
        ("t.csv --interventions sex", "line 2: '.*male' is not a column"),
    ],
)
def test_faults_are_sentences(words, message, run):
    assert re.match(f"error: .*{message}", run("discover", *words.split()))
