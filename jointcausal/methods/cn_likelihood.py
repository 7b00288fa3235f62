"""What the families' likelihood says of cn-psl's candidate pairs, as facts for its rules."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from jointcausal import tuning
from jointcausal.arrays import Ints
from jointcausal.families.model import Model
from jointcausal.graph import equivalence_class
from jointcausal.graph.pairs import is_in, with_reverses
from jointcausal.problem import Problem
from jointcausal.reasoning.program import Atoms, candidates, ground_rules
from jointcausal.reasoning.rulebook import Rulebook
from jointcausal.reasoning.steering import steering
from jointcausal.reasoning.weighing import has_auto, unweighed, weigh
from jointcausal.search.completion import complete
from jointcausal.search.ordering import OrderingSearch
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.stats.canonical import canonical
from jointcausal.stats.view import view_of
from jointcausal.table.model import Sample

_ROUNDS = 3
# Rules that say auto are weighed in nats, and act through these facts. In the program they only break ties.
_TIE_BREAK = 0.01


class Likelihood(NamedTuple):
    book: Rulebook  # with every weight settled
    facts: dict[str, Atoms]
    dag: Ints
    weighed: pd.DataFrame | None


def weigh_pairs(problem: Problem, book: Rulebook, pairs: Ints, start: Ints) -> Likelihood:
    """From the DAG `start`, by lines and tables, with edges among the `pairs` only."""
    table = canonical(Sample(problem.table, {})).sample.table
    view, unit = complete(view_of(table), {}, bends=False, seed=problem.seed, threads=problem.threads)
    model, outside = Model(view, {}, False, unit), np.ones((table.size, table.size), np.bool_)
    outside[tuple(with_reverses(pairs).T)] = False
    known = replace(problem.constraints, forbidden=problem.constraints.forbidden | outside)
    search = OrderingSearch(model, EdgePrior(table, model.scorer), known, problem.seed, problem.threads)
    search.candidates.admit(with_reverses(pairs))
    search.adopt(start)
    # Only a fair sample of the pairs could say how dense the graph is.
    search.prior.cost = float(np.log(table.size**2 / 2 / (len(start) + 1) + 1)) + tuning.SURCHARGE
    search.steer(search.rules)
    search.improve(_ROUNDS)
    verdicts, plain = None, unweighed(book)
    if has_auto(book):
        search.constraints = problem.constraints
        whole, search.prior.surcharge, verdicts = weigh(book, search)
        new = whole.only(at >= len(plain.rules) for at in range(len(whole.rules)))
        search.steer(steering(ground_rules(new, candidates(new, pairs), {}), search.dag).rules)
        search.improve(_ROUNDS)
        faint = tuple(replace(rule, weight=_TIE_BREAK * rule.weight) for rule in new.rules)
        plain = replace(whole, rules=plain.rules + faint)
    dag = search.dag
    arrows = dag[equivalence_class(table.size, dag).directed]
    present = is_in(pairs, np.sort(dag))
    chances = 1 / (1 + np.exp(-np.clip(np.nan_to_num(search.gains(pairs), nan=-30), -30, 30)))
    chances = np.where(present, np.maximum(chances, 0.75), np.minimum(chances, 0.25))
    return Likelihood(
        plain, {"Dependent": Atoms(pairs, chances), "Favoured": Atoms(arrows, np.ones(len(arrows)))}, dag, verdicts
    )
