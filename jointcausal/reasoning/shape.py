"""Directing the edges that a class leaves open, where curves, spread or noise fit clearly better one way round."""

from copy import copy

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.families.copula import Copula
from jointcausal.families.model import FAMILIES, LINEAR, Model
from jointcausal.graph import MarkedGraph, Reason
from jointcausal.graph.equivalence import turned_with
from jointcausal.graph.pairs import relatives
from jointcausal.reasoning.directions import Directions
from jointcausal.search.ordering import OrderingSearch, Posterior
from jointcausal.table.columns import CONTINUOUS, COUNT

_MOST_WITNESSES = (30, 15)  # in a long table each is dear, and says more


def direct_by_shape(
    search: OrderingSearch, directions: Directions, posterior: Posterior
) -> tuple[MarkedGraph, Posterior]:
    """The best DAG's class as shape narrows it, and the posterior with those edges' undirected share dealt out."""
    dag = search.dag
    free = ~directions(dag).directed
    chances = _chances(search, free)
    clear = ~np.isnan(chances)
    directions.fix(dag[clear], Reason.SHAPE)
    graph = directions(dag)
    # An edge that follows from others is as sure as the least sure of them.
    settled, chances = free & graph.directed, np.where(clear, chances, chances[clear].min(initial=1))
    ends = [search.candidates.numbers(arcs) for arcs in (dag[settled], dag[settled, ::-1])]
    present, directed = np.append(posterior.present, 0), np.append(posterior.directed, 0)
    left_open = sum(present[numbers] - directed[numbers] for numbers in ends)
    directed[ends[0]] += left_open * chances[settled]
    directed[ends[1]] += left_open * (1 - chances[settled])
    return graph, posterior._replace(directed=directed[:-1])


def _chances(search: OrderingSearch, free: Bools) -> Floats:
    """For each arc of the best DAG, the chance that its direction is right by shape, or NaN if shape cannot tell.

    Only `free` arcs are judged. The others say how far shape can be trusted in this table.
    """
    dag, chances = search.dag, np.full(len(free), np.nan)
    shape = _Shape(search)
    telling = np.array([shape.can_tell(*arc) for arc in dag.tolist()], np.bool_)
    telling &= (dag[:, 0] < search.seen) & ~np.isin(dag, search.tied[:, 1]).any(axis=1)
    if not (search.model.bends and (telling & free).any()):
        return chances
    judged = np.flatnonzero(telling & free)
    leads = np.array(
        search.by_model(lambda model, arc: shape.using(model).lead_in_class(dag, free, arc), judged.tolist())
    )
    if leads.max() <= tuning.SHAPE_NATS[0]:
        return chances

    rows, (right, wrong) = search.scorer.rows[0], tuning.SHAPE_RECORD
    witnesses = dag[telling & ~free][: _MOST_WITNESSES[int(rows > tuning.ENOUGH_ROWS / 2)]].tolist()
    said = np.array(search.by_model(lambda model, arc: shape.using(model).lead(*arc), witnesses))
    bar = tuning.SHAPE_NATS[0] + tuning.SHAPE_MISFIT * rows / 4
    right, wrong = right + (said > bar).sum(), wrong + (said < -bar).sum()
    trust = right / (right + wrong)
    doubt = min((1 - trust) * sum(tuning.SHAPE_RECORD) / tuning.SHAPE_RECORD[1], 1.5) ** 2  # 1 if there are no others
    least = np.interp(doubt, [0, 1], tuning.SHAPE_NATS)
    needed = least + tuning.SHAPE_MISFIT * doubt * rows
    for arc, lead in zip(judged[leads > needed], leads[leads > needed], strict=True):
        lead = min(lead, shape.lead_over_copula(*dag[arc].tolist()) + tuning.COPULA_SLACK * max(1 - doubt, 0))
        chances[arc] = 0.5 + (trust - 0.5) * np.tanh(lead / least / 1.2) if lead > needed else np.nan
    return chances


class _Shape:
    def __init__(self, search: OrderingSearch) -> None:
        self._model, self._prior = search.model, search.prior
        self._parents = [set(members.tolist()) for members in relatives(search.size, search.dag)[0]]
        self._scores: dict[tuple[int, frozenset[int]], float] = {}
        self._copula = Copula(self._model)

    def using(self, model: Model) -> "_Shape":
        shape = copy(self)
        shape._model = model
        return shape

    def _best(self, child: int, parents: frozenset[int]) -> float:
        if (child, parents) not in self._scores:
            self._scores[child, parents] = self._model.best(child, sorted(parents))[0]
        return self._scores[child, parents]

    def can_tell(self, a: int, b: int) -> bool:
        """Between two categories a table fits both ways alike, and so do lines between two Gaussians."""
        offered = [self._model.offered(end) for end in (a, b)]
        numbers = any(FAMILIES[family].kind in (CONTINUOUS, COUNT) for own in offered for family in own)
        return numbers and offered != [[LINEAR], [LINEAR]]

    def lead_in_class(self, dag: Ints, free: Bools, arc: int) -> float:
        """The nats by which the best DAG beats an equivalent one with this arc reversed."""
        tail, head = dag[arc].tolist()
        turned = dag[turned_with(dag, free, arc)].tolist()
        changed = {end: set(self._parents[end]) for ends in turned for end in ends}
        for parent, child in turned:
            changed[child].remove(parent)
            changed[parent].add(child)
        nats = sum(
            self._best(child, frozenset(self._parents[child])) - self._best(child, frozenset(parents))
            for child, parents in changed.items()
        )
        return self._tempered(nats, tail, head)

    def lead_over_copula(self, tail: int, head: int) -> float:
        """Of an arc over the same edge between Gaussians that were recorded on other scales. Words have none."""
        if self._model.scorer.design.least[[tail, head]].max() > 1:
            return np.inf
        others = self._parents[head] - {tail}
        return self._tempered(
            self._gain(head, tail, others) - self._copula.gain(head, tail, sorted(others)), tail, head
        )

    def _tempered(self, nats: float, tail: int, head: int) -> float:
        """Draws in gaps have the shape of the direction that they were drawn in."""
        return nats / (1 + self._prior.inflation(np.array([tail]), np.array([head]))[0]) ** 2

    def lead(self, tail: int, head: int) -> float:
        """Of an arc over its reverse, by shape alone: with the parents of both ends as the parents of each."""
        shared = (self._parents[tail] | self._parents[head]) - {tail}
        return self._gain(head, tail, shared) - self._gain(tail, head, shared)

    def _gain(self, child: int, parent: int, others: set[int]) -> float:
        return self._best(child, frozenset({*others, parent})) - self._best(child, frozenset(others))
