"""What the default method reports, read off its search, its samples and its rules."""

import warnings

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import ConvergenceWarning
from jointcausal.families.description import Effect, describe
from jointcausal.graph import MarkedGraph
from jointcausal.graph.pairs import relatives
from jointcausal.problem import Findings
from jointcausal.reasoning.program import CausalProgram
from jointcausal.reasoning.reasoner import Reasoner
from jointcausal.reasoning.screening import Screening
from jointcausal.reasoning.steering import pulls_at
from jointcausal.search.ordering import OrderingSearch, Posterior

_ALL_PAIRS = 250  # up to this many variables, every pair's gain is kept for explanations


def findings(
    graph: MarkedGraph,
    causal: CausalProgram,
    search: OrderingSearch,
    screening: Screening,
    posterior: Posterior,
    reasoner: Reasoner,
    signs: Floats,
) -> Findings:
    problem, dag, size = causal.book.problem, search.dag, search.size
    pairs = np.column_stack(np.triu_indices(size, 1)) if size <= _ALL_PAIRS else causal.pairs

    def shares(by_arc: np.ndarray, pairs: Ints) -> np.ndarray:
        return np.append(by_arc, 0)[[search.candidates.numbers(arcs) for arcs in (pairs, pairs[:, ::-1])],]

    forward, backward = shares(posterior.directed, pairs)
    measures = {
        "confidence": shares(posterior.present, pairs).sum(axis=0).clip(0, 1),
        "forward": forward,
        "backward": backward,
    }
    values = causal.layout.of_arcs(shares(posterior.present, causal.pairs))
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
    parents = relatives(size, dag)[0]
    portraits, effects = zip(*(describe(search.model, at, parents[at], signs) for at in range(size)), strict=True)
    arcs = [
        (parent, child, *effect)
        for child in range(size)
        for parent, effect in zip(parents[child], effects[child], strict=True)
    ]
    return Findings(
        graph,
        dag,
        pd.DataFrame({"a": pairs[:, 0], "b": pairs[:, 1], **measures, "gain": search.gains(pairs)}),
        screening.deciding_tests(pairs, dag),
        causal.pulls(np.where(listed, pulls_at(causal, dag), 0)),
        causal.values(values._replace(adjacent=values.adjacent.clip(0, 1))),
        report,
        pd.DataFrame(arcs, columns=["a", "b", *Effect._fields]),
        portraits,
    )
