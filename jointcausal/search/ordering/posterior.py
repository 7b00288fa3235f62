"""DAGs sampled near the best one: how often each edge appears, and the graph expected to have fewest errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.graph import MarkedGraph
from jointcausal.search.ordering.recombine import recombine
from jointcausal.search.ordering.search import LANES, OrderingSearch
from jointcausal.search.ordering.state import SLOTS, Chain, as_sets, members

_WARM_UP = (4.0, 2.0, 1.5, 1.0)  # so that the runs part ways
_DRAWS = 18  # from one run
Classify = Callable[[Ints], MarkedGraph]  # from the arcs of a DAG to its class, with the edges in the same order


class Posterior(NamedTuple):
    """Shares of the samples, by the number of an arc."""

    samples: Ints
    present: Floats  # in the DAG
    directed: Floats  # in its class


def sample(search: OrderingSearch, classify: Classify, rounds: int) -> Posterior:
    found = [search.best.parents[None]]
    schedule = np.append(_WARM_UP, np.full(_DRAWS, tuning.SAMPLING_TEMPERATURE))
    for turn in range(rounds):
        if turn and search.crew.late:
            break
        drawn = np.zeros((LANES, _DRAWS, search.size), np.int64)
        search.run([schedule] * LANES, drawn=drawn)
        found.append(drawn.reshape(-1, search.size))
    samples = np.vstack(found)
    present, directed = np.zeros((2, search.size * SLOTS))
    for parents in samples:
        numbers = members(parents)
        present[numbers] += 1
        directed[numbers[classify(search.candidates.arcs(numbers)).directed]] += 1
    return Posterior(samples, present / len(samples), directed / len(samples))


def choose_safest(search: OrderingSearch, posterior: Posterior, classify: Classify) -> None:
    """Move the search's best DAG towards the fewest expected errors, by taking over parts of the samples.

    The likeliest DAG is a poor summary where many are nearly as likely: it must bet on every doubtful edge.
    Each nat of loss by the potentials counts as an error too.
    """
    candidates, size = search.candidates, search.size
    numbers = candidates.all_numbers()
    reverse = np.full(size * SLOTS, -1)
    reverse[numbers] = candidates.numbers(candidates.arcs(numbers)[:, ::-1])
    adjacent, directed = (share + np.append(share, 0)[reverse] for share in posterior[1:])
    # An arc saves the error of a missing edge if its mark is right, and adds one if there is no edge.
    worth = np.array([adjacent - directed, posterior.directed]) - (1 - adjacent)

    def appraise(parents: Ints) -> tuple[Chain, Ints]:
        arcs = members(parents)
        marks = classify(candidates.arcs(arcs)).directed
        values = np.bincount(arcs // SLOTS, worth[marks.astype(int), arcs], size).astype(float)
        return Chain(parents, np.zeros(size), values, np.zeros(1)), as_sets(size, arcs[marks])

    safest, marks = appraise(search.best.parents)
    for parents in posterior.samples[1:]:
        other, other_marks = appraise(parents)
        mixed = safest.copy()
        differing = (safest.parents ^ parents) | (marks ^ other_marks)
        recombine(search.context(mixed), other, differing)
        if mixed.values.sum() != safest.values.sum():
            # Marks travel along the graph, so the parts need not add up.
            actual, actual_marks = appraise(mixed.parents)
            if actual.values.sum() > safest.values.sum():
                safest, marks = actual, actual_marks
                search.best = search.best._replace(parents=mixed.parents, place=mixed.place)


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
