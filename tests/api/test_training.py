import re

import networkx as nx
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal import psl, simulate
from jointcausal.cli.learn import learn

RULES = """# Two sources of hints, trusted alike.
1: Sound(A, B) -> Adj(A, B) ^2
1: Rumour(A, B) -> Adj(A, B) ^2  # mostly wrong
0.3: Independent(A, B) -> !Adj(A, B) ^2
Causes(A, B) -> Adj(A, B) .
"""


def example(seed):
    dag = simulate.random_dag(12, 2, seed=seed)
    hints = {"Sound": dag, "Rumour": simulate.random_dag(12, 3, seed=seed + 100)}
    facts = {name: pd.DataFrame(list(graph.edges)) for name, graph in hints.items()}
    return simulate.linear_gaussian(dag, 300, seed=seed), dag, facts


def test_a_poor_source_loses_weight_and_new_tables_gain():
    learnt = jc.learn_weights([example(seed) for seed in range(3)], rules=RULES)
    sound, rumour, *_ = psl.parse(learnt)
    assert sound.weight > 3 * rumour.weight
    assert re.sub(r"(?m)^[\d.e-]+:", "", learnt) == re.sub(r"(?m)^[\d.]+:", "", RULES)
    data, dag, facts = example(9)
    before, after = (
        jc.graph.compare(jc.discover(data, "cn-psl", rules=rules, facts=facts), dag) for rules in (RULES, learnt)
    )
    assert after.adjacency_f1 > before.adjacency_f1 + 0.2


@pytest.mark.filterwarnings("ignore:no weights did better")
@pytest.mark.parametrize("method", ["cn-psl", "pc-psl"])
def test_the_command_writes_rules_that_do_no_worse(method, tmp_path):
    dag = simulate.random_dag(7, 2, seed=1)
    table, truth, out = tmp_path / "table.csv", tmp_path / "truth.csv", tmp_path / "learnt.psl"
    simulate.linear_gaussian(dag, 300, seed=1).to_csv(table, index=False)
    pd.DataFrame(list(dag.edges), columns=["cause", "effect"]).to_csv(truth, index=False)
    learn([table, truth], method, None, out)
    before, after = (jc.graph.shd(jc.discover(table, method, rules=rules), dag) for rules in (None, out))
    assert after <= before and out.read_text().startswith("#")


def test_faults_are_named():
    data = example(0)[0]
    with pytest.raises(jc.InputError, match="not for 'joint'"):
        jc.learn_weights([], "joint")
    with pytest.raises(jc.InputError, match="X99"):
        jc.learn_weights([(data, nx.DiGraph([("X1", "X99")]))])
    with pytest.raises(jc.InputError, match="cycle in the DAG of example 1"):
        jc.learn_weights([(data, nx.Graph([("X1", "X2")]))])
