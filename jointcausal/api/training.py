"""The front door to weight learning: tables and their true graphs in, a rule file out."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from jointcausal.api import arguments
from jointcausal.arrays import Ints
from jointcausal.errors import InputError
from jointcausal.knowledge import constrain
from jointcausal.methods.learning import METHODS, learn_rules
from jointcausal.problem import Problem, RuleText
from jointcausal.psl.learning import STEPS
from jointcausal.reasoning.predicates import rule_file
from jointcausal.shipped import shipped
from jointcausal.table import Table, clean_facts, prepare
from jointcausal.table.reading import FilePath


def learn_weights(
    examples: Iterable[Sequence[Any]],
    method: str = "cn-psl",
    *,
    rules: FilePath | None = None,
    types: Any = None,
    steps: int = STEPS,
    n_jobs: int = -1,
    progress: Callable[[str], None] | None = None,
) -> str:
    """Learn the weights of causal rules by the structured perceptron, and return the rule text with them.

    examples  (data, dag) or (data, dag, facts), with data and facts as for `discover`. The true DAG is a
              networkx DiGraph, or a frame or file with the two columns cause and effect.
    method    "cn-psl" or "pc-psl"
    rules     a rule file or rule text; by default the method's own. Comments and layout are kept.
    """
    if method not in METHODS:
        raise InputError(f"Weights can be learnt for {' and '.join(METHODS)}, not for {method!r}.")
    given = arguments.rule_text(shipped(rule_file(method)) if rules is None else rules, "rules")
    assert given is not None
    known = [
        _known(number, example, given, types, arguments.threads(n_jobs), progress or (lambda stage: None))
        for number, example in enumerate(examples, 1)
    ]
    if not known:
        raise InputError("There are no examples to learn from.")
    return learn_rules(known, method, given.text, steps)


def _known(
    number: int, example: Any, rules: RuleText, types: Any, threads: int, progress: Callable[[str], None]
) -> tuple[Problem, Ints]:
    if not isinstance(example, tuple | list) or len(example) not in (2, 3):
        raise InputError(f"Example {number} must be (data, dag) or (data, dag, facts).")
    table, columns = prepare(example[0], types)
    problem = Problem(
        table,
        constrain(None, table, columns),
        rules=rules,
        facts=arguments.fact_frames(example[2] if len(example) == 3 else None),
        set_aside=tuple(column.name for column in columns if column.reason),
        threads=threads,
        progress=progress,
    )
    return problem, _arcs(example[1], f"the DAG of example {number}", table, [column.name for column in columns])


def _arcs(dag: Any, what: str, table: Table, names: list[str]) -> Ints:
    """The arcs between usable columns, as positions."""
    if isinstance(dag, nx.Graph):
        dag = pd.DataFrame(list(dag.to_directed().edges()), columns=["cause", "effect"])
    rows = clean_facts(dag, what, 2, names)
    rows = rows[rows["value"] > 0]
    graph = nx.DiGraph(list(zip(rows[0], rows[1], strict=True)))
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError(f"There is a cycle in {what}: {' -> '.join(tail for tail, _ in nx.find_cycle(graph))}.")
    arcs = np.column_stack([pd.Index(table.names).get_indexer(rows[end]) for end in (0, 1)]).astype(np.int64)
    return arcs[(arcs >= 0).all(axis=1)]
