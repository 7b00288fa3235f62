"""Testing the candidate pairs again in the light of a first graph."""

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.graph import MarkedGraph
from jointcausal.graph.pairs import keys_of, pairs_of
from jointcausal.independence.batch import IndependenceTest, Log
from jointcausal.independence.calibration import chance_of_independence
from jointcausal.reasoning.evidence import Evidence
from jointcausal.reasoning.program import Atoms
from jointcausal.search.skeleton.proposals import Lists, neighbours

_STRICTER = 0.01  # of alpha: overruling a test that separated a pair takes much stronger evidence
_MOST_GIVEN = 30


def recheck(evidence: Evidence, pairs: Ints, graph: MarkedGraph, max_depth: int | None) -> Atoms:
    """Dependent(A, B): whether a pair stays dependent given each set by which `graph` might part it.

    The sets are the possible parents of both, those of each, and the neighbours that they do not share. The
    first test also joins `evidence`, where it can speak against an edge.
    """
    size, test, strict = evidence.size, evidence.test, evidence.alpha * _STRICTER
    most = _MOST_GIVEN if max_depth is None else min(max_depth, _MOST_GIVEN)
    tails, heads = np.vstack([graph.edges, graph.edges[~graph.directed, ::-1]]).T
    parents, adjacent = Lists.of(size, heads, tails), neighbours(size, graph.edges)

    def members(lists: Lists, variables: Ints) -> Ints:
        return keys_of(np.column_stack(lists.gather(variables)))

    a, b = pairs.T
    asked, log = _test_given(test, pairs, np.union1d(members(parents, a), members(parents, b)), most)
    evidence.add(log)
    asked, log_p = asked[log.dof > 0], _penalised(log.take(log.dof > 0))
    pairs, log_p = pairs[asked[log_p < np.log(evidence.alpha)]], log_p[log_p < np.log(evidence.alpha)]
    a, b = pairs.T
    for given in (
        members(parents, a),
        members(parents, b),
        np.setxor1d(members(adjacent, a), members(adjacent, b)),
    ):
        asked, log = _test_given(test, pairs, given, most)
        log_p[asked] = np.maximum(log_p[asked], np.nan_to_num(_penalised(log)))
    return Atoms(pairs, 1 - chance_of_independence(log_p, strict))


def _test_given(test: IndependenceTest, pairs: Ints, keys: Ints, most: int) -> tuple[Ints, Log]:
    """Test pair k given each v with (k, v) in the sorted `keys`, if there are at most `most`."""
    owners, given = pairs_of(keys).T
    wanted = (given != pairs[owners, 0]) & (given != pairs[owners, 1])
    small = np.bincount(owners[wanted], minlength=len(pairs)) <= most
    owners, given = owners[wanted & small[owners]], given[wanted & small[owners]]
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    queries = np.full((len(pairs), 3 + places.max(initial=0)), -1, np.int32)
    queries[:, :2], queries[owners, 2 + places] = pairs, given
    return np.flatnonzero(small), test.run(queries[small])


def _penalised(log: Log) -> Floats:
    """log p, with BIC's charge for each further degree of freedom: large tables have unreliable tails."""
    return log.log_p + (log.dof - 1) * np.log(np.maximum(log.rows, 1)) / 2
