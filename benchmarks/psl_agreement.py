"""Do we and the reference PSL reach the same objective on random programs?

    python benchmarks/psl_agreement.py [PROGRAMS]

Needs pslpython 2.4.1 and Java. Both read the same configuration, and both answers are scored on the tests'
brute-force grounding. Programs whose hard rules cannot hold are passed over.
"""

import json
import sys
import tempfile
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


def reference_values(config: Path, made: RandomProgram) -> np.ndarray:
    content = json.loads(config.read_text())
    content["options"] = TIGHT | {"runtime.inference.output.results": False}
    atoms = runtime.run(content, str(config.parent))["atoms"]
    found = {(atom["predicate"], tuple(atom["arguments"])): atom["value"] for atom in atoms}
    return np.array([found[name.upper(), arguments] for name, arguments in made.targets])


def main(wanted: int) -> None:
    differences, seed = [], -1
    while len(differences) < wanted:
        seed += 1
        made = RandomProgram(seed, portable=True)
        with tempfile.TemporaryDirectory() as folder:
            config = write(("\n".join(made.texts), made.predicates()), Path(folder))
            try:
                ours, _ = made.measure(Job(config).infer("admm").solution.values)
            except UnsatisfiableError:
                continue
            try:
                theirs, violation = made.measure(reference_values(config, made))
            except JException as error:
                while error.getCause() is not None:
                    error = error.getCause()
                print(f"seed {seed}: the reference fails: {str(error)[:150]}")
                continue
        differences.append((agree(ours, theirs), abs(ours - theirs) / max(theirs, 1)))
        if not agree(ours, theirs):
            print(
                f"seed {seed}: ours {ours:.6f}, reference {theirs:.6f} with hard rules off by {violation:.1e}"
            )
    same, gaps = np.array(differences).T
    print(f"{same.sum():.0f} of {wanted} objectives agree within 1e-4; the worst is off by {gaps.max():.1e}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
