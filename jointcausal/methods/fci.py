"""The method "fci": Spirtes' search, which allows for any hidden cause, with Zhang's rules."""

import math
from dataclasses import replace

import networkx as nx
import numpy as np

from jointcausal.arrays import Bools, Ints
from jointcausal.graph import Mark, MarkedGraph, Reason
from jointcausal.graph.ancestral import complete
from jointcausal.graph.pairs import NO_PAIRS, as_pairs, is_in
from jointcausal.knowledge.ancestry import known_marks
from jointcausal.methods.constraint import chosen_test, find_skeleton, survey_triples, tested_findings
from jointcausal.problem import Findings, Problem
from jointcausal.search.skeleton.adjacency import in_triangles
from jointcausal.search.skeleton.distant import search_further
from jointcausal.search.skeleton.summary import weakest_tests


def fci(problem: Problem) -> Findings:
    size, constraints, moral, test = problem.table.size, problem.constraints, problem.moral_graph, chosen_test(problem)
    # A false edge of a moral graph lies in a triangle of it, though perhaps in none once others are gone.
    sure = NO_PAIRS if moral is None else moral[~in_triangles(size, moral, moral)]
    fixed = np.vstack([constraints.required, sure])
    # A pair that may have no edge may still share a hidden cause.
    untested = replace(
        problem, constraints=replace(constraints, required=fixed, forbidden=constraints.forbidden & False)
    )
    skeleton = find_skeleton(untested, test, moral, "pc-stable", False, -1)
    found = survey_triples(problem, test, skeleton)
    further = search_further(test, skeleton, found.colliders, fixed, problem.alpha, problem.max_depth)
    searched = test.count
    if (further.kept != skeleton.kept).any():
        found = survey_triples(problem, test, further)

    pairs, weakest = weakest_tests(found.log)
    parted = found.log.log_p[weakest] > math.log(problem.alpha)
    separating = dict(zip(map(tuple, pairs[parted].tolist()), weakest[parted].tolist(), strict=True))

    def collides(first: int, _: int, middle: int, last: int) -> bool:
        at = separating.get((min(first, last), max(first, last)))
        return at is not None and middle not in found.log.queries[at, 2:]

    pag = complete(known_marks(size, found.edges, constraints), found.colliders.tolist(), collides)
    pag.marks[_on_cycles(pag.edges, pag.directed, constraints.required), 0] = Mark.CIRCLE
    graph = _direct_causes(pag, problem)
    return replace(tested_findings(problem, test, found, graph, graph.to_dag(), searched), pag=pag)


def _on_cycles(edges: Ints, directed: Bools, spared: Ints) -> Bools:
    """Tests that contradict each other can direct edges in a ring."""
    arcs = nx.DiGraph(edges[directed].tolist())
    rings = (arcs.subgraph(part).edges for part in nx.strongly_connected_components(arcs) if len(part) > 1)
    return is_in(edges, as_pairs([arc for ring in rings for arc in ring])) & ~is_in(edges, spared)


def _direct_causes(pag: MarkedGraph, problem: Problem) -> MarkedGraph:
    """The edges that may be causes, each directed if it can be one in only one direction."""
    possible, constraints = pag.marks[:, 0] != Mark.ARROW, problem.constraints
    edges, reasons = pag.edges[possible], pag.reasons[possible, 1]
    ring = _on_cycles(edges, reasons != Reason.UNDIRECTED, constraints.required)
    reasons[ring] = Reason.UNDIRECTED
    kept = ~(ring & constraints.forbidden[edges[:, 1], edges[:, 0]])
    return MarkedGraph.of_arcs(pag.size, edges[kept], reasons[kept])
