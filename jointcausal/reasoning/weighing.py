"""Weights for the rules that say `auto`, from how far this table's own evidence bears them out.

A pair has no edge, or an arc one way or the other. The log odds of an arc are those of any edge, plus the weight of
each rule that it would satisfy. The weights are those under which the pairs' evidence is likeliest.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.graph import equivalence_class
from jointcausal.graph.pairs import distinct_pairs, is_in, with_reverses
from jointcausal.psl import Rule
from jointcausal.reasoning.predicates import HIDDEN, INFERRED, LAGGED
from jointcausal.reasoning.program import candidates, ground_rules
from jointcausal.reasoning.rulebook import Rulebook, mentions
from jointcausal.reasoning.steering import steering
from jointcausal.search.ordering import OrderingSearch

_SAMPLED = 3000  # pairs that stand for all those which are no candidates
_TESTED = ("Independent", "Dependent", "Separated", "InSepSet", "Favoured")


class Weighed(NamedTuple):
    book: Rulebook
    surcharge: float  # what an edge costs more, since the rules account for some of the edges
    verdicts: pd.DataFrame  # as `Findings.weighed`


def has_auto(book: Rulebook) -> bool:
    return any(math.isnan(rule.weight) for rule in book.rules)


def unweighed(book: Rulebook) -> Rulebook:
    for rule in book.rules:
        if math.isnan(rule.weight) and (mentions(rule, [*HIDDEN, *_TESTED]) or not mentions(rule, INFERRED | LAGGED)):
            raise rule.place.error("auto suits rules about Causes, Adj or Lagged and your own facts; write a number")
    return book.only(not math.isnan(rule.weight) for rule in book.rules)


def with_unit_weights(book: Rulebook) -> Rulebook:
    return replace(book, rules=tuple(replace(r, weight=1.0) if math.isnan(r.weight) else r for r in book.rules))


def weigh(book: Rulebook, search: OrderingSearch) -> Weighed:
    asked = [rule for rule in book.rules if math.isnan(rule.weight)]
    parts = [(at, part) for at, rule in enumerate(asked) for part in _parts(rule)]
    trial = replace(book, rules=tuple(part for _, part in parts), by_user=(True,) * len(parts))
    near = candidates(trial, search.pairs)
    others, share = _sample(search, near)
    pairs = distinct_pairs(near, others)
    causal, counts = ground_rules(trial, pairs, {}), np.where(is_in(pairs, near), 1, share)
    appeals = [steering(causal, search.seen_dag, causal.program.rule == at).rules.appeal for at in range(len(parts))]
    features = np.array([np.ones(2 * len(pairs)), *appeals]).reshape(len(parts) + 1, 2, -1)
    allowed = ~search.constraints.forbidden[tuple(with_reverses(pairs).T)].reshape(2, -1)
    counts = counts * ~is_in(pairs, np.sort(search.constraints.required))
    gains = np.nan_to_num(search.gains(pairs), nan=-search.prior.cost)
    faint = _faintness(gains[is_in(pairs, np.sort(search.seen_dag))])
    fit = _Fit(features, _evidence(search, pairs, gains, faint), allowed, counts)

    # A rule that the table does not clearly bear out gets no weight at all.
    (base, *_), kept = fit.best(np.arange(len(features)) == 0)[0], np.ones(len(features), np.bool_)
    while True:
        weights, nats = fit.best(kept)
        losses = {at: nats - fit.best(kept & (np.arange(len(kept)) != at))[1] for at in np.flatnonzero(kept)[1:]}
        if min(losses.values(), default=math.inf) > tuning.BORNE_OUT:
            break
        kept[min(losses, key=losses.__getitem__)] = False
    owners = np.array([at for at, _ in parts])
    faint **= 1 - search.scorer.swaps.mean()  # a table's own charge keeps a false edge between categories out
    for at in range(len(asked)):
        if features[1:][owners == at].max() > 0:
            weights[1:][owners == at] = _held_back(weights[1:][owners == at], faint)
    found = [replace(part, weight=float(w)) for (_, part), w in zip(parts, weights[1:], strict=True) if w > 0]
    rest, whole = unweighed(book), owners.searchsorted(np.arange(len(asked)))
    verdicts = {
        "rule": [rule.text for rule in asked],
        "weight": np.bincount(owners, weights[1:]),
        "directs": (weights[1:][whole] > 0) | (np.bincount(owners) == 1),
        "nats": [nats - fit.best(kept & np.append(True, owners != at))[1] for at in range(len(asked))],
    }
    weighed = replace(rest, rules=(*rest.rules, *found), by_user=(*rest.by_user, *[True] * len(found)))
    return Weighed(weighed, float(base - weights[0]), pd.DataFrame(verdicts))


def _parts(rule: Rule) -> list[Rule]:
    """A source may know which pairs are joined better than which way, so each of those gets a weight."""
    inferred = [atom for atom in rule.terms if atom.predicate.upper() in ("CAUSES", "ADJ", "LAGGED")]
    whole = replace(rule, weight=1.0)
    if not (rule.logical and [(atom.predicate.upper(), atom.sign) for atom in inferred] == [("CAUSES", 1)]):
        return [whole]
    return [
        whole,
        replace(whole, terms=tuple(replace(t, predicate="Adj") if t is inferred[0] else t for t in rule.terms)),
    ]


def _sample(search: OrderingSearch, near: Ints) -> tuple[Ints, float]:
    """Some of the other pairs, and how many each stands for."""
    size = search.seen
    total = size * (size - 1) // 2
    drawn = np.random.default_rng(0).integers(size, size=(_SAMPLED, 2))
    pairs = distinct_pairs(
        drawn[drawn[:, 0] != drawn[:, 1]] if total > _SAMPLED else np.column_stack(np.triu_indices(size, 1))
    )
    pairs = pairs[~is_in(pairs, near)]
    return pairs, (total - len(near)) / max(len(pairs), 1)


def _held_back(weights: Floats, faint: float) -> Floats:
    """Of the parts of a rule that rewards edges.

    Where all edges are plain to see, a hint on a pair that shows none is wrong, however good its source.
    """
    total = weights.sum() + tuning.PLAIN * math.log(faint)
    first = min(weights[0], max(total, weights.sum() / 4))
    return np.array([first, max(total - first, weights[-1] / 10)])[: len(weights)]


def _faintness(gains: Floats) -> float:
    """Up to 1, by the share of the edges that were nearly missed, from which that of those that were follows."""
    return min((np.count_nonzero(gains < tuning.NEARLY[0]) + 0.3) / (len(gains) + 1) / tuning.NEARLY[1], 1.0)


def _evidence(search: OrderingSearch, pairs: Ints, gains: Floats, faint: float) -> Floats:
    """[direction, pair]: the likelihood of the arc against no edge, allowing for the search's own errors."""
    dag, cost, tabled = search.dag, search.prior.cost, search.scorer.swaps[pairs].all(axis=1)
    ratios = (
        np.exp(cost + np.minimum(gains - tuning.SURCHARGE, tuning.SUREST)) + np.where(tabled, *tuning.MISSED) * faint**2
    )
    known = search.constraints.with_hidden(search.size - search.seen).forbidden[tuple(dag.T[::-1])]
    arrows = dag[equivalence_class(search.size, dag, known).directed]
    ahead, back = is_in(with_reverses(pairs), arrows).reshape(2, -1)
    lean = (1 - 2 * tuning.TURNED) * (ahead * 1.0 - back)
    return ratios * np.array([1 + lean, 1 - lean])


class _Fit(NamedTuple):
    features: Floats  # [intercept or rule, direction, pair]
    evidence: Floats
    allowed: np.ndarray
    counts: Floats

    def best(self, free: np.ndarray) -> tuple[Floats, float]:
        """The weights, of which only some are `free`, and their log-likelihood."""
        from scipy.optimize import minimize

        features, spread = self.features[free], np.append(30, np.full(free.sum() - 1, tuning.AUTO_SPREAD))

        def loss(weights: Floats) -> tuple[float, Floats]:
            before = self.allowed * np.exp(np.minimum(np.tensordot(weights, features, 1), 30))
            after = before * self.evidence
            totals = 1 + before.sum(axis=0), 1 + after.sum(axis=0)
            slope = np.tensordot(features, self.counts * (before / totals[0] - after / totals[1]))
            return self.counts @ np.log(totals[0] / totals[1]) + (
                (weights / spread) ** 2
            ).sum() / 2, slope + weights / spread**2

        start, bounds = np.append(-4, np.ones(len(spread) - 1)), [(-25, 5), *[(0, 25)] * (len(spread) - 1)]
        found, weights = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B"), np.zeros(len(free))
        weights[free] = found.x
        return weights, -float(found.fun)
