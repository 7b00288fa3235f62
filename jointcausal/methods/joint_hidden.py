"""Where the default method looks for hidden causes, and when it believes in them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.families.model import Model
from jointcausal.graph.pairs import NO_PAIRS, find, is_in, relatives
from jointcausal.methods.joint_stages import Stages
from jointcausal.search.hidden.causes import Causes, causes_of
from jointcausal.search.hidden.drawing import draw, redraw, with_draws
from jointcausal.search.hidden.factors import FactorSearch, charged
from jointcausal.search.hidden.signs import triangles
from jointcausal.search.hidden.ties import TieSearch, Wishes
from jointcausal.search.ordering import OrderingSearch
from jointcausal.table.model import Sample

_WITNESSES = 16  # families, from which the worth of curves to all is judged
_REDRAWS = 2


class _Proposal(NamedTuple):
    model: Model  # with the factors among its variables
    dag: Ints
    credit: float  # the nats to add to the scores of its families


def with_factors(stages: Stages, model: Model, seeds: Ints) -> OrderingSearch:
    """The finished search, with hidden causes of many columns among its variables if they pay.

    Straight lines propose them, and to those a column with curved effects looks like several hidden ones. So unless
    they lead clearly by the columns' own families, the search without them runs to its end, slow as it then is.
    """
    begun, proposal = stages.begin(model, seeds), None
    pilot = begun.pilot
    # In a wide table a factor has so many stand-ins that they seldom close triangles, and roaming among them is slow.
    crowded = pilot.is_large and len(pilot.dag) > tuning.CROWDED * pilot.size
    if tangled := crowded or np.count_nonzero(triangles(pilot.size, pilot.dag)) > tuning.TANGLED * len(pilot.dag):
        proposal = _propose(stages, model, pilot)
    if proposal:
        cost, best_case = pilot.prior.cost, 2 * _needless(model, pilot.dag, pilot.prior.cost)
        if _score(*proposal, model.table.size, cost) > _score(model, pilot.dag, best_case, model.table.size, cost):
            return _finish(stages, proposal, proposal.dag)
    plain = stages.finish(begun)
    proposal = proposal if tangled else _propose(stages, model, plain)
    if not proposal or plain.crew.late:
        return plain
    search, size, cost = _finish(stages, proposal, plain.dag), plain.size, plain.prior.cost
    pays = _score(search.model, search.dag, proposal.credit, size, cost) > _score(model, plain.dag, 0, size, cost)
    return search if pays else plain


def with_ties(stages: Stages, search: OrderingSearch, dependent: Ints) -> Causes | None:
    """Move a finished search on to hidden causes of a few columns, if any pay. `dependent` is the moral graph."""
    stages.problem.progress("looking for hidden causes")
    rules = stages.reasoner.confounding(search.pairs, search.seen_dag, search.hidden_arcs)
    wishes = rules.wishes(search.dag) if rules else Wishes(NO_PAIRS, np.zeros(0))
    # Where the knowledge allows no edge, a tie has no rival, and the DAG shows no sign of it.
    barred = stages.problem.constraints.forbidden
    bare = dependent[barred[tuple(dependent.T)] & barred[tuple(dependent.T[::-1])] & ~is_in(dependent, wishes.pairs)]
    bare = bare[~search.roles[bare].any(axis=1)]
    wishes = wishes._replace(pairs=np.vstack([wishes.pairs, bare]), nats=np.append(wishes.nats, [1e-9] * len(bare)))
    found = TieSearch(search, wishes, stages.problem.seed)
    if not found.run():
        return None
    unwanted = wishes.pairs[(wishes.nats < 0) & ~is_in(wishes.pairs, np.sort(found.ties()))]
    causes = causes_of(found, unwanted)
    search.tie(causes.arcs, found.dag())
    search.improve(1)
    return causes


def _propose(stages: Stages, model: Model, plain: OrderingSearch) -> _Proposal | None:
    view, interventions, unit = model.view, stages.interventions, model.scorer.unit
    covariance, rows = model.scorer.covariances.whole, model.scorer.rows[0]
    if (unset := Sample(view, interventions).observational()) is not view:
        covariance, rows = unset.moments.covariance, unit * unset.rows
    factors = FactorSearch(plain, covariance, rows, stages.new_search, _wishing(stages)).run()
    if factors is None:
        return None
    stages.problem.progress("fitting hidden causes")
    draws = draw(model, factors.estimate, np.random.default_rng(stages.problem.seed))
    longer = Model(with_draws(view, draws), interventions, model.bends, unit)
    bent = any(view.reading.scales) or view.source.levels.any()
    for _ in range(_REDRAWS * bent):
        draws = redraw(longer, factors.dag, draws, interventions)
        longer = Model(with_draws(view, draws), interventions, model.bends, unit)
    # No fitted shape is quite right, and a hidden copy of a column can make up for that.
    owed = model.scorer.rows[0] * draws.entropy * (1 + tuning.MISFIT * bent)
    return _Proposal(longer, factors.dag, owed + factors.by_rules)


def _wishing(stages: Stages) -> Callable[[Ints, Ints], Floats] | None:
    def nats(pairs: Ints, dag: Ints) -> Floats:
        rules = stages.reasoner.confounding(pairs, dag, NO_PAIRS)
        wishes = rules.wishes(dag) if rules else Wishes(NO_PAIRS, np.zeros(0))
        return np.append(wishes.nats, 0)[find(pairs, wishes.pairs)]

    return nats if stages.reasoner.speaks_of_hidden else None


def _finish(stages: Stages, proposal: _Proposal, seeds: Ints) -> OrderingSearch:
    size, dag = stages.table.size, proposal.dag
    constraints = stages.problem.constraints.with_hidden(proposal.model.table.size - size)
    if wishing := _wishing(stages):
        # The search for DAGs cannot weigh Confounded, so it adds no effect that a rule might object to.
        pairs = np.column_stack(np.triu_indices(size, 1))
        constraints.forbidden[size:, np.unique(pairs[wishing(pairs, dag[dag[:, 0] < size]) < 0])] = True
        constraints.forbidden[tuple(dag[dag[:, 0] >= size].T)] = False
    return stages.finish(stages.begin(proposal.model, seeds, dag, constraints))


def _needless(model: Model, dag: Ints, edge_cost: float) -> float:
    """About the nats that a DAG loses by edges which lines need and the columns' own families do not."""
    size, nats = model.table.size, 0.0
    parents, witnesses = relatives(size, dag)[0], range(0, size, 1 + size // _WITNESSES)
    for child in witnesses:
        whole, family = model.best(child, parents[child])
        for at in range(len(parents[child])):
            nats += max(model.score(child, family, np.delete(parents[child], at)) + edge_cost - whole, 0)
    return nats * size / len(witnesses)


def _score(model: Model, dag: Ints, credit: float, seen: int, edge_cost: float) -> float:
    """Of the columns, each by the best of its families."""
    parents = relatives(model.table.size, dag)[0]
    return sum(model.best(child, parents[child])[0] for child in range(seen)) + credit - charged(seen, dag, edge_cost)
