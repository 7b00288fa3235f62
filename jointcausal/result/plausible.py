"""The graphs that the data leave plausible, and what each would adjust for."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np

from jointcausal.arrays import Bools, Ints
from jointcausal.graph.adjustment import BackDoors
from jointcausal.graph.pairs import is_in
from jointcausal.problem import DRAWS
from jointcausal.result.pag import whole_dag
from jointcausal.result.record import Record

_MOST_CHOICES = 64  # of parents among a treatment's undirected neighbours
_DOUBT = 0.2  # the weight of an estimate without the causes that the treatment might affect


class Graph(NamedTuple):
    arcs: Ints
    directed: Bools
    weight: float


class Reading(NamedTuple):
    """What one DAG says of the effect."""

    parents: frozenset[int]  # of the treatment
    covariates: frozenset[int] | None  # None if nothing closes the paths through a hidden cause


def plausible_graphs(result: Record) -> Iterator[Graph]:
    """The default method's samples, or else the one class that was found."""
    findings = result.findings
    if findings.draws is None:
        yield Graph(findings.dag, is_in(findings.dag, findings.graph.edges[findings.graph.directed]), 1.0)
        return
    arcs, bits = findings.draws[["a", "b"]].to_numpy(np.int64), np.arange(DRAWS)[:, None]
    present, directed = (findings.draws[name].to_numpy(np.int64) >> bits & 1 for name in ("present", "directed"))
    for states, count in Counter(map(bytes, (present + directed).astype(np.uint8))).items():
        state = np.frombuffer(states, np.uint8)
        yield Graph(arcs[state > 0], state[state > 0] > 1, count / DRAWS)


def readings(result: Record, treatment: int, outcome: int) -> dict[Reading, float]:
    size, found = result.findings.graph.size, defaultdict[Reading, float](float)
    hidden = [arc for arc in whole_dag(result).edges if arc[0] >= size]
    tiers, forbidden = result.constraints.tiers, result.constraints.forbidden
    later = set(np.flatnonzero((tiers > tiers[treatment]) & (tiers[treatment] >= 0)).tolist())
    for graph in plausible_graphs(result):
        if any(effect == treatment for _, effect in hidden):
            found[_with_hidden(graph, hidden, size, treatment, outcome)] += graph.weight
            continue
        choices = list(_choices(graph, treatment, outcome))
        for parents, causes in choices:
            # A cause of the outcome sharpens the estimate, but spoils it if a faint edge from the treatment was missed.
            causes -= later
            safe = {at for at in causes if forbidden[treatment, at]}
            for extra, share in (causes, 1 - _DOUBT), (safe, _DOUBT):
                found[Reading(parents, parents | extra)] += graph.weight * share / len(choices)
    return found


def _choices(graph: Graph, treatment: int, outcome: int) -> Iterator[tuple[frozenset[int], set[int]]]:
    """Each set of parents that the treatment has in the class, with the other causes of the paths to the outcome."""
    onward, back, adjacent = (defaultdict[int, set[int]](set) for _ in range(3))
    for (a, b), directed in zip(graph.arcs.tolist(), graph.directed.tolist(), strict=True):
        for tail, head in [(a, b)] if directed else [(a, b), (b, a)]:
            onward[tail].add(head)
            back[head].add(tail)
            adjacent[tail].add(head)
            adjacent[head].add(tail)
    sure, cliques = back[treatment] - onward[treatment], [frozenset[int]()]
    for other in sorted(back[treatment] & onward[treatment]):
        cliques += [clique | {other} for clique in cliques if clique <= adjacent[other]][:_MOST_CHOICES]
    for clique in cliques:
        parents = clique | sure
        children = onward[treatment] - parents
        if any(parent in onward[child] and child not in onward[parent] for child in children for parent in clique):
            continue
        below = _reached(onward, treatment, parents)
        paths = {outcome} | (below & _reached(back, outcome, parents | {treatment}))
        yield parents, set().union(*(back[at] for at in paths)) - below - {outcome}


def _reached(steps: dict[int, set[int]], start: int, barred: frozenset[int]) -> set[int]:
    found = [start]
    seen = {start}
    for node in found:
        found += (fresh := steps[node] - seen - barred)
        seen |= fresh
    return seen


def _with_hidden(graph: Graph, hidden: list[tuple[int, int]], size: int, treatment: int, outcome: int) -> Reading:
    dag = nx.empty_graph(size, nx.DiGraph)
    dag.add_edges_from([*graph.arcs.tolist(), *hidden])
    parents = frozenset(at for at in dag.pred[treatment] if at < size)
    if nx.has_path(dag, outcome, treatment):
        return Reading(parents | {outcome}, parents)
    dag.add_edge(treatment, outcome)
    best = BackDoors(dag, treatment, outcome, range(size, len(dag))).optimal()
    return Reading(parents, None if best is None else frozenset(best))
