"""FCI's second search: with hidden causes, a pair may come apart only given nodes that neither is adjacent to."""

import math
from dataclasses import replace

import networkx as nx
import numpy as np

from jointcausal.arrays import Ints
from jointcausal.graph.pairs import as_pairs, is_in, unordered
from jointcausal.independence.batch import IndependenceTest, join_logs
from jointcausal.search.skeleton.adjacency import LEAST_CAP, Skeleton
from jointcausal.search.skeleton.levels import Level, new_proposer
from jointcausal.search.skeleton.proposals import Lists

_SMALLEST = 3  # set: a parent of each end, and what ties those


def search_further(
    test: IndependenceTest, skeleton: Skeleton, colliders: Ints, fixed: Ints, alpha: float, max_depth: int | None
) -> Skeleton:
    """Test the edges, but the `fixed` ones, given the nodes that paths of colliders may lead to."""
    pairs, kept, log_p = skeleton.pairs, skeleton.kept.copy(), skeleton.log_p.copy()
    graph = nx.Graph()
    graph.add_edges_from(skeleton.edges[np.argsort(log_p[kept], kind="stable")].tolist())
    graph.remove_edges_from(list(nx.bridges(graph)))  # a false edge, and what parts its ends, lie on cycles
    collide = {path for a, b, c in colliders.tolist() for path in ((a, b, c), (c, b, a))}
    pools = as_pairs([(node, other) for node in graph for other in _along_colliders(graph, collide, node)])
    if len(pairs) < math.comb(skeleton.size, 2):  # a moral graph joins the ends of every such path
        pools = pools[is_in(unordered(pools), pairs)]
    proposer = new_proposer(skeleton.size, skeleton.edges, log_p[kept])._replace(
        pools=Lists.of(skeleton.size, *pools.T)
    )

    # Neither end of a false edge causes the other, so each has a separating set, which its neighbours were not.
    cyclic = as_pairs(list(graph.edges))
    beyond = np.diff(proposer.pools.start) > np.bincount(cyclic.ravel(), minlength=skeleton.size)
    going = kept & beyond[pairs].all(axis=1) & is_in(pairs, unordered(cyclic)) & ~is_in(pairs, unordered(fixed))
    logs, cut = [skeleton.log], skeleton.cut.copy()
    for depth in range(_SMALLEST, skeleton.size if max_depth is None else max_depth + 1):
        if not len(chosen := np.flatnonzero(going)):
            break
        level, going[chosen] = Level(test, proposer, pairs, chosen, depth, LEAST_CAP), False
        for asked, log, weakest in level.run(alpha):
            logs.append(log.take(weakest))
            log_p[asked] = np.fmax(log_p[asked], logs[-1].log_p)
            kept[asked] = going[asked] = log_p[asked] <= math.log(alpha)
        going &= ~level.cut
    return replace(skeleton, kept=kept, log_p=log_p, cut=cut & kept, log=join_logs(logs))


def _along_colliders(graph: nx.Graph, collide: set[tuple[int, int, int]], first: int) -> list[int]:
    """Spirtes' Possible-D-SEP, nearest and strongest first. The middle of a triangle may be a collider too."""
    steps = [(first, node) for node in graph[first]]
    seen = set(steps)
    for before, node in steps:
        for after in graph[node]:
            passable = (before, node, after) in collide or after in graph[before]
            if passable and after != first and (node, after) not in seen:
                seen.add((node, after))
                steps.append((node, after))
    return list(dict.fromkeys(node for _, node in steps))
