"""Learn the weights of a causal rule file from problems whose graphs are known."""

from collections.abc import Iterable

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.graph import equivalence_class
from jointcausal.methods import cn_psl, pc_psl
from jointcausal.problem import Problem
from jointcausal.psl.learning import Example, perceptron, rewrite
from jointcausal.reasoning.layout import Roles
from jointcausal.reasoning.program import CausalProgram
from jointcausal.reasoning.rounding import round_graph

METHODS = {"cn-psl": cn_psl, "pc-psl": pc_psl}


def learn_rules(known: Iterable[tuple[Problem, Ints]], method: str, text: str, steps: int) -> str:
    """`text`, the rules of every problem, with weights that bring the results nearer to the true arcs.

    The evidence is gathered once, under the given weights. The truth is the DAG's equivalence class, which is
    all that data can show: Causes is 0 in both directions of an undirected edge.
    """
    runs, classes = [], []
    for problem, arcs in known:
        runs.append(METHODS[method].last_inference(problem)[0])
        classes.append(equivalence_class(problem.table.size, arcs).matrix())

    def distance(number: int, values: Floats) -> float:
        run, margin = runs[number], METHODS[method].THRESHOLDS[1]
        wrong = round_graph(run.causal, values, run.thresholds, margin)[0].matrix() != classes[number]
        return np.count_nonzero(wrong | wrong.T) / 2

    runs[0].causal.book.problem.progress("learning weights")
    examples = [
        Example(run.causal.program, _truth(run.causal, cells)) for run, cells in zip(runs, classes, strict=True)
    ]
    weights = perceptron(examples, steps, distance)
    own = [rule for rule in runs[0].causal.book.rules if rule.place.document == text]
    return rewrite(text, own, weights[: len(own)])


def _truth(causal: CausalProgram, cells: np.ndarray) -> Floats:
    a, b = causal.pairs.T
    forward, backward = cells[a, b] > 0, cells[b, a] > 0
    return Roles(forward | backward, forward & ~backward, backward & ~forward).joined()
