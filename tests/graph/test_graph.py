import importlib.util
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from jointcausal import InputError
from jointcausal.graph import Reason, compare, equivalence_class, moral_edges, moralize, orient, shd


def random_arcs(rng, size, density):
    order = rng.permutation(size).tolist()
    arcs = [pair for pair in combinations(order, 2) if rng.random() < density]
    return [arcs[k] for k in rng.permutation(len(arcs))]


def digraph(size, arcs):
    graph = nx.empty_graph(size, nx.DiGraph)
    graph.add_edges_from(map(tuple, np.asarray(arcs).tolist()))
    return graph


def colliders(arcs):
    arcs = set(map(tuple, np.asarray(arcs).tolist()))
    return {
        (a, b, c)
        for (a, b), (c, d) in product(arcs, arcs)
        if b == d and a < c and (a, c) not in arcs and (c, a) not in arcs
    }


def arcs_of(graph):
    return set(map(tuple, graph.edges[graph.directed].tolist()))


def test_class_directs_exactly_the_arcs_that_all_members_share():
    rng = np.random.default_rng(0)
    seen = set()
    for _ in range(500):
        arcs = random_arcs(rng, 5, rng.uniform(0.4, 0.9))
        fixed = (rng.random(len(arcs)) < rng.choice([0, 0.3])) * Reason.KNOWLEDGE
        shared, wanted = set(arcs), colliders(arcs)
        for rank in permutations(range(5)):
            member = [(a, b) if rank[a] < rank[b] else (b, a) for a, b in arcs]
            keeps_fixed = all(new == old for new, old, why in zip(member, arcs, fixed, strict=True) if why)
            if keeps_fixed and not shared <= set(member) and colliders(member) == wanted:
                shared &= set(member)
        graph = equivalence_class(5, arcs, fixed)
        assert arcs_of(graph) == shared
        assert graph.edges.tolist() == [list(arc) for arc in arcs]
        seen |= set(graph.reasons[:, 1].tolist())
    assert seen == set(range(Reason.KNOWLEDGE + 1))


def test_true_colliders_give_the_exact_class():
    rng = np.random.default_rng(1)
    for _ in range(300):
        size = int(rng.integers(1, 14))
        arcs = random_arcs(rng, size, rng.uniform(0.1, 0.7))
        proposals = sorted(colliders(arcs))
        graph, dag = orient(size, arcs, proposals, rng.integers(0, 3, len(proposals)))
        assert (graph.matrix() == equivalence_class(size, arcs).matrix()).all()
        assert colliders(dag) == colliders(graph.to_dag()) == colliders(arcs)
        assert Reason.EXTENSION not in graph.reasons


def test_any_noise_gives_a_valid_class_within_the_knowledge():
    rng = np.random.default_rng(2)
    for _ in range(400):
        size = int(rng.integers(3, 12))
        skeleton = random_arcs(rng, size, rng.uniform(0.2, 0.6))
        required = random_arcs(rng, size, 0.04)
        forbidden = rng.random((size, size)) < rng.choice([0, 0.1, 0.4])
        for arc in required:
            forbidden[arc] = False
        around = nx.Graph(skeleton)
        proposals = [(a, b, c) for b in around for a, c in combinations([*around[b], -1], 2)]
        proposals = [row for row in proposals if rng.random() < 0.25]
        graph, dag = orient(size, skeleton, proposals, rng.integers(0, 4, len(proposals)), forbidden, required)
        for member in dag, graph.to_dag():
            assert nx.is_directed_acyclic_graph(digraph(size, member))
            assert arcs_of(graph) <= set(map(tuple, member.tolist()))
            assert all({(a, b), (c, b)} <= arcs_of(graph) for a, b, c in colliders(member))
        assert set(required) <= arcs_of(graph)
        assert not (graph.matrix().astype(bool) & forbidden).any()
        if not forbidden.any():
            assert set(map(frozenset, dag.tolist())) == set(map(frozenset, skeleton + required))


def test_the_stronger_of_two_conflicting_colliders_wins_and_a_tie_directs_nothing():
    path, proposals = [(0, 1), (1, 2), (2, 3)], [(0, 1, 2), (1, 2, 3)]
    assert arcs_of(orient(4, path, proposals, [2, 1])[0]) == {(0, 1), (2, 1)}
    assert arcs_of(orient(4, path, proposals, [1, 2])[0]) == {(1, 2), (3, 2)}
    assert arcs_of(orient(4, path, [*proposals, (1, 2, -1)], [1, 1, 0])[0]) == set()


def test_a_chordless_cycle_gains_one_collider_that_says_why():
    graph, dag = orient(5, [(0, 1), (1, 2), (2, 3), (3, 0), (3, 4)], [], [])
    assert len(colliders(dag)) == 1
    assert (graph.reasons[:, 1] == Reason.EXTENSION).sum() == 2


def test_moral_edges_agree_with_networkx():
    rng = np.random.default_rng(3)
    for size in range(1, 15):
        arcs = random_arcs(rng, size, 0.3)
        expected = sorted(map(sorted, moralize(digraph(size, arcs)).edges))
        assert moral_edges(size, arcs).tolist() == expected


def test_metrics_of_a_worked_example():
    truth = nx.DiGraph(["ac", "bc", "cd"])
    estimate = pd.DataFrame(0, index=list("dcba"), columns=list("abcd"))
    for a, b in "ac", "cb", "bc", "ad":
        estimate.loc[a, b] = 1
    scores = compare(estimate, truth)
    assert scores.shd == 3
    assert (scores.adjacency_precision, scores.adjacency_recall) == (2 / 3, 2 / 3)
    assert (scores.orientation_precision, scores.orientation_recall) == (1 / 2, 1 / 3)
    assert shd(nx.DiGraph(["ab", "bc"]), nx.DiGraph(["cb", "ba"])) == 0
    with pytest.raises(InputError, match="'A'"):
        compare(estimate, nx.DiGraph(["Ab"]))
    with pytest.raises(InputError, match="cycle"):
        compare(estimate, nx.DiGraph(["ab", "bc", "ca"]))


def test_metrics_agree_with_the_suites_scorer(shared):
    spec = importlib.util.spec_from_file_location("score", shared / "suite/score.py")
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    rng = np.random.default_rng(4)
    for _ in range(200):
        truth = random_arcs(rng, 25, rng.uniform(0, 0.3))
        estimate = [arc for arc in truth if rng.random() < 0.8]
        theirs = scorer.score(estimate, scorer.cpdag(truth), is_dag=True)
        ours = compare(digraph(25, estimate), digraph(25, truth))
        assert ours.shd == theirs["shd"]
        assert [ours.adjacency_precision, ours.adjacency_recall, ours.orientation_f1] == pytest.approx(
            [theirs["adj_p"], theirs["adj_r"], theirs["arrow_f1"]], abs=6e-4
        )
