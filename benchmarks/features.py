"""Seconds for each method and feature, from Python and as a whole command, at the usual size and at ten times it.

    python benchmarks/features.py

The tables are mixed. "Wider" has ten times the columns and "longer" ten times the rows.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import jointcausal as jc
from jointcausal import simulate
from jointcausal.table import read_table

SIZES = {"30 × 1,000": (30, 1000), "wider": (300, 1000), "longer": (30, 10_000)}
METHODS = "joint", "fges", "pc-stable", "triangle", "cn", "cn-psl", "pc-psl"
EXPORTS = "csv", "json", "html", "svg", "png", "dot", "graphml", "txt", "dagitty"
CAP = "3: Causes(+A, B) <= 3"


def seconds(call):
    started = time.perf_counter()
    try:
        call()
    except (jc.InputError, subprocess.CalledProcessError):
        return "refused"
    return f"{time.perf_counter() - started:.2f}"


def features(folder, size, rows):
    """For each, a call from Python and the command's arguments."""
    frame = simulate.lee_hastie(simulate.random_dag(size, 3, seed=21), rows, seed=21)
    table, saved, rules = folder / "table.csv", folder / "saved.json", folder / "cap.psl"
    frame.to_csv(table, index=False)
    rules.write_text(CAP)
    result = jc.discover(frame)
    result.save(saved)
    a, b = result.edges.iloc[0, :2]
    discover = ["discover", table]
    yield "reading CSV", lambda: read_table(table), None
    for method in METHODS:
        yield f"`{method}`", lambda method=method: jc.discover(frame, method), [*discover, "--method", method]
    yield (
        "`pc-stable`, regression test",
        lambda: jc.discover(frame, "pc-stable", test="regression"),
        [*discover, "--method", "pc-stable", "--test", "regression"],
    )
    yield "`joint` with a rule", lambda: jc.discover(frame, extra_rules=CAP), [*discover, "--extra-rules", rules]
    yield "MGM", lambda: jc.mgm(frame), None
    yield "load and explain", lambda: jc.load(saved).explain(a, b), ["explain", saved, a, b]
    yield "model check", result.check, [*discover, "--check"]
    yield "adjustment set", lambda: result.adjustment(a, b), [*discover, "--effect", a, b]
    yield "bootstrap of 10", lambda: jc.bootstrap(frame, resamples=10), [*discover, "--bootstrap", "10"]
    for kind in EXPORTS:
        out = folder / f"out.{kind}"
        yield f"`.{kind}`", lambda out=out: result.save(out), [*discover, "--out", out]


def command(arguments):
    subprocess.run([sys.executable, "-m", "jointcausal", *map(str, arguments)], check=True, capture_output=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cells = {}
    with tempfile.TemporaryDirectory() as scratch:
        for _, warm_up, _ in features(Path(scratch), 8, 200):
            warm_up()
        for shape in SIZES.values():
            for name, call, arguments in features(Path(scratch), *shape):
                whole = seconds(lambda arguments=arguments: command(arguments)) if arguments else ""
                cells.setdefault(name, []).extend([seconds(call), whole])
    header = ["", *(f"{size}: {way}" for size in SIZES for way in ("Python", "command"))]
    for line in header, ["---"] * len(header), *([name, *times] for name, times in cells.items()):
        print("|", " | ".join(line), "|")
