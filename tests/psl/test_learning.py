import numpy as np
import pandas as pd
import pytest

from jointcausal import InputError, psl
from jointcausal.psl import Predicate

RULES = """# Two witnesses.\r
1: Good(X) = Label(X) ^2   // 1: this one knows\r
/* 1.0: */ 1.0:   Noise(X) = Label(X) ^2\r
Label(X) <= 1 .\r
3: Unused(X) -> Label(X)\r
"""


def witnesses(seed, size=200):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=size) * 1.0

    def frame(values):
        return pd.DataFrame({"x": range(size), "value": values})

    good = frame(np.abs(truth - 0.3 * rng.random(size)))
    predicates = [
        Predicate("Good", 1, good),
        Predicate("Noise", 1, frame(rng.random(size))),
        Predicate("Unused", 1),
    ]
    return [*predicates, Predicate("Label", 1, targets=frame(truth)[["x"]])], frame(truth)


def test_learnt_weights_do_better_on_new_data_and_only_weights_change(tmp_path):
    (path := tmp_path / "model.psl").write_bytes(RULES.encode())
    predicates, truth = witnesses(0)
    learnt = psl.learn(path, predicates, {"Label": truth[::-1]})
    good, noise, _, unused = psl.parse(learnt)
    assert good.weight > 10 * noise.weight and unused.weight == 3
    assert learnt == RULES.replace("\n1:", f"\n{good.weight:.4g}:").replace("/ 1.0:", f"/ {noise.weight:.4g}:")

    predicates, truth = witnesses(1)
    before, after = (np.mean((psl.infer(r, predicates)["Label"].value - truth.value) ** 2) for r in (RULES, learnt))
    assert after < before / 3


def test_targets_without_a_true_value_are_inferred():
    predicates, truth = witnesses(0)
    hidden = Predicate("Hidden", 1, targets=truth[["x"]])
    rules = "1: Good(X) = Hidden(X) ^2\n1: Hidden(X) = Label(X) ^2\n1: Noise(X) = Label(X) ^2"
    *chain, noise = psl.parse(psl.learn(rules, [*predicates, hidden], {"label": truth[:120]}))
    assert min(rule.weight for rule in chain) > 5 * noise.weight


def test_faults_in_the_truth_are_named():
    predicates, truth = witnesses(0)
    with pytest.raises(InputError, match="Did you mean 'Label'"):
        psl.learn(RULES, predicates, {"Labels": truth})
    with pytest.raises(InputError, match="no target has a true value"):
        psl.learn(RULES, predicates, {"Label": truth.assign(x=truth.x + 1000)})
    with pytest.raises(InputError, match="truth of Label: row 1 has the value 2"):
        psl.learn(RULES, predicates, {"Label": truth.assign(value=2)})
