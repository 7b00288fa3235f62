"""The last steps that "pc-psl" and "cn-psl" share: ground, solve, round, and gather the findings."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError, suggestion
from jointcausal.graph import MarkedGraph
from jointcausal.problem import Findings, Problem
from jointcausal.psl import Solution, solve
from jointcausal.reasoning.evidence import Evidence
from jointcausal.reasoning.program import Atoms, CausalProgram, ground_rules
from jointcausal.reasoning.rounding import round_graph
from jointcausal.reasoning.rulebook import Rulebook


def choice(problem: Problem, option: str, choices: tuple[str, ...]) -> str:
    """The value of an option that is one of a few words, the first by default."""
    chosen = problem.options.get(option, choices[0])
    if not isinstance(chosen, str) or chosen not in choices:
        listed = " or ".join(map(repr, choices))
        raise InputError(f"{option} must be {listed}, not {chosen!r}.{suggestion(str(chosen), choices)}")
    return chosen


class Inference(NamedTuple):
    causal: CausalProgram
    solver: str
    solution: Solution
    graph: MarkedGraph
    dag: Ints
    thresholds: Floats  # on each pair's Adj


def infer(
    book: Rulebook,
    pairs: Ints,
    facts: Mapping[str, Atoms],
    solver: str,
    adjacent: float | Floats,
    margin: float,
) -> Inference:
    """`adjacent` is the threshold on Adj, for all pairs or each. A pair that a user favours needs 0.5."""
    book.problem.progress("grounding the rules")
    causal = ground_rules(book, pairs, facts)
    book.problem.progress("solving")
    program = causal.program
    solution = solve(program, solver, deadline=book.problem.deadline)
    favoured = program.coefficient * (solution.forces * causal.by_user)[program.owner] < -1e-4
    thresholds = np.full(len(pairs), adjacent)
    thresholds[causal.layout.locate(program.variable[favoured])[1]] = 0.5
    return Inference(causal, solver, solution, *round_graph(causal, solution.values, thresholds, margin), thresholds)


def findings(inference: Inference, evidence: Evidence) -> Findings:
    causal, solver, solution, graph, dag, _ = inference
    pairs, values = causal.pairs, causal.layout.split(solution.values.clip(0, 1))
    adjacent, forward, backward = values
    measures = {"confidence": adjacent, "forward": forward, "backward": backward, "gain": np.nan}
    report: dict[str, float | int | str | bool] = {
        "test": evidence.test.name,
        "tests": evidence.test.count,
        "candidates": len(pairs),
        "potentials": len(causal.program),
        "solver": solver,
    }
    for name in ("objective", "iterations", "converged", "primal_residual", "dual_residual"):
        report[name] = np.asarray(getattr(solution, name)).item()
    return Findings(
        graph,
        dag,
        pd.DataFrame({"a": pairs[:, 0], "b": pairs[:, 1], **measures}),
        evidence.deciding_tests(pairs, dag),
        causal.pulls(-causal.program.coefficient * solution.forces[causal.program.owner]),
        causal.values(values),
        report,
    )
