"""What the default method reports, read off its search, its samples and its rules."""

import warnings

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import ConvergenceWarning
from jointcausal.families.description import Effect, describe
from jointcausal.graph import MarkedGraph
from jointcausal.graph.pairs import distinct_pairs, find, is_in, relatives, siblings, unordered
from jointcausal.methods.doubt import tempered
from jointcausal.problem import DRAWS, Findings
from jointcausal.reasoning.directions import Directions
from jointcausal.reasoning.program import CausalProgram
from jointcausal.reasoning.reasoner import Reasoner
from jointcausal.reasoning.screening import Screening
from jointcausal.reasoning.steering import pulls_at
from jointcausal.search.hidden.causes import Causes
from jointcausal.search.ordering import OrderingSearch, Posterior
from jointcausal.search.ordering.state import members

_ALL_PAIRS = 250  # up to this many variables, every pair's gain is kept for explanations


def findings(
    graph: MarkedGraph,
    causal: CausalProgram,
    search: OrderingSearch,
    screening: Screening,
    posterior: Posterior,
    reasoner: Reasoner,
    signs: Floats,
    causes: Causes | None,
) -> Findings:
    problem, dag, size = causal.book.problem, search.seen_dag, search.seen
    graph = graph.part(graph.edges[:, 0] < size, size)
    every = np.column_stack(np.triu_indices(problem.columns * (problem.columns <= _ALL_PAIRS), 1))
    pairs = distinct_pairs(every, causal.pairs, causes.pairs if causes else every)

    def shares(by_arc: np.ndarray, pairs: Ints) -> np.ndarray:
        return np.append(by_arc, 0)[[search.candidates.numbers(arcs) for arcs in (pairs, pairs[:, ::-1])],]

    forward, backward = shares(posterior.directed, pairs)
    measures = {
        "confidence": shares(posterior.present, pairs).sum(axis=0).clip(0, 1),
        "forward": forward,
        "backward": backward,
        "gain": search.gains(pairs),
    }
    present = shares(posterior.present, causal.pairs)
    if causes:
        _measure_near_ties(causes, graph, measures, find(causes.pairs, pairs))
    sampled = measures["confidence"]
    measures["confidence"] = tempered(search, pairs, sampled, measures["gain"])
    for name in "forward", "backward":
        measures[name] = measures[name] * measures["confidence"] / np.maximum(sampled, 1e-300)
    values = causal.layout.of_arcs(present)
    # The method's faint rules are not worth listing for the many candidates that no sample joins.
    program = causal.program
    listed = (values.adjacent[causal.layout.locate(program.variable)[1]] > 0) | reasoner.binding[
        program.rule[program.owner]
    ]
    late = search.crew.late
    if late:
        warnings.warn(
            "time_limit was reached: this is the best graph so far, and its confidences are rough.",
            ConvergenceWarning,
            stacklevel=4,
        )
    report: dict[str, float | int | str | bool] = {
        **screening.report(),
        "rows": int((~np.isnan(problem.table.values)).any(axis=0).sum()),
        "candidates": len(search.pairs),
        "potentials": len(causal.program),
        "consensus_rounds": reasoner.rounds,
        "rule_loss": causal.program.objective(causal.assignment(dag)),
        "edge_cost": search.prior.cost,
        "fits": int(sum(w.fitted[0] for w in search.crew.workspaces)),
        "samples": len(posterior.samples),
        "stopped_early": late,
    }
    parents, signs = relatives(search.size, search.dag)[0], np.append(signs, np.ones(search.size - size))
    portraits, effects = zip(
        *search.by_model(lambda model, at: describe(model, at, parents[at], signs), range(size)), strict=True
    )
    arcs = [
        (parent, child, *effect)
        for child in range(size)
        for parent, effect in zip(parents[child], effects[child], strict=True)
    ]
    described = pd.DataFrame(arcs, columns=["a", "b", *Effect._fields])
    described["partner"] = described.partner.where(described.partner < size, -1)
    pulls = causal.pulls(np.where(listed, pulls_at(causal, causal.assignment(dag)), 0))
    if reasoner.speaks_of_hidden and (
        rules := reasoner.confounding(
            distinct_pairs(causal.pairs, siblings(search.hidden_arcs)), dag, search.hidden_arcs
        )
    ):
        pulls = pd.concat([pulls, rules.pulls(dag)], ignore_index=True)
    return Findings(
        graph,
        dag,
        pd.DataFrame({"a": pairs[:, 0], "b": pairs[:, 1], **measures}),
        screening.deciding_tests(pairs, dag),
        pulls,
        causal.values(values._replace(adjacent=values.adjacent.clip(0, 1))),
        report,
        described[described.a < size].reset_index(drop=True),
        portraits,
        hidden=_hidden(described[described.a >= size], causes, signs, size),
    )


def draws(search: OrderingSearch, posterior: Posterior, directions: Directions) -> pd.DataFrame:
    """As in `Findings`."""
    present, directed = np.zeros((2, len(posterior.present)), np.int64)
    chosen = posterior.samples[np.linspace(0, len(posterior.samples) - 1, DRAWS).astype(int)]
    for bit, (parents, arrows) in enumerate(zip(chosen, directions.of_sets(chosen), strict=True)):
        present[members(parents)] |= 1 << bit
        directed[members(arrows)] |= 1 << bit
    numbers = np.flatnonzero(present)
    a, b = search.candidates.arcs(numbers).T
    kept = a < search.seen
    return pd.DataFrame(
        {"a": a[kept], "b": b[kept], "present": present[numbers[kept]], "directed": directed[numbers[kept]]}
    )


def _measure_near_ties(causes: Causes, graph: MarkedGraph, measures: dict[str, Floats], at: Ints) -> None:
    """The samples keep the parents of tied columns as they are, so the rivals of the best graph stand in for them."""
    chances = np.exp(causes.nats) / np.exp(causes.nats).sum(axis=1, keepdims=True)
    directed = ~is_in(causes.pairs, unordered(graph.edges[~graph.directed]))
    measures["confidence"][at] = 1 - chances[:, 0]
    measures["forward"][at], measures["backward"][at] = chances[:, 1:].T * directed
    gains = causes.nats[:, 1:].max(axis=1) - causes.nats[:, 0]
    measures["gain"][at] = np.where(np.isfinite(gains), gains, np.nan)


def _hidden(factors: pd.DataFrame, causes: Causes | None, signs: Floats, size: int) -> pd.DataFrame:
    """Those with the most effects come first. A cause has no sign of its own, and gets that of most of its effects."""
    frame = pd.DataFrame(
        {name: factors[name].to_numpy(kind) for name, kind in (("a", int), ("b", int), ("strength", float))}
    )
    if causes:
        a, b = causes.arcs.T
        frame = pd.concat([frame, pd.DataFrame({"a": a, "b": b, "strength": causes.strengths * signs[b]})])
    if frame.empty:
        return frame
    groups = sorted((group for _, group in frame.groupby("a")), key=lambda group: (-len(group), sorted(group.b)))
    numbered = [
        group.assign(a=number, strength=group.strength * np.copysign(1, group.strength.sum()))
        for number, group in enumerate(groups, size)
    ]
    return pd.concat(numbered).sort_values(["a", "b"], ignore_index=True)
