"""Seconds for each method and feature, from Python and as a whole command, at the usual size and at ten times it.

    python benchmarks/features.py

"Wider" has ten times the columns and "longer" ten times the rows.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from designs import along, panel, series, survival, with_factors

import jointcausal as jc
from jointcausal import simulate

SIZES = {"30 × 1,000": (30, 1000), "wider": (300, 1000), "longer": (30, 10_000)}
METHODS = "joint", "fges", "pc-stable", "triangle", "cn", "fci", "cn-psl", "pc-psl"
EXPORTS = "csv", "json", "html", "svg", "png", "dot", "graphml", "txt", "dagitty"
SEED = 27


def seconds(call):
    started = time.perf_counter()
    try:
        call()
    except (jc.InputError, subprocess.CalledProcessError):
        return "refused"
    return f"{time.perf_counter() - started:.2f}"


def features(folder, size, rows):
    """For each, a call from Python and the command's arguments."""
    frame, _ = along(simulate.lee_hastie, size, 3, rows, SEED)
    saved, rules, facts, tiers = (folder / name for name in ("saved.json", "rules.psl", "facts.csv", "tiers.txt"))
    result = jc.discover(frame)
    result.save(saved)
    a, b = result.edges[result.edges[["source", "target"]].isin(list(frame.select_dtypes(float))).all(axis=1)].iloc[
        0, :2
    ]
    rules.write_text("3: Causes(+A, B) <= 3\nauto: Hint(A, B) -> Causes(A, B)\n")
    result.edges.iloc[::2, :2].to_csv(facts, index=False)
    tiers.write_text(f"/knowledge\naddtemporal\n1 {a}\n2 {b}\n")

    def learn(table, *flags, **options):
        table.to_csv(path := folder / "table.csv", index=False)
        return lambda: jc.discover(table, **options), ["discover", path, *flags]

    for method in METHODS:
        yield f"`{method}`", *learn(frame, "--method", method, method=method)
    for test in "regression", "nonlinear":
        yield f"`cn`, {test} test", *learn(frame, "--method", "cn", "--test", test, method="cn", test=test)
    yield "`linear=True`", *learn(frame, "--linear", linear=True)
    yield "`around`", *learn(frame, "--around", b, around=b)
    yield "tiers", *learn(frame, "--knowledge", tiers, knowledge=tiers)
    flags = "--extra-rules", rules, "--facts", f"Hint={facts}"
    yield "two rules, one `auto`", *learn(frame, *flags, extra_rules=rules, facts={"Hint": facts})
    yield "10% gaps", *learn(frame.mask(np.random.default_rng(SEED).random(frame.shape) < 0.1))
    yield "a hidden factor", *learn(with_factors(size, rows, 1, 0.7, SEED)[0])
    yield "groups", *learn(panel(size, rows // 5, 5, SEED)[0])
    yield "time", *learn(series(size, rows, SEED)[0])
    yield "censored", *learn(survival(size, rows, SEED)[0], "--censored", "time=event", censored={"time": "event"})
    discover = [*learn(frame)[1], "--no-check"]
    yield "`mgm`", lambda: jc.mgm(frame), None
    yield "`load` and `explain`", lambda: jc.load(saved).explain(a, b), ["explain", saved, a, b]
    yield "`check`", result.check, None
    yield "`effect`", lambda: result.effect(a, b), [*discover, "--effect", a, b]
    yield "`pag` and `ranking`", lambda: (result.pag(), result.ranking()), None
    yield "bootstrap of 10", lambda: jc.bootstrap(frame, resamples=10), [*discover, "--bootstrap", "10"]
    outs = [folder / f"out.{kind}" for kind in EXPORTS]
    yield "all nine exports", lambda: list(map(result.save, outs)), [*discover, *(f"--out={out}" for out in outs)]


def command(arguments):
    subprocess.run([sys.executable, "-m", "jointcausal", *map(str, arguments)], check=True, capture_output=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cells = {}
    with tempfile.TemporaryDirectory() as scratch:
        for _, warm_up, _ in features(Path(scratch), 16, 200):
            warm_up()
        for shape in SIZES.values():
            for name, call, arguments in features(Path(scratch), *shape):
                whole = seconds(lambda arguments=arguments: command(arguments)) if arguments else ""
                cells.setdefault(name, []).append(f"{seconds(call)} / {whole}".strip(" /"))
                print(shape, name, cells[name][-1], file=sys.stderr)
    header = ["", *SIZES]
    for line in header, ["---"] * len(header), *([name, *times] for name, times in cells.items()):
        print("|", " | ".join(line), "|")
