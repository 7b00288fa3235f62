"""Groups, series, weights and censored times, from the table to the files."""

import warnings

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import jointcausal as jc

pytestmark = pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")


def pairs(result):
    return {"".join(sorted(pair)) for pair in zip(result.edges.source, result.edges.target, strict=True)}


def lagged(result):
    return {(a, b, lag) for a, b, lag, *_ in result.lagged.itertuples(index=False)}


def said(table, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        jc.discover(table, *args, **options)
    return " ".join(str(warning.message) for warning in caught)


def clinic(seed=0, groups=150, visits=6):
    """s -> x -> y, t alone, and a patient's frailty behind x, y, z and the yes/no w."""
    random = np.random.default_rng(seed)
    frailty, s, t = random.normal(size=(3, groups)).repeat(visits, axis=1)
    x, y, z, w = random.normal(size=(4, groups * visits))
    x += 1.5 * s + frailty
    table = pd.DataFrame({"s": s, "t": t, "x": x, "y": y + 0.6 * x + frailty, "z": z + 2 * frailty, "w": w > frailty})
    return table.assign(patient_id=np.arange(groups).repeat(visits) + 1000)


def series(seed=0, rows=800, recordings=1):
    """a -> b within a step, b -> c two steps on, and each follows its own past."""
    values = np.random.default_rng(seed).normal(size=(rows + 30, recordings, 4))
    for step in range(2, len(values)):
        values[step] += 0.6 * values[step - 1]
        values[step, :, 1] += 0.5 * values[step, :, 0]
        values[step, :, 2] += 0.5 * values[step - 2, :, 1]
    return pd.DataFrame(values[30:].transpose(1, 0, 2).reshape(-1, 4), columns=list("abcd"))


LAGGED = {("b", "c", 2), *((name, name, 1) for name in "abcd")}


def cohort(seed=0, rows=2000):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    death = np.log1p(random.exponential(size=rows) / np.exp(0.8 * table.a - 0.5 * table.b))
    leaving = random.exponential(size=rows) / np.exp(table.c)
    return table.assign(t=np.minimum(death, leaving), event=death <= leaving)


def test_a_group_confounds_and_what_is_steady_counts_once():
    table = clinic()
    result = jc.discover(table)
    assert pairs(result) == {"sx", "xy"} and result.settings["groups"] == ["patient_id"]
    assert "groups=False" in said(table) and len(jc.discover(table, groups=False, hidden=False, time=False).edges) > 4
    assert result.edges.equals(jc.discover(table.sample(frac=1, random_state=0)).edges)
    assert result.check().passed


def test_a_steady_cause_keeps_its_edge_only_if_it_is_direct():
    for seed in range(1, 4):
        table = clinic(seed, groups=400)[["s", "x", "y", "patient_id"]]
        assert pairs(jc.discover(table)) == {"sx", "xy"}
        assert pairs(jc.discover(table.assign(y=table.y + table.s))) == {"sx", "sy", "xy"}


def test_adjustment_names_the_group():
    result = jc.discover(clinic(), knowledge=jc.Knowledge(tiers=[["s", "t"], ["x"], ["y", "z", "w"]]))
    answer = result.adjustment("x", "y")
    assert "patient_id" in answer.minimal and answer.is_valid(["patient_id", "s"]) and not answer.is_valid([])
    assert "patient_id" not in result.adjustment("s", "y").optimal


def test_the_check_of_a_drawn_graph_respects_groups():
    import networkx as nx

    table, dag = clinic(), nx.DiGraph([("s", "x"), ("x", "y")])
    dag.add_nodes_from("tzw")
    assert jc.check_graph(dag, table).passed and not jc.check_graph(dag, table, groups=False).passed
    dag.remove_edge("x", "y")
    assert set(jc.check_graph(dag, table).violations.iloc[0, :2]) == {"x", "y"}


def test_hard_rules_hold_across_both_levels():
    result = jc.discover(clinic(), extra_rules="Causes('t', 'z') .\nCauses('w', 'z') .\nCauses(+A, 'y') <= 0 .")
    dag = result.to_dag()
    assert {"t", "w"} <= set(dag.pred["z"]) and not dag.in_degree["y"]


def test_an_id_that_the_knowledge_names_is_a_column():
    table = clinic(groups=40, visits=30)[["z", "w", "patient_id"]]
    result = jc.discover(table, knowledge=jc.Knowledge(exogenous=["patient_id"]))
    assert set(result.to_dag().edges) == {("patient_id", "z"), ("patient_id", "w")}


def test_a_few_patients_seen_twice_count_once():
    table = clinic(groups=400, visits=2).iloc[np.r_[0:100, 100:800:2]]
    assert jc.discover(table).rows == 400


def test_copies_count_once_and_chance_twins_stay():
    table = series().sample(frac=1, random_state=0).head(200)
    assert jc.discover(pd.concat([table] * 3)).edges.equals(jc.discover(table).edges)
    assert "400 of the 600" in said(pd.concat([table] * 3))
    coarse = series(rows=3000)[["a", "b"]].mul(3).round()
    assert coarse.duplicated().any() and jc.discover(coarse, time=False).rows == 3000
    sites = clinic(visits=20)[["s", "t", "w"]]
    assert jc.discover(sites, time=False).rows == len(sites)


@pytest.mark.parametrize("options", [{"time": True, "lags": 2}, {}])
def test_a_series(options):
    result = jc.discover(series(), **options)
    assert lagged(result) == LAGGED and list(result.to_dag().edges) == [("a", "b")] and result.edges.directed.all()
    assert result.report["lags"] == 2 and result.check().passed
    assert "2 steps later" in str(result.explain("c", "b")) and "later steps" in str(result.adjustment("a", "c"))
    assert 'label="lag 2"' in result.plot().dot


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2001", periods=800),
        pd.bdate_range("2001", periods=800).strftime("%m/%d/%Y"),
        pd.date_range("1950", periods=800, freq="MS").strftime("%d.%m.%Y"),
        pd.date_range("2001", periods=800, freq="W").strftime("%Y%m%d").astype(int),
        pd.period_range("1800", periods=800, freq="Q"),
    ],
)
def test_dates_however_they_are_written_and_ordered(dates):
    result = jc.discover(series().assign(date=dates).sample(frac=1, random_state=0))
    assert result.lagged.equals(jc.discover(series(), time=True).lagged) and result.types.note["date"] == "the time"


@pytest.mark.parametrize("share", [0.97, 0.75])
def test_missing_steps_trends_and_seasons(share):
    table = series(rows=1500).assign(day=np.arange(1500))
    table[["a", "d"]] += (3 * np.sin(table.day / 30.4 * 2 * np.pi) + table.day / 300).to_numpy()[:, None]
    result = jc.discover(table.sample(frac=share, random_state=0))
    assert pairs(result) == {"ab"} and len(lagged(result) ^ LAGGED) <= 1


def test_short_recordings_with_effects_of_their_own():
    table = series(rows=8, recordings=1500).assign(subject=np.arange(12000) // 8, visit=np.arange(12000) % 8)
    table[["a", "c", "d"]] += 2 * np.random.default_rng(1).normal(size=(1500, 1)).repeat(8, axis=0)
    result = jc.discover(table, lags=2)
    assert pairs(result) == {"ab"} and lagged(result) == LAGGED


def test_a_table_of_countries_and_years():
    table = series(rows=60, recordings=8).assign(country=np.repeat(list("STUVWXYZ"), 60), year=[*range(1960, 2020)] * 8)
    result = jc.discover(table)
    assert (result.settings["groups"], result.settings["time"]) == (["country"], "year") and lagged(result) == LAGGED


def test_knowledge_and_rules_reach_across_lags():
    assert ("b", "c", 2) not in lagged(jc.discover(series(), knowledge=jc.Knowledge(forbidden=[("b", "c")])))
    result = jc.discover(series(), extra_rules="Lagged('d', 'a') .\n!Lagged(A, 'c') .\n!Causes(A, 'd') .")
    assert {(a, b) for a, b, _ in lagged(result)} >= {("d", "a"), ("d", "d")} and "c" not in set(result.lagged.target)
    facts = {"Hint": pd.DataFrame([["d", "b"]])}
    hinted = jc.discover(series(), extra_rules="20: Hint(A, B) -> Lagged(A, B)", facts=facts)
    assert [(a, b) for a, b, _ in lagged(hinted) - LAGGED] == [("d", "b")]
    with pytest.raises(jc.InputError, match="Lagged needs"):
        jc.discover(series(), time=False, extra_rules="!Lagged(A, B) .")


def test_a_category_and_a_curve_across_a_lag():
    table = series(rows=1500)
    table["e"] = table.a.shift(1, fill_value=0) ** 2 + np.random.default_rng(2).normal(size=1500)
    table["f"] = np.where(table.d.shift(1) + np.random.default_rng(3).logistic(size=1500) > 0, "on", "off")
    assert lagged(jc.discover(table, time=True, lags=2)) == LAGGED | {("a", "e", 1), ("d", "f", 1)}


@pytest.mark.parametrize("seed", range(4))
def test_no_sorted_file_is_a_series(seed):
    table = jc.simulate.cohort(jc.simulate.random_dag(8, 3, seed=seed), 1500, seed=seed)
    for keys in [*([name] for name in table), list(table)]:
        assert "follow" not in said(table.sort_values(keys), "fges")


def test_other_methods_refuse_and_warn():
    for option in {"groups": "patient_id"}, {"time": True}, {"lags": 1}, {"censored": {"x": "w"}}:
        with pytest.raises(jc.InputError, match="cannot honour"):
            jc.discover(clinic(), "pc-stable", **option)
    with pytest.raises(jc.InputError, match="test function"):
        jc.discover(series(), time=True, test=lambda x, y, given: 0.5)
    with pytest.raises(jc.InputError, match="survey"):
        jc.discover(clinic(), "fges", weights=np.full(900, 0.5))
    assert "allows for groups" in said(clinic(), "pc-stable") and "allows for time" in said(series(), "fges")
    assert "censored={'t': 'event'}" in said(cohort())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "patient_id", "groups": False}, "row 1 has the same 'patient_id'"),
        ({"weights": "x"}, "weights: 'x' must be numbers, 0 or more"),
        ({"groups": "patient"}, "patient_id"),
        ({"time": True, "lags": 6}, "lags=6 leaves"),
        ({"censored": {"patient_id": "x"}}, "'x' must be 1 or true"),
        ({"censored": {"x": "w"}}, "'x' is negative in row"),
        ({"weights": np.full(900, 1e6)}, "past the limit"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(jc.InputError, match=message):
        jc.discover(clinic(), **options)


@pytest.mark.parametrize("method", ["joint", "pc-stable"])
def test_frequencies_equal_repeated_rows(method):
    table = series(rows=2000)[["a", "b", "d"]].sample(frac=1, random_state=0) > 0
    counts = table.value_counts().rename("n").reset_index()
    assert len(counts) == 8 and jc.discover(counts, method, weights="n").edges.equals(jc.discover(table, method).edges)


def test_survey_weights_undo_selection_and_count_for_fewer_rows():
    random = np.random.default_rng(4)
    table = pd.DataFrame(random.normal(size=(20_000, 4)), columns=list("abcd"))
    table["d"] += table.c
    chance = np.where(table.a + table.b > 0, 0.3, 0.05) * np.where(abs(table.a - table.b) < 1, 1, 0.5)
    sample = table.assign(weight=1.01 / chance)[random.random(len(table)) < chance]
    assert pairs(jc.discover(sample.drop(columns="weight"))) == {"ab", "cd"}
    result, w = jc.discover(sample, weights="weight"), sample.weight
    correlation = np.cov(sample.c, sample.d, aweights=w)
    nats = -(w.sum() ** 2) / (w**2).sum() / 2 * np.log(1 - correlation[0, 1] ** 2 / correlation.diagonal().prod())
    assert pairs(result) == {"cd"} and result.edges.gain[0] == pytest.approx(nats, rel=0.06)


@pytest.mark.parametrize("digits", [6, 1])
def test_hazards_agree_with_cox(digits):
    table = cohort()
    table["t"] = np.ceil(table.t * 10**digits)
    result = jc.discover(table, censored={"t": "event"})
    assert set(result.to_dag().edges) == {("a", "t"), ("b", "t")} and result.types.family["t"] == "proportional hazards"
    cox = PHReg(table.t, table[["a", "b"]], table.event, ties="efron").fit().params * table[["a", "b"]].std()
    assert np.allclose(result.edges.strength, cox, rtol=0.04) and result.check().passed


def test_a_censored_time_with_gaps_and_words_causes_only_what_the_knowledge_says():
    table = cohort().assign(event=lambda frame: frame.event.map({True: "Dead", False: "Alive"}))
    table["d"] = table.t + np.random.default_rng(5).normal(size=len(table))
    table.loc[:99, "t"] = table.loc[100:299, "a"] = np.nan
    assert not jc.discover(table, censored={"t": "event"}).to_dag().out_degree["t"]
    result = jc.discover(table, censored={"t": "event"}, knowledge=jc.Knowledge(required=[("t", "d")]))
    assert {("a", "t"), ("b", "t"), ("t", "d")} <= set(result.to_dag().edges)


@pytest.mark.parametrize("method", ["joint", "pc-stable"])
def test_values_below_a_limit_still_part_their_neighbours(method):
    a, b, c = np.random.default_rng(6).normal(size=(3, 4000)).cumsum(axis=0)
    table = pd.DataFrame({"a": a, "b": np.where(b < 0, "<1", np.exp(b).round(3).astype(str)), "c": c})
    assert pairs(jc.discover(table, method)) == {"ab", "bc"}
    assert "ac" in pairs(jc.discover(table.assign(b=np.maximum(b, 0)), method))


def test_the_bootstrap_draws_groups_and_blocks():
    panel = jc.bootstrap(clinic(), resamples=8, n_jobs=1).edges
    stable = panel[panel.frequency > 0.7]
    assert {"".join(sorted(pair)) for pair in zip(stable.source, stable.target, strict=True)} == {"sx", "xy"}
    for table, options in (series(), {}), (cohort(), {"censored": {"t": "event"}}):
        found = jc.bootstrap(table, resamples=4, n_jobs=1, **options)
        assert found.resamples == 4 and (found.edges.in_graph == (found.edges.frequency > 0.7)).all()


def test_files_keep_lags_and_groups(tmp_path):
    for result in jc.discover(series()), jc.discover(clinic()):
        for kind in "json", "html", "svg", "csv":
            result.save(tmp_path / f"r.{kind}")
        loaded, (a, b) = jc.load(tmp_path / "r.json"), result.edges.iloc[-1, :2]
        assert loaded.lagged.equals(result.lagged) and str(loaded.adjustment(a, b)) == str(result.adjustment(a, b))
        assert len(pd.read_csv(tmp_path / "r.csv")) == len(result.edges) + len(result.lagged)
