"""A damaged result is refused as it loads, or else all of it works."""

import copy
import json
import random
from contextlib import suppress
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest

import jointcausal as jc

ODD = [None, True, -1, 0, 1, 99, 10**30, 0.5, -2.5, "", "x", "inf", "\ud800", [], [0], [[0, 0]], {}, {"a": 1}]
QUICK_FORMATS = [".json", ".csv", ".dot"]


def places(node):
    """Each container in a document, with each of its keys. Of a long list, only the ends."""
    keys = list(node) if isinstance(node, dict) else {0, len(node) - 1} if isinstance(node, list) and node else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def damaged(document, chance):
    document = copy.deepcopy(document)
    node, key = chance.choice(list(places({key: part for key, part in document.items() if key != "edges"})))
    node = document if "format" in node else node
    other = chance.choice(list(node)) if isinstance(node, dict) else chance.randrange(len(node))
    match chance.randrange(4):
        case 0:
            del node[key]
        case 1:
            node[key], node[other] = node[other], node[key]
        case 2 if isinstance(node[key], int):
            node[key] += chance.choice([-1, 1])
        case _:
            node[key] = chance.choice(ODD)
    return document


def use(result, folder, formats):
    repr(result), result.types, result.near_misses, result.n_tests, result.n_rows, result.matrix()
    result.to_networkx(), result.to_dag(), result.plot().dot
    for predicate in result.findings.values:
        result.matrix(predicate)
    used = [column.label for column in result.columns if not column.reason]
    for a, b in permutations(used, 2):
        str(result.explain(a, b))
    str(result.adjustment(used[0], used[-1]))
    for extension in formats:
        result.save(folder / f"again{extension}")
    jc.load(folder / "again.json")


@pytest.fixture(scope="module")
def documents(clinic, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "r.json"
    knowledge = jc.Knowledge([["age", "sex"], ["income"]], [("weight", "stage")], [("smoker", "stage")], [0])
    table = clinic.rename(columns={"dose mg": "dose"})
    jc.discover(table, knowledge=knowledge, extra_rules="2: Causes('dose', 'income') = 1").save(path)
    return [json.loads(file.read_text()) for file in (path, *sorted(Path(__file__).parent.glob("result_v1*.json")))]


def test_random_damage(documents, tmp_path):
    chance, path, loaded = random.Random(0), tmp_path / "r.json", 0
    for document in documents * 60:
        path.write_text(json.dumps(damaged(document, chance)))
        result = None
        with suppress(jc.InputError):
            result = jc.load(path)
        if result is not None:
            loaded += 1
            use(result, tmp_path, QUICK_FORMATS)
    assert 0 < loaded < 90


@pytest.mark.parametrize(
    ("where", "change", "message"),
    [
        ("dag", lambda arcs: arcs[1:], "DAG is not"),
        ("dag", lambda arcs: [arc[::-1] for arc in arcs], "DAG is not"),
        ("graph.reasons", lambda edges: [["UNDIRECTED"] * 2 for _ in edges], "marks and reasons"),
        ("pairs.gain", lambda gains: gains[1:], "differ in length"),
        ("pairs.confidence", lambda chances: [7 for _ in chances], "no chance"),
        ("effects.partner", lambda partners: [7 for _ in partners], "no variable"),
        ("effects", lambda effects: {key: cells[1:] for key, cells in effects.items()}, "effects are not"),
        ("report.tests", str, "report's tests"),
        ("columns", lambda columns: [column | {"label": "age"} for column in columns], "not the name"),
        ("columns", lambda columns: [column | {"outliers": ["x"]} for column in columns], "outliers"),
        ("columns", lambda columns: [column | {"doubtful": 9} for column in columns], "doubtful"),
        ("columns", lambda columns: [column | {"inputs": ["x"]} for column in columns], "input of"),
        ("columns", lambda columns: [column | {"category": "x"} for column in columns], "category of"),
    ],
)
def test_damage_is_named(where, change, message, documents, tmp_path):
    document = copy.deepcopy(documents[0])
    outer, _, key = where.rpartition(".")
    node = document[outer] if outer else document
    node[key] = change(node[key])
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(jc.InputError, match=f"damaged.*{message}"):
        jc.load(tmp_path / "r.json")


def test_a_label_that_json_changes_gives_way_to_its_name(clinic, tmp_path):
    labels = [(name, pd.Timestamp("2020-01-01")) for name in clinic]
    jc.discover(clinic.set_axis(labels, axis=1), method="pc-stable").save(tmp_path / "r.json")
    result = jc.load(tmp_path / "r.json")
    assert result.explain(*labels[:2]).adjacent
    use(result, tmp_path, [".json", ".html"])
