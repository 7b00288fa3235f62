import csv
import os
import re
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pygraphviz import AGraph

import jointcausal as jc
from jointcausal.result.export.files import WRITERS

SVG = "{http://www.w3.org/2000/svg}"


def saved(result, path):
    result.save(path)
    return path


def marks(result):
    return set(nx.from_pandas_adjacency(result.matrix(), nx.DiGraph).edges)


def label_positions(picture):
    texts = ElementTree.fromstring(picture.render("svg")).iter(f"{SVG}text")
    return {text.text: float(text.get("x")) for text in texts}


def test_csv_is_the_edge_table(result, tmp_path):
    found = pd.read_csv(saved(result, tmp_path / "e.csv")).fillna({"directed_by": ""})
    pd.testing.assert_frame_equal(found, result.edges, check_dtype=False)


def test_csv_holds_no_formula(awkward, tmp_path):
    with saved(awkward, tmp_path / "e.csv").open(encoding="utf-8") as file:
        names = {row[end] for row in csv.DictReader(file) for end in ("source", "target")}
    assert names == set(awkward.labels) - {"=1+cmd|x"} | {"'=1+cmd|x"}


def test_graphml_is_read_by_networkx(awkward, tmp_path):
    graph = nx.read_graphml(saved(awkward, tmp_path / "g.graphml"))
    assert (list(graph), set(graph.edges)) == (awkward.labels, marks(awkward))
    assert [directed for *_, directed in graph.edges(data="directed")].count(False) == 2


def renamed(result, name):
    """With another name for the column "sex", which keeps its place among the variables."""
    columns = tuple(replace(c, label=name, name=name.strip()) if c.name == "sex" else c for c in result.columns)
    other = replace(result, columns=columns)
    other.places = result.places
    return other


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(("name", "cell"), [("a\r=cmd", "a\r=cmd"), ("a\n=cmd", "a\n=cmd"), ("\x01=cmd", "'\x01=cmd")])
def test_a_control_character_starts_no_row_or_formula(name, cell, separator, result, tmp_path):
    path = saved(renamed(result, name), tmp_path / ("e.csv" if separator == "," else "e.tsv"))
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=separator))
    assert len(rows) == len(result.edges) and cell in [row["source"] for row in rows]


@pytest.mark.parametrize(
    ("name", "refusing"),
    [
        ("node", ".dagitty"),
        ("constructor", ".dagitty"),
        ("(x)", ".txt"),
        ("[x]", ".txt"),
        ("%x", ".dot"),
        ("&x;", ".txt"),
        ('a"b\\c', ""),
        ("back\\", ".dot .dagitty"),
        ("a\rb", ".txt .dagitty"),
        ("a\ufffe", ".txt .dagitty .dot .graphml .svg"),
        ("a\x01", ".txt .dagitty .dot .graphml .svg"),
    ],
)
def test_a_name_comes_back_or_is_refused(name, refusing, clinic, tmp_path):
    result = jc.discover(clinic[["age", "sex", "income"]].rename(columns={"sex": name}), method="pc-stable")
    readers = {
        ".dot": lambda path: AGraph(path).nodes(),
        ".graphml": nx.read_graphml,
        ".svg": lambda path: [text.text for text in ElementTree.parse(path).iter(f"{SVG}text")],
    }
    for extension in ".txt", ".dagitty", *readers:
        path = tmp_path / f"g{extension}"
        if extension in refusing.split():
            with pytest.raises(jc.InputError, match=re.escape(repr(name))):
                result.save(path)
            assert not path.exists()
        else:
            result.save(path)
            assert extension not in readers or name in readers[extension](path)
    assert len(label_positions(result.plot())) == 3


def test_a_picture_refuses_as_the_result_does(result, tmp_path):
    with pytest.raises(jc.InputError, match="SVG cannot hold"):
        renamed(result, "a\ufffe").plot().save(tmp_path / "g.svg")


def test_dot_is_read_by_graphviz(result, tmp_path):
    result = renamed(result, 'say "hi" <b>\\N')
    graph = AGraph(saved(result, tmp_path / "g.dot"))
    assert graph.nodes() == result.labels
    assert sorted(edge.attr["dir"] or "" for edge in graph.edges()) == ["", "", "", "", "", "none"]
    (unseen,) = (edge for edge in graph.edges() if edge.attr["style"] == "invis")
    assert graph.get_edge(*unseen[::-1]).attr["dir"] == "none"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_dagitty_is_read_by_pgmpy(result, tmp_path):
    from pgmpy.base import DAG

    text = saved(result, tmp_path / "g.dagitty").read_text()
    assert text.startswith("pdag {")
    assert '"smoker" -- "stage"' in text
    dag = DAG.from_dagitty(text.replace("pdag", "dag").replace(" -- ", " -> "))  # pgmpy reads only DAGs
    assert (set(dag), set(dag.edges)) == (set(result.labels), marks(result) - {("stage", "smoker")})


def test_tetrad_text(clinic, result, tmp_path):
    plain = jc.discover(clinic[["age", "income", "sex", "smoker", "stage"]], method="pc-stable")
    assert saved(plain, tmp_path / "g.txt").read_text().splitlines() == [
        *("Graph Nodes:", "age;income;sex;smoker;stage", "", "Graph Edges:"),
        *("1. age --> income", "2. sex --> income", "3. smoker --- stage"),
    ]
    with pytest.raises(jc.InputError, match="'dose mg'"):
        result.save(tmp_path / "g.txt")


def test_tetrad_text_is_read_by_causal_learn(clinic, tmp_path):
    reader = pytest.importorskip("causallearn.utils.TXT2GeneralGraph")
    result = jc.discover(clinic.rename(columns={"dose mg": "dose"}), method="pc-stable")
    graph = reader.txt2generalgraph(str(saved(result, tmp_path / "g.txt")))
    assert graph.get_node_names() == result.labels
    assert ((graph.graph == -1) == result.matrix().to_numpy()).all()


@pytest.mark.parametrize("extension", WRITERS)
def test_a_graph_without_edges_is_saved(extension, clinic, tmp_path):
    result = jc.discover(clinic[["age", "smoker"]], method="pc-stable")
    assert result.edges.empty
    assert saved(result, tmp_path / f"g{extension}").stat().st_size > 20


def test_pgmpy_objects_suit_its_metrics(result):
    from pgmpy.metrics import SHD

    pdag, dag = result.to_pgmpy(), result.to_pgmpy("dag")
    assert set(pdag) == set(dag) == set(result.labels)
    assert {frozenset(edge) for edge in pdag.undirected_edges} == {frozenset(("smoker", "stage"))}
    assert set(dag.to_pdag().edges) == set(pdag.edges) == marks(result)
    assert SHD()(dag, dag) == 0


def test_pictures_show_names_as_they_are(awkward, tmp_path):
    assert set(label_positions(awkward.plot())) == set(awkward.labels)
    assert saved(awkward, tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")
    assert saved(awkward, tmp_path / "g.pdf").read_bytes().startswith(b"%PDF")
    assert saved(awkward, tmp_path / "g.svg").read_text(encoding="utf-8") == awkward.plot()._repr_svg_()


def test_tiers_are_ranks(clinic):
    tiers = [["smoker", "stage"], ["age", "sex"], ["weight"]]
    x = label_positions(jc.discover(clinic, method="pc-stable", knowledge=jc.Knowledge(tiers)).plot())
    assert x["smoker"] == x["stage"] < x["age"] == x["sex"] < x["weight"]


def test_a_large_tier_still_comes_first():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 42)).cumsum(axis=1)).add_prefix("x")
    tiers = [list(frame)[22:], list(frame)[20:22], list(frame)[:20]]
    x = label_positions(jc.discover(frame, method="pc-stable", knowledge=jc.Knowledge(tiers)).plot())
    assert max(map(x.get, tiers[0])) < x["x20"] < min(map(x.get, tiers[2]))


def test_a_large_graph_runs_left_to_right():
    frame = jc.simulate.linear_gaussian(jc.simulate.random_dag(220, 2, seed=0), 300, seed=0)
    result = jc.discover(frame, method="pc-stable")
    x = label_positions(result.plot())
    assert set(x) == set(frame)
    assert all(x[edge.source] < x[edge.target] for edge in result.edges.itertuples() if edge.directed)


def test_a_neighbourhood(result):
    assert set(label_positions(result.plot(around="weight"))) == {"income", "weight"}
    assert set(label_positions(result.plot(around="weight", steps=2))) == {"dose mg", "income", "weight"}


def test_a_comparison_colours_each_kind_of_error(result):
    truth = [("age", "dose mg"), ("dose mg", "sex"), ("age", "stage"), ("stage", "smoker")]
    for given in truth, nx.DiGraph(truth), pd.DataFrame(truth):
        graph = AGraph(string=result.plot(truth=given).dot)
        colours = {tuple(edge): edge.attr["color"] for edge in graph.edges()}
        kinds = [("age", "dose mg"), ("sex", "dose mg"), ("income", "weight"), ("age", "stage")]
        assert len({colours[edge] for edge in kinds}) == 4
        assert colours["smoker", "stage"] == colours["age", "dose mg"]


@pytest.mark.parametrize(("name", "message"), [("g.htm", "Did you mean '.html'"), ("no/g.csv", "no folder")])
def test_a_faulty_destination(name, message, result, tmp_path):
    with pytest.raises(jc.InputError, match=message):
        result.save(tmp_path / name)


def test_a_failed_write_leaves_the_old_file(result, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    path = tmp_path / "e.csv"
    path.write_text("old")
    path.chmod(0o600)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(os, "fsync", full_disk)
        result.save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    assert saved(result, path).stat().st_mode & 0o777 == 0o600
