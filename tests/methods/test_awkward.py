"""Tables with far values, codes, gaps and derived columns, under default settings."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc

pytestmark = pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def noise(rng, rows, names="abcde"):
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names))


def pairs(result):
    return {frozenset(pair) for pair in result.to_dag().edges}


def arrows(result):
    return {(edge.source, edge.target) for edge in result.edges.itertuples() if edge.directed}


def prepared(frame, **options):
    """What became of the columns, and all that was said."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = jc.discover(frame, "fges", **options)
    return result.types, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("rows", [4, 60])
def test_a_declared_knock_out_is_data_and_directs_its_edge(rng, rows):
    out = np.arange(1500) < rows
    gene = np.where(out, 0, rng.normal(50, 2, 1500))
    frame = pd.DataFrame({"gene": gene, "protein": gene / 2 + rng.normal(size=1500)})
    result = jc.discover(frame, interventions={"gene": out})
    assert arrows(result) == {("gene", "protein")}
    assert not result.types.gaps.any()
    named = jc.discover(frame.assign(target=np.where(out, "gene", None)), interventions="target")
    pd.testing.assert_frame_equal(named.edges, result.edges)


def test_a_far_value_that_a_line_foretells_is_data(rng):
    frame = noise(rng, 800, "xyz")
    frame.loc[:1, "x"] = 25, 31
    frame["y"] += frame.x
    assert not prepared(frame)[0].gaps.any()


@pytest.mark.parametrize("cause", ["switch", "word", "dose"])
def test_a_rare_cause_keeps_its_large_effect(rng, cause):
    rare, frame = np.arange(2000) < 7, noise(rng, 2000, "yz")
    cells = {
        "switch": rare,
        "word": np.where(rare, "m", rng.choice(["a", "z"], 2000)),
        "dose": rare * rng.uniform(1, 2, 2000),
    }
    frame = frame.assign(y=frame.y + 25 * rare, cause=cells[cause])
    frame.loc[100, "y"] = 4000  # and a slip is still one
    result = jc.discover(frame)
    assert pairs(result) == {frozenset(("cause", "y"))}
    assert result.types.gaps.y == 1


@pytest.mark.parametrize(
    ("value", "rows"), [(9999, 3), (9999, 400), (512.5, 4), (512.5, 150), (-9, 60), (-1, 60), (0, 90)]
)
def test_a_shared_value_that_nothing_explains_makes_no_edge(rng, value, rows):
    frame = (80 + 10 * noise(rng, 1000)).round(1)
    frame.loc[: rows - 1, ["a", "b", "c"]] = value
    result = jc.discover(frame)
    assert result.edges.empty
    assert result.types.gaps.tolist() == [rows, rows, rows, 0, 0]


def test_garbled_rows_make_no_edge(rng):
    frame = 5 + noise(rng, 1000, "abcdefgh")
    frame.iloc[:4] *= [10, 10, 10, 10, 2, 2.3, 2.6, 3]
    assert len(jc.discover(frame).types.query("gaps == 4")) >= 4
    assert jc.discover(frame.iloc[:, :5]).edges.empty


@pytest.mark.parametrize(
    ("points", "codes"), [(5, [77, 99]), (7, [-9, -8]), (2, [7, 9]), (5, [9]), (10, [97, 98, 99]), (4, [-1, 88])]
)
def test_codes_among_ratings_are_gaps(rng, points, codes):
    answers = pd.DataFrame(rng.integers(1, points + 1, (900, 5)))
    refused = (rng.random((900, 1)) < 0.15) & (rng.random(answers.shape) < 0.6)
    frame = answers.mask(refused, pd.DataFrame(rng.choice(codes, answers.shape)))
    types, said = prepared(frame)
    assert types.gaps.tolist() == refused.sum(axis=0).tolist()
    assert all(str(code) in said for code in codes)
    assert jc.discover(frame).edges.empty


def test_ordinary_whole_numbers_are_no_codes(rng):
    rows = 600
    columns = {f"count{mean}": rng.poisson(mean, rows) for mean in (0.3, 1, 2, 4, 60, 80)}
    columns |= {f"from{low}": rng.integers(low, high + 1, rows) for low, high in ((-3, 3), (-1, 1), (0, 9), (1, 99))}
    levels = ([4, 6, 8], [1, 3, 9], [1, 3, 5, 7, 9], [-1, 1], [0, 50, 99], [0, 10, 100])
    columns |= {str(values): rng.choice(values, rows) for values in levels}
    columns["cost"] = (rng.random(rows) < 0.8) * rng.lognormal(4, 1, rows).round()
    types, said = prepared(pd.DataFrame(columns))
    assert not types.gaps.any()
    assert not said


def test_a_zero_that_has_effects_stays_and_is_named(rng):
    frame = noise(rng, 900, "xyz")
    frame["x"] = (70 + 9 * frame.x).round() * (rng.random(900) > 0.1)
    frame["y"] += frame.x / 30
    types, said = prepared(frame)
    assert not types.gaps.any()
    assert "'x' (0)" in said
    assert "missing" in said
    assert prepared(frame, missing={"x": 0})[0].gaps.tolist() == [(frame.x == 0).sum(), 0, 0]


def test_missing_names_numbers_and_words(rng):
    frame = noise(rng, 200, "ab").round(2).astype({"b": object}).assign(c=rng.choice(["x", "y", "Refused"], 200))
    frame.loc[:4, "a"], frame.loc[:5, "b"], frame.loc[6, "b"] = 0.125, "refused", "0.125"
    types, _ = prepared(frame, missing=[0.125, "Refused"])
    assert types.gaps.tolist() == [5, 7, (frame.c == "Refused").sum()]
    with pytest.raises(jc.InputError, match="missing: 'd' is not a column"):
        jc.discover(frame, missing={"d": [0]})
    with pytest.raises(jc.InputError, match="missing must be numbers or words"):
        jc.discover(frame, missing=[[0]])


@pytest.fixture
def body(rng):
    age, height = rng.uniform(20, 70, 900).round(), rng.normal(170, 9, 900).round()
    weight = (60 + 0.3 * age + 0.8 * (height - 170) + rng.normal(0, 10, 900)).round(1)
    return pd.DataFrame({"age": age, "height": height, "weight": weight})


FORMULAS = {
    "q": (lambda t: (t.weight / (t.height / 100) ** 2).round(1), {"height", "weight"}),
    "BMI": (lambda t: (t.weight / (t.height / 100) ** 2).round(), {"height", "weight"}),
    "surface": (lambda t: np.sqrt(t.height * t.weight) / 60, {"height", "weight"}),
    "diff": (lambda t: t.height - t.weight, {"height", "weight"}),
    "all three": (lambda t: t.height + t.weight + t.age, {"age", "height", "weight"}),
    "pounds": (lambda t: (t.weight * 2.2046).round(1), {"weight"}),
    "heavy": (lambda t: t.weight > 80, {"weight"}),
    "band": (lambda t: pd.cut(t.age, [0, 35, 50, 99], labels=["young", "middle", "old"]).astype(str), {"age"}),
}


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_computed_column_is_named_and_causes_none_of_its_inputs(rng, body, name, gaps):
    formula, inputs = FORMULAS[name]
    frame = pd.concat([formula(body).rename(name), body], axis=1).join(noise(rng, 900, "uvw"))
    frame = frame.mask(rng.random(frame.shape) < gaps)
    with pytest.warns(jc.DataWarning, match=f"Computed from other columns.*'{name}' \\(from"):
        result = jc.discover(frame)
    assert {column.name: set(column.inputs) for column in result.columns if column.inputs} == {name: inputs}
    assert set(result.to_dag().pred[name]) == inputs
    assert f"{name} was computed from" in str(result.explain(name, min(inputs)))


def test_knowledge_overrules_a_formula(body):
    frame = body.assign(rest=body.height - body.weight)
    result = jc.discover(frame, knowledge=jc.Knowledge(tiers=[["rest", "weight"], ["height"]]))
    assert ("rest", "height") in arrows(result)


def test_a_strong_effect_is_no_formula(rng):
    frame = noise(rng, 500).round(2)
    frame["c"] = (5 * frame.a + 4 * frame.b + frame.c / 10).round(2)
    assert not prepared(frame.assign(treated=frame.index < 30, e=frame.e + 40 * (frame.index < 30)))[1]


@pytest.mark.parametrize("method", ["joint", "fges", "cn-psl"])
@pytest.mark.parametrize("coding", [{"drop_first": True, "dtype": int}, {}, {"prefix": "", "prefix_sep": ""}])
def test_the_columns_of_one_category_share_its_edges(rng, method, coding, tmp_path):
    frame = noise(rng, 1500, "muv")
    site = (rng.gumbel(size=(1500, 4)) + np.outer(frame.m, [0, 1, -1, 0.5]) + np.outer(frame.u, [0, 1, 1, -1])).argmax(
        1
    )
    frame = frame.assign(v=frame.v + np.array([0, 1, 2, -1])[site], site=np.array(["a", "n", "t", "z"])[site])
    coded = pd.get_dummies(frame, **coding)
    levels = [name for name in coded if name not in "muv"]
    with pytest.warns(jc.DataWarning, match="levels of one category"):
        result = jc.discover(coded, method)
    assert arrows(result) == {arc for level in levels for arc in (("m", level), ("u", level), (level, "v"))}
    assert len(result.edges) == 3 * len(levels)
    assert "levels of one category" in str(result.explain(*levels[:2]))
    result.save(tmp_path / "result.json")
    pd.testing.assert_frame_equal(jc.load(tmp_path / "result.json").edges, result.edges)
    if method == "joint":
        assert result.check().passed
        assert (result.edges.forward > 0.5).all()


def test_levels_that_the_user_tells_apart_still_get_no_edge_among_them(rng):
    site = rng.integers(0, 3, 900)
    coded = pd.get_dummies(pd.DataFrame({"site": site.astype(str), "y": site + rng.normal(size=900)}))
    result = jc.discover(coded, knowledge=jc.Knowledge(required=[("site_1", "y")]))
    assert ("site_1", "y") in arrows(result)
    assert all("y" in pair for pair in pairs(result))


def test_a_common_state_may_rule_out_rare_ones_by_cause(rng):
    fault = rng.choice(4, 3000, p=[0.95, 0.02, 0.02, 0.01])
    frame = pd.DataFrame({"prints": fault == 0, "jammed": fault == 1, "offline": fault == 2})
    assert len(jc.discover(frame).edges) >= 2


def test_two_columns_may_exclude_each_other_by_cause(rng):
    male = rng.random(800) < 0.5
    assert len(jc.discover(pd.DataFrame({"male": male, "pregnant": ~male & (rng.random(800) < 0.2)})).edges) == 1


def test_more_parents_than_the_limit_are_refused_by_name(rng):
    frame = pd.DataFrame(rng.normal(size=(3000, 68)))
    frame["sum of all"] = frame.sum(axis=1) + rng.normal(size=3000)
    with pytest.raises(jc.InputError, match="'sum of all' has more than 64"):
        jc.discover(frame, linear=True)
    assert jc.discover(frame.iloc[:, 4:], linear=True).to_dag().in_degree["sum of all"] == 64


@pytest.mark.parametrize(("spread", "error"), [(1, 0), (0.3, 1)])
def test_a_screen_with_one_knock_out_of_each_gene_finds_most_edges(rng, spread, error):
    dag = jc.simulate.random_dag(40, 3, seed=1)
    genes, levels = np.array(list(dag)), {}
    for gene in nx.topological_sort(dag):
        caused = sum(rng.choice([-0.8, 0.7]) * levels[parent] for parent in dag.pred[gene])
        levels[gene] = np.where(genes == gene, -10, caused + spread * rng.normal(size=40))
    frame = pd.DataFrame(levels) + error * rng.normal(size=(40, 40))
    found = arrows(jc.discover(frame.assign(target=genes), interventions="target"))
    assert len(found & set(dag.edges)) > 0.6 * max(len(found), len(dag.edges))
