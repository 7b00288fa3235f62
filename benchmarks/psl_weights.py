"""Learn cn-psl's weights on simulated tables, and try them on other networks.

    python benchmarks/psl_weights.py FOLDER

FOLDER holds tables NAME.csv beside NAME.truth.csv, as written by benchmarks/peers.py.
"""

import sys
import warnings
from collections import Counter
from itertools import product
from pathlib import Path

from peer_sets import read_sets

import jointcausal as jc
from jointcausal import psl, simulate
from jointcausal.psl.learning import rewrite
from jointcausal.shipped import shipped

SAMPLERS = simulate.linear_gaussian, simulate.lee_hastie, simulate.discrete


def main(folder: Path) -> None:
    warnings.simplefilter("ignore", jc.DataWarning)
    examples = []
    for seed, (sample, degree, rows, hubs) in enumerate(product(SAMPLERS, (2, 4), (500, 3000), (False, True))):
        cap = 6 if sample is simulate.discrete else None
        dag = simulate.random_dag(40, degree, max_degree=cap, hubs=hubs, seed=seed)
        examples.append((sample(dag, rows, seed=seed), dag))
    own = shipped("rules/cn_psl.psl").read_text(encoding="utf-8")
    rules = psl.parse(own)
    equal = rewrite(own, rules, [rule.weight if rule.hard else 1.0 for rule in rules])
    sets = [(one.group, one.frame(), one.truth()) for one in read_sets(folder) if one.group != "large"]
    for name, start in (("shipped", own), ("all 1", equal)):
        for label, text in ((name, start), (f"learnt from {name}", jc.learn_weights(examples, rules=start))):
            errors: Counter[str] = Counter()
            for group, frame, truth in sets:
                errors[group] += jc.graph.shd(jc.discover(frame, "cn-psl", rules=text), truth)
            weights = [rule.weight for rule in psl.parse(text) if not rule.hard]
            print(f"{label:20} summed SHD {errors.total():5} {dict(errors)}  weights {weights}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
