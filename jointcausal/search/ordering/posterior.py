"""DAGs sampled near the best one: how often each edge appears, and the graph expected to have fewest errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.bits import lowest_bit
from jointcausal.compiled.decorators import lean
from jointcausal.search.ordering.parents import TINY
from jointcausal.search.ordering.recombine import recombine
from jointcausal.search.ordering.search import LANES, OrderingSearch
from jointcausal.search.ordering.state import SLOTS, Chain, as_sets

_WARM_UP = (4.0, 2.0, 1.5, 1.0)  # so that the runs part ways
_DRAWS = (18, 12)  # from one run, by quick scores and by dear ones
Classify = Callable[[Ints], Ints]  # from DAGs, as a set of slots for each child, to what their classes direct


class Posterior(NamedTuple):
    samples: Ints
    arrows: Ints  # what the class of each directs
    present: Floats  # by the number of an arc, the share of the samples that have it
    directed: Floats  # and that direct it


def sample(search: OrderingSearch, classify: Classify, rounds: int) -> Posterior:
    draws = _DRAWS[search.is_dear or search.is_wide]
    schedule = np.append(_WARM_UP, np.full(draws, tuning.SAMPLING_TEMPERATURE))
    drawn = np.zeros((LANES * (1 if search.crew.late else rounds), draws, search.size), np.int64)
    search.run([schedule] * len(drawn), drawn=drawn)
    samples = np.vstack([search.best.parents, *drawn])
    parts = np.array_split(samples, min(len(search.crew.workspaces), 1 + samples.size // 100_000))
    arrows = np.vstack(search.crew.map(lambda _, part: classify(part), parts, hurry=False))
    present, directed = np.zeros((2, search.size * SLOTS))
    _count(samples, present)
    _count(arrows, directed)
    return Posterior(samples, arrows, present / len(samples), directed / len(samples))


def choose_safest(search: OrderingSearch, posterior: Posterior, classify: Classify) -> None:
    """Move the search's best DAG towards the fewest expected errors, by taking over parts of the samples.

    The likeliest DAG is a poor summary where many are nearly as likely: it must bet on every doubtful edge.
    Each nat of loss by the potentials counts as an error too.
    """
    candidates, size = search.candidates, search.size
    numbers = candidates.all_numbers()
    reverse = np.full(size * SLOTS, -1)
    reverse[numbers] = candidates.numbers(candidates.arcs(numbers)[:, ::-1])
    adjacent, directed = (share + np.append(share, 0)[reverse] for share in (posterior.present, posterior.directed))
    # An arc saves the error of a missing edge if its mark is right, and adds one if there is no edge.
    worth = np.array([adjacent - directed, posterior.directed]) - (1 - adjacent)

    def appraise(parents: Ints, arrows: Ints) -> Chain:
        chain = Chain(parents, np.zeros(size), np.zeros(size), np.zeros(1))
        _add_up(parents, arrows, worth, chain.values)
        return chain

    safest, arrows = appraise(search.best.parents, posterior.arrows[0]), posterior.arrows[0]
    for parents, others in zip(posterior.samples[1:], posterior.arrows[1:], strict=True):
        other, differing = appraise(parents, others), (safest.parents ^ parents) | (arrows ^ others)
        if not ((other.values > safest.values + TINY).any() or len(search.objective.constant)):
            continue
        mixed = safest.copy()
        recombine(search.context(mixed), other, differing)
        if mixed.values.sum() != safest.values.sum():
            # Marks travel along the graph, so the parts need not add up.
            actual = appraise(mixed.parents, actual_arrows := classify(mixed.parents[None])[0])
            if actual.values.sum() > safest.values.sum():
                safest, arrows = actual, actual_arrows
                search.best = search.best._replace(parents=mixed.parents, place=mixed.place)


@lean
def _count(dags: Ints, counts: Floats) -> None:
    for child in range(dags.shape[1]):
        for dag in range(len(dags)):
            rest = dags[dag, child]
            while rest:
                counts[SLOTS * child + lowest_bit(rest)] += 1
                rest &= rest - 1


@lean
def _add_up(parents: Ints, arrows: Ints, worth: Floats, values: Floats) -> None:
    for child in range(len(parents)):
        rest = parents[child]
        while rest:
            values[child] += worth[arrows[child] >> lowest_bit(rest) & 1, SLOTS * child + lowest_bit(rest)]
            rest &= rest - 1


def drop_unlikely(search: OrderingSearch, posterior: Posterior, allowed: Callable[[Ints], bool]) -> None:
    """Take from the best DAG the edges that most samples lack, as far as that is `allowed`."""
    dag, present = search.dag, np.append(posterior.present, 0)
    shares = sum(present[search.candidates.numbers(arcs)] for arcs in (dag, dag[:, ::-1]))
    kept = np.ones(len(dag), np.bool_)
    for at in np.flatnonzero((shares < 0.5) & (dag[:, 0] < search.seen)):
        kept[at] = False
        kept[at] = not allowed(dag[kept])
    if not kept.all():
        search.best.parents[:] = as_sets(search.size, search.candidates.numbers(dag[kept]))
