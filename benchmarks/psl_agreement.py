"""Do we and the reference PSL reach the same objective on random programs?

    python benchmarks/psl_agreement.py [PROGRAMS]

Needs pslpython 2.4.1 and Java. Both read the same configuration, and both answers are scored on the tests'
brute-force grounding. Programs whose hard rules cannot hold are passed over,
as are those on which the reference fails (shown as nan).
"""

import json
import math
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from jpype import JException
from psl_programs import write
from pslpython import runtime

from jointcausal.psl import UnsatisfiableError
from jointcausal.psl.config import Job

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "psl"))
from random_programs import RandomProgram, agree

TIGHT = {
    "admmreasoner.epsilonabs": 1e-8,
    "admmreasoner.epsilonrel": 1e-7,
    "admmreasoner.maxiterations": 5000,
    "parallel.numthreads": 1,
    "random.seed": 0,
    "runtime.log.level": "ERROR",
}


def reference_objective(config: Path, made: RandomProgram) -> float:
    content = json.loads(config.read_text())
    content["options"] = TIGHT | {"runtime.inference.output.results": False}
    try:
        atoms = runtime.run(content, str(config.parent))["atoms"]
    except JException:
        return math.nan
    found = {(atom["predicate"], tuple(atom["arguments"])): atom["value"] for atom in atoms}
    return made.measure(np.array([found[name.upper(), arguments] for name, arguments in made.targets]))[0]


def main(wanted: int) -> None:
    agreeing, seed = [], -1
    while len(agreeing) < wanted:
        seed += 1
        made = RandomProgram(seed, portable=True)
        with tempfile.TemporaryDirectory() as folder:
            config = write(("\n".join(made.texts), made.predicates()), Path(folder))
            try:
                ours, _ = made.measure(Job(config).infer("admm").solution.values)
            except UnsatisfiableError:
                continue
            theirs = [reference_objective(config, made)]
            if not agree(ours, theirs[0]):  # earlier programs in the same JVM can sway it
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    theirs.append(fresh.submit(reference_objective, config, made).result())
                print(f"seed {seed}: ours {ours:.6f}, reference {theirs[0]:.6f}, in a fresh JVM {theirs[1]:.6f}")
        if not np.isnan(theirs).all():
            agreeing.append([agree(ours, theirs[0]), agree(ours, theirs[-1])])
    first, second = np.sum(agreeing, axis=0)
    print(f"Of {wanted} objectives, {first} agree within 1e-4, and {second} after reruns in a fresh JVM")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
