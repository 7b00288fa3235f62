"""The reference's evaluators, which compare inferred values with the truth."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from jointcausal.psl.config.document import Node

Scores = dict[str, float]
_LOSSES = ("MSE", "MAE")


class Evaluation(NamedTuple):
    name: str
    options: Mapping[str, str]
    primary: bool

    @classmethod
    def read(cls, node: Node) -> "Evaluation":
        fields = {"evaluator": node} if node.kind is str else node.fields(("evaluator", "options", "primary"))
        name = fields["evaluator"].text().rpartition(".")[2] if "evaluator" in fields else ""
        if name not in _EVALUATORS:
            raise node.error(f"the evaluators are {', '.join(_EVALUATORS)}")
        options = {key: part.text() for key, part in fields["options"].fields().items()} if "options" in fields else {}
        return cls(name, options, "primary" in fields and fields["primary"].flag())

    def scores(self, atoms: pd.DataFrame, common: Mapping[str, Node]) -> Scores:
        """`atoms` has the arguments, and then the inferred `value` and the `truth`. The representative comes first."""
        prefix = f"{self.name.lower()}."
        given = {key: node.text() for key, node in common.items() if key.startswith(prefix)} | dict(self.options)
        options = {key.removeprefix(prefix): value for key, value in given.items()}
        found = _EVALUATORS[self.name](atoms, options)
        first = options.get("representative", "").upper()
        return dict(sorted(found.items(), key=lambda item: item[0] != first))


def merit(scores: Scores) -> float:
    name, value = next(iter(scores.items()))
    return float(np.nan_to_num(-value if name in _LOSSES else value))


def _continuous(atoms: pd.DataFrame, options: Mapping[str, str]) -> Scores:
    errors = atoms.value - atoms.truth
    return {"MSE": (errors**2).mean(), "MAE": errors.abs().mean()}


def _discrete(atoms: pd.DataFrame, options: Mapping[str, str]) -> Scores:
    said, true = (atoms[name] >= float(options.get("threshold", 0.5)) for name in ("value", "truth"))
    scores = {"F1": 2 * (said & true).sum() / max(said.sum() + true.sum(), 1), "ACCURACY": (said == true).mean()}
    for side, ours, theirs in ("POSITIVE", said, true), ("NEGATIVE", ~said, ~true):
        for name, among in ("PRECISION", ours), ("RECALL", theirs):
            scores[f"{side}_{name}"] = (ours & theirs).sum() / max(among.sum(), 1)
    return scores


def _categorical(atoms: pd.DataFrame, options: Mapping[str, str]) -> Scores:
    arguments = list(atoms.columns[:-2])
    categories = {int(at) % len(arguments) for at in options.get("categoryindexes", "-1").split(":")}
    keys = [atoms[name] for at, name in enumerate(arguments) if at not in categories] or np.zeros(len(atoms))
    chosen = atoms.value.groupby(keys).idxmax()
    return {"ACCURACY": (atoms.truth[chosen] >= 1).sum() / max((atoms.truth >= 1).sum(), 1)}


def _areas(atoms: pd.DataFrame, options: Mapping[str, str]) -> Scores:
    from sklearn.metrics import average_precision_score, roc_auc_score

    true = atoms.truth >= float(options.get("threshold", 0.5))
    if true.nunique() < 2:
        return {"AUROC": np.nan}
    return {
        "AUROC": roc_auc_score(true, atoms.value),
        "POSITIVE_AUPRC": average_precision_score(true, atoms.value),
        "NEGATIVE_AUPRC": average_precision_score(~true, -atoms.value),
    }


def _ranking(atoms: pd.DataFrame, options: Mapping[str, str]) -> Scores:
    ranks = atoms.value.groupby(atoms.iloc[:, 0]).rank(method="first", ascending=False)
    return {"MRR": (1 / ranks[atoms.truth >= float(options.get("threshold", 0.5))]).mean()}


_EVALUATORS: dict[str, Callable[[pd.DataFrame, Mapping[str, str]], Scores]] = {
    "ContinuousEvaluator": _continuous,
    "DiscreteEvaluator": _discrete,
    "CategoricalEvaluator": _categorical,
    "AUCEvaluator": _areas,
    "RankingEvaluator": _ranking,
}
