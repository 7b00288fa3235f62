"""Effects with intervals, the ranking, and graphs that agree with their numbers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.duration.hazard_regression import PHReg

import jointcausal as jc
from jointcausal.stats.cox import cox

pytestmark = pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")
TIERS = jc.Knowledge(tiers=[["z"], ["x"], ["y"]])


def confounded(seed=0, rows=2000, slope=0.5):
    z, x, y = np.random.default_rng([seed, 5]).normal(size=(3, rows))
    return pd.DataFrame({"z": z, "x": 3 * (x + z), "y": y + 2 * z + slope * 3 * (x + z)})


def test_it_agrees_with_least_squares():
    table = confounded()
    effect, fit = jc.discover(table, knowledge=TIERS).effect("x", "y"), smf.ols("y ~ x + z", table).fit()
    assert effect.identified and effect.answers.adjust_for[0] == ["z"]
    assert [effect.low, effect.high] == pytest.approx(fit.conf_int().loc["x"].tolist(), abs=0.01)


def test_a_missing_edge_is_no_proof_of_no_effect():
    table = pd.DataFrame({"x": np.repeat(["placebo", "verum"], 300), "z": np.random.default_rng(0).normal(size=600)})
    table["y"] = np.repeat(["no", "yes", "no", "yes"], [250, 50, 268, 32])
    result = jc.discover(table, knowledge=TIERS, time=False)
    effect = result.effect("x", "y")
    assert result.edges.empty and effect.estimate == pytest.approx(-0.06, abs=0.005) and effect.high < 0
    assert "risk that it is yes, from placebo to verum" in str(effect) and "no path was found" in str(
        result.adjustment("x", "y")
    )
    assert result.effect("x", "y", at=("Verum", "placebo")).estimate == pytest.approx(-effect.estimate)


def test_an_open_edge_gives_both_answers():
    result = jc.discover(confounded()[["x", "y"]])
    effect = result.effect("x", "y")
    assert not effect.identified and effect.undecided == [("x", "y")] and effect.low == 0 < 0.8 < effect.high
    assert effect.answers.weight.tolist() == pytest.approx([0.5, 0.5])


def test_a_curve_between_two_values():
    table = confounded(slope=0)
    table["y"] += table.x**2 / 10
    effect = jc.discover(table, knowledge=TIERS).effect("x", "y", at=(0, 4))
    assert effect.low < 1.6 < effect.high < effect.low + 0.4


def test_gaps_that_follow_the_outcome_do_not_bias_it():
    table = confounded(rows=4000)
    table["z"] = table.z.mask(table.y + np.random.default_rng(1).normal(size=4000) > 0)
    effect = jc.discover(table, knowledge=TIERS).effect("x", "y")
    assert effect.low < 0.5 < effect.high < effect.low + 0.1


def test_groups_confound_and_steady_treatments_count_once():
    random = np.random.default_rng(2)
    site = np.arange(40).repeat(50)
    quality, arm = random.normal(size=40)[site], site % 2
    table = pd.DataFrame({"site_id": site, "arm": arm, "x": quality + random.logistic(size=2000) > 0})
    table["y"] = quality + random.normal(size=2000)
    result = jc.discover(table, knowledge=jc.Knowledge(tiers=[["arm"], ["x"], ["y"]]))
    within, among = result.effect("x", "y"), result.effect("arm", "y")
    assert within.low < 0 < within.high < within.low + 0.3 and among.low < 0 < among.high > among.low + 1


def test_survey_weights_give_the_populations_effect():
    table = confounded(rows=6000, slope=0).assign(z=lambda frame: frame.z > 0)
    table["x"] = np.random.default_rng(3).random(6000) < 0.5
    table["y"] += 2 * table.x * table.z
    effect = jc.discover(table, knowledge=TIERS, weights=np.where(table.z, 0.9, 0.1)).effect("x", "y")
    assert effect.low < 1.8 < effect.high < 2.1


def test_a_hazard_ratio_is_coxs():
    table, random = confounded(), np.random.default_rng(4)
    death, leaving = random.exponential(size=(2, 2000)) / np.exp([0.1 * table.x + 0.5 * table.z, 0 * table.z])
    table = table.assign(y=np.minimum(death, leaving), event=death <= leaving)
    effect = jc.discover(table, knowledge=TIERS, censored={"y": "event"}).effect("x", "y")
    assert effect.low < np.exp(0.1) < effect.high and "hazard ratio" in str(effect)
    strata = np.arange(2000) % 7
    theirs = PHReg(table.y, table[["x", "z"]], table.event, strata=strata).fit()
    slopes, influence = cox(
        (table.y * (2 * table.event - 1)).to_numpy(), table[["x", "z"]].to_numpy().T, np.ones(2000), strata
    )
    assert np.allclose(slopes, theirs.params) and np.allclose(np.linalg.norm(influence, axis=1), theirs.bse, rtol=0.08)


def test_a_hidden_cause_leaves_the_interval_open():
    random = np.random.default_rng(5)
    table = pd.DataFrame(random.normal(size=(1500, 12)) + random.normal(size=(1500, 1)))
    effect = jc.discover(table).effect(0, 1)
    assert not effect.identified and effect.high == np.inf and "hidden cause" in str(effect)


def test_bad_questions_are_refused():
    result = jc.discover(confounded().assign(word=list("pqrs") * 500), time=False)
    for ends, at, words in [
        (("word", "y"), None, "Choose two"),
        (("x", "word"), None, "no mean"),
        (("x", "y"), (1,), "at must"),
        (("word", "y"), ("p", "t"), "'t'"),
    ]:
        with pytest.raises(jc.InputError, match=words):
            result.effect(*ends, at)


def test_the_most_precise_set_without_a_path():
    table = confounded(slope=0).assign(x=np.random.default_rng(6).normal(size=2000))
    answer = jc.discover(table, knowledge=TIERS).adjustment("x", "y")
    assert answer.optimal == ["z"] and answer.minimal == [] and answer.agreement > 0.8


@pytest.mark.parametrize("method", ["joint", "pc-psl", "cn-psl", "pc-stable", "fges", "fci"])
def test_the_graph_agrees_with_its_numbers_whatever_the_names(method):
    for seed in range(3):
        table = jc.simulate.lee_hastie(jc.simulate.random_dag(8, 5, seed=seed), 100, seed=seed)
        result, renamed = jc.discover(table, method), jc.discover(table.set_axis(list("hdgafbec"), axis=1), method)
        edges = result.edges
        assert not (edges.confidence < 0.5).any() and not (edges.forward <= edges.backward)[edges.directed].any()
        assert np.array_equal(result.matrix(), renamed.matrix())


def test_the_ranking_has_every_pair_and_survives_saving(tmp_path):
    dag = jc.simulate.random_dag(12, 2, seed=1)
    result = jc.discover(jc.simulate.linear_gaussian(dag, 2000, seed=1))
    ranked = result.ranking()
    arrows = {(a, b) for a, b, directed in result.edges.iloc[:, :3].to_numpy() if directed}
    assert len(ranked) == 132 and ranked.score.is_monotonic_decreasing and ranked.score.between(0, 1).all()
    top = {*map(tuple, ranked.iloc[:5, :2].to_numpy())}
    assert top <= arrows and top <= set(dag.edges)
    result.save(tmp_path / "r.json")
    assert np.allclose(jc.load(tmp_path / "r.json").ranking().score, ranked.score, atol=1e-5)


def test_the_data_object_only_to_wrong_knowledge():
    table = confounded().assign(w=lambda frame: frame.y + np.random.default_rng(7).normal(size=2000))
    table["v"] = np.random.default_rng(8).normal(size=2000)
    table["w"] += table.v
    assert not jc.discover(table, knowledge=jc.Knowledge(tiers=[["z", "v"], ["x"], ["y"], ["w"]])).objections
    wrong = jc.discover(table, knowledge=jc.Knowledge(tiers=[["w"], ["v"]]), hidden=False)
    assert wrong.objections == ["The data call for v -> w, which the knowledge forbids."]


def test_plots_take_a_legend_labels_and_two_ends():
    picture = jc.discover(confounded(), knowledge=TIERS).plot(
        legend=True, labels={"x": "<Dose>"}, treatment="x", outcome="y"
    )
    svg = picture.render("svg").decode()
    assert "&lt;Dose&gt;" in svg and "on a path from treatment" in svg and svg.count('stroke="#d98200"') == 2
