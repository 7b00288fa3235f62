"""Rules that tie many pairs together: the objective with the consensus rounds, without them, and at its optimum.

    python benchmarks/coupled.py --first-seed 100

The objective is the Gaussian score less the edges' cost and the rules' loss, all worked out here. The optimum is by
enumeration, on 5 columns (two cohorts of 3 for the tie). Times are CPU seconds on one thread.
"""

import argparse
import warnings
from functools import cache
from itertools import permutations, product
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
from peer_calls import Clock
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal import simulate


def cap(size):
    return (
        "Causes(+A, B) <= 2 ." if size > 5 else "Causes(+A, B) <= 1 .",
        {},
        lambda d: 1e6 * (d.sum(1) > 1 + (size > 5)).sum(1),
    )


def degree(size):
    def loss(dags):
        return 12 * np.maximum(dags.sum(1) + dags.sum(2) - 3 + (size <= 5), 0).sum(1)

    return f"12: Adj(A, +B) <= {3 - (size <= 5)}", {}, loss


def pathway(size):
    """A path from a member of the pathway to another stays within it."""
    inside = np.arange(size) % 2 == 0
    rule = "6: Member(A) & Member(C) & Causes(A, B) & Causes(B, C) -> Member(B)"
    return (
        rule,
        {"Member": np.flatnonzero(inside)},
        lambda d: 6 * (d[:, inside].sum(1) * d[:, :, inside].sum(2))[:, ~inside].sum(1),
    )


def transitive(size):
    return "3: Causes(A, B) & Causes(B, C) & (A != C) -> Causes(A, C)", {}, lambda d: 3 * (d @ d * (1 - d)).sum((1, 2))


def cohorts(size):
    half = size // 2
    twins = [(at, (at + half) % size) for at in range(size)]

    def loss(dags):
        return 5 * (dags > np.roll(dags, half, (1, 2))).sum((1, 2))

    return "5: Twin(A, C) & Twin(B, D) & Causes(A, B) -> Causes(C, D)", {"Twin": twins}, loss


def table(kind, size, rows, seed):
    if kind is not cohorts:
        return simulate.linear_gaussian(
            simulate.random_dag(size, min(size / 2, 4), seed=seed), rows, seed=seed
        ).set_axis(range(size), axis=1)
    dag = simulate.random_dag(size // 2, min(size / 4, 3), seed=seed)
    return pd.concat([simulate.linear_gaussian(dag, rows // 3, seed=seed + at) for at in (0, 1)], axis=1).set_axis(
        range(size), axis=1
    )


@cache
def every_dag(size):
    dags = []
    for bits in product((0, 1), repeat=size * (size - 1) // 2):
        upper = np.zeros((size, size), np.int8)
        upper[np.triu_indices(size, 1)] = bits
        dags += [upper[np.ix_(order, order)] for order in permutations(range(size))]
    return np.unique(dags, axis=0).astype(int)


def objective(frame, dags, cost, loss):
    rows, correlation = len(frame), frame.corr().to_numpy()
    total = -loss(dags) - dags.sum((1, 2)) * (cost + 0.35 * np.log(rows))
    for child in range(frame.shape[1]):
        sets, which = np.unique(dags[:, :, child], axis=0, return_inverse=True)
        members = ([child, *np.flatnonzero(parents)] for parents in sets)
        total = (
            total
            + np.array([rows / 2 * np.log(np.linalg.inv(correlation[np.ix_(m, m)])[0, 0]) for m in members])[which]
        )
    return total


def found(frame, kind, rule, facts, clock):
    halves = np.array_split(frame.columns, 2)
    knowledge = jc.Knowledge(forbidden=[*product(*halves), *product(*halves[::-1])]) if kind is cohorts else None
    with (
        clock,
        mock.patch("jointcausal.methods.joint.choose_safest"),
        mock.patch("jointcausal.methods.joint.drop_unlikely"),
    ):
        result = jc.discover(
            frame, rules=rule, facts=facts or None, knowledge=knowledge, linear=True, hidden=False, n_jobs=1
        )
    return nx.to_numpy_array(result.to_dag(), list(frame), int), result.report["edge_cost"]


def measure(kind, size, seeds):
    clocks, values, gaps = (Clock(), Clock()), [], []
    for seed in seeds:
        frame, (rule, facts, loss) = table(kind, size, 300, seed), kind(size)
        first, cost = found(frame, kind, rule, facts, clocks[0])
        with mock.patch("jointcausal.reasoning.reasoner.reach_consensus", return_value=0):
            second, _ = found(frame, kind, rule, facts, clocks[1])
        values.append(objective(frame, np.array([first, second]), cost, loss))
        if size <= 6:
            parts = every_dag(3)
            dags = (
                every_dag(5)
                if size == 5
                else np.array([np.kron(np.diag([1, 0]), a) + np.kron(np.diag([0, 1]), b) for a in parts for b in parts])
            )
            gaps.append(objective(frame, dags, cost, loss).max() - values[-1])
    if gaps:
        return "{} and {}".format(*(np.array(gaps) < 0.1).sum(axis=0))
    lead = -np.diff(values)[:, 0]
    counts = f"{(lead > 0.5).sum()} better, {(lead < -0.5).sum()} worse"
    return f"{counts} | {lead.mean():+.1f} | {clocks[0].seconds / clocks[1].seconds:.1f}×"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first-seed", type=int, default=100)
    first_seed = parser.parse_args().first_seed
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        found(table(cap, 5, 300, 0), cap, *cap(5)[:2], Clock())
        for kind in cap, degree, pathway, transitive, cohorts:
            seeds = range(first_seed, first_seed + 10)
            print(
                f"| {kind.__name__} | {measure(kind, 5 + (kind is cohorts), seeds)} | {measure(kind, 40, seeds)} |",
                flush=True,
            )
