"""Time the PSL engine.

python benchmarks/psl_speed.py osqp       ADMM beside OSQP, solver time only
python benchmarks/psl_speed.py triples    the whole command beside the reference (pslpython 2.4.1, Java)
python benchmarks/psl_speed.py links      the same on a million ground rules
python benchmarks/psl_speed.py scaling    the whole command, up to ten million ground rules
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from psl_programs import Program, links, triples, write

from jointcausal import psl

# The reference's best step sizes; --steps tries others.
PROGRAMS = {"triples": (triples, 60, 0.02), "links": (links, 104, 0.02)}


def run(command: list[str]) -> str:
    """Wall time and peak memory of a command."""
    # A child's peak counts what it was forked from, so a small process stands between.
    timer = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
        "_, status, usage = os.wait4(child.pid, 0); assert status == 0;"
        "print(f'{time.perf_counter() - start:6.2f} s ({usage.ru_utime + usage.ru_stime:6.2f} s of CPU)',"
        "f'{usage.ru_maxrss / 1024:5.0f} MB')"
    )
    return subprocess.check_output([sys.executable, "-c", timer, *command], text=True).strip()


def ours(config: Path) -> list[str]:
    return [
        sys.executable,
        "-m",
        "jointcausal",
        "psl",
        os.fspath(config),
        "--out",
        os.fspath(config.parent / "ours"),
    ]


def quality(program: Program, ground: psl.GroundProgram, out: Path) -> str:
    """The objective of the values in a folder of results."""
    values = []
    for predicate in program[1]:
        if predicate.targets is not None:
            found = pd.read_csv(out / f"{predicate.name.upper()}.txt", sep="\t", header=None)
            values.append(predicate.targets.merge(found, how="left")[predicate.arity])
    point = np.concatenate(values)
    violation = ground.distances(point)[ground.hard].max(initial=0)
    return f"objective {ground.objective(point):.4f}, hard rules off by {violation:.0e}"


def beside_reference(program: Program, steps: list[float], folder: Path) -> None:
    spec = importlib.util.find_spec("pslpython")
    if spec is None or spec.origin is None:
        sys.exit("This needs the reference: pip install pslpython==2.4.1")
    jar = Path(spec.origin).with_name("psl-runtime.jar")
    ground = psl.ground(psl.parse(program[0]), program[1])
    print(ground)
    command = ours(write(program, folder))
    run(command)  # compiles, if this is the first run
    print(f"{'jointcausal':22}", run(command), quality(program, ground, folder / "ours"), flush=True)
    for step in steps:
        options = {
            "admmreasoner.stepsize": step,
            "random.seed": 0,
            "runtime.inference.output.results.dir": os.fspath(folder / "theirs"),
        }
        cost = run(["java", "-jar", os.fspath(jar), os.fspath(write(program, folder, options))])
        print(f"{f'reference, step {step}':22}", cost, quality(program, ground, folder / "theirs"), flush=True)


def beside_osqp() -> None:
    for make, size in ((triples, 18), (links, 24), (triples, 36)):
        for squared in (True, False):
            rules, predicates = make(size, squared=squared)
            program = psl.ground(psl.parse(rules), predicates)
            print(f"{make.__name__}, {'squared' if squared else 'linear'}, {len(program):,} potentials")
            for solver, tolerance in (("admm", 1e-6), ("osqp", 1e-5)):  # ours, and cvxpy's default for OSQP
                psl.solve(program.subset(np.arange(10)), solver)
                start = time.monotonic()
                found = psl.solve(program, solver, tolerance=tolerance, deadline=start + 10, warn=False)
                seconds, note = time.monotonic() - start, "" if found.converged else " (cut short)"
                print(f"  {solver} {seconds:7.3f} s, objective {found.objective:.5f}{note}", flush=True)


def scaling(squared: bool, folder: Path) -> None:
    run(ours(write(links(10), folder)))
    for size in (104, 149, 178, 223):
        rules, predicates = program = links(size, squared=squared)
        count = len(psl.ground(psl.parse(rules), predicates))
        print(f"{count:11,} ground rules", run(ours(write(program, folder))), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["osqp", "scaling", *PROGRAMS])
    parser.add_argument("--linear", action="store_true", help="linear hinges in place of squared ones")
    parser.add_argument("--steps", type=float, nargs="*", help="step sizes for the reference")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.what == "osqp":
            beside_osqp()
        elif given.what == "scaling":
            scaling(not given.linear, Path(folder))
        else:
            make, size, step = PROGRAMS[given.what]
            steps = [step] if given.steps is None else given.steps
            beside_reference(make(size, squared=not given.linear), steps, Path(folder))


if __name__ == "__main__":
    main()
