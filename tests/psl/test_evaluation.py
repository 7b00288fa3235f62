"""Configurations with evaluators, a grid search, and the reference's rarer keys."""

import json

import pytest
from sklearn.metrics import f1_score, mean_squared_error

from jointcausal.psl import parse
from jointcausal.psl.config.job import Job
from jointcausal.psl.config.options import Options

TRUTH = [1, 0, 1, 0]


def job(tmp_path, **options):
    def atoms(values):
        return [[f"{at}.50", value] for at, value in enumerate(values)]

    evaluations = ["org.linqs.psl.evaluation.statistics.ContinuousEvaluator", {"evaluator": "DiscreteEvaluator"}]
    document = {
        "rules": ["1: Good(X) = Label(X) ^2", "1: Bad(X) = Label(X) ^2"],
        "options": options,
        "predicates": {
            "Good/1": {"types": ["Double"], "observations": atoms([0.9, 0.2, 0.8, 0.1])},
            "other": {"name": "Bad", "types": ["Double"], "observations": atoms([0, 1, 0.6, 0.5]), "options": {}},
            "Label/1": {
                "types": ["Double"],
                "targets": [[f"{at}.5"] for at in range(4)],
                "truth": atoms(TRUTH),
                "evaluations": evaluations,
            },
        },
    }
    (tmp_path / "job.json").write_text(json.dumps(document))
    return Job(tmp_path / "job.json")


def test_evaluators_agree_with_scikit_learn(tmp_path):
    inference = (found := job(tmp_path)).infer("admm")
    (*_, continuous), (*_, discrete) = found.evaluate(inference)
    values = inference["Label"].value
    assert continuous["MSE"] == pytest.approx(mean_squared_error(TRUTH, values))
    assert discrete["F1"] == pytest.approx(f1_score(TRUTH, values >= 0.5)) == 0.5


def test_a_grid_search_prefers_the_better_rule(tmp_path):
    found = job(tmp_path, **{"runtime.learn": True, "runtime.learn.method": "GuidedRandomGridSearch"})
    good, bad = parse(found.learn())
    assert good.weight >= 100 * bad.weight


def test_a_relaxed_rule_weighs_at_least_one():
    assert [rule.weight for rule in Options(relax=True).relaxed(parse("0.001: !A(X)\nB(X) -> A(X) ."))] == [0.001, 1]
