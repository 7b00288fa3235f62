"""Run jointcausal and the peers that are installed side by side, and write tables and a plot.

    python benchmarks/peers.py --out results --seed 7 --minutes 10 --workers 2

Nothing is installed. Each run has one thread, in a warmed-up worker that is stopped at the time limit. Every
tool first runs at its likeliest setting and the sweeps follow, so a short budget still compares them all.
"""

import argparse
import gc
import logging
import math
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

import networkx as nx
import pandas as pd
from peer_calls import CONTENDERS, TOOLS, US, Clock, ask_for_one_thread, version
from peer_report import write_report
from peer_sets import GROUPS, DataSet, read_sets, write_sets

_WARM_UP_SECONDS = 180  # for imports and compilation


class Run(NamedTuple):
    contender: int
    setting: object
    data: DataSet


def varying(frame: pd.DataFrame) -> pd.DataFrame:
    """Some peers refuse a constant column, so no tool is given one."""
    return frame.loc[:, frame.nunique() > 1]


def serve(pipe) -> None:
    """The worker: for each run, say when it starts, and then send its outcome."""
    from jointcausal.graph import compare

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print as they go
    warm = set()
    while True:
        run = pipe.recv()
        call, whole, clock = CONTENDERS[run.contender].call, run.data.frame(), Clock()
        frame = varying(whole)
        try:
            if (run.contender, run.data.kind) not in warm:
                warm.add((run.contender, run.data.kind))
                columns = 60 if CONTENDERS[run.contender].tool == US else 12  # enough to load every kernel
                call(varying(frame.iloc[:500, :columns]), run.data.kind, run.setting, Clock())
                gc.freeze()  # or whichever run came next would pay to sweep the imported modules
            pipe.send(None)
            found = call(frame, run.data.kind, run.setting, clock)
            if not isinstance(found, nx.DiGraph):
                found = pd.DataFrame(found, frame.columns, frame.columns).astype(int)
                found = found.reindex(index=whole.columns, columns=whole.columns, fill_value=0)
            scores = compare(found, run.data.truth())
            pipe.send({"status": "ok", "seconds": clock.seconds, **vars(scores)})
        except Exception as error:
            pipe.send({"status": "error", "error": f"{type(error).__name__}: {error}"[:200]})


class Worker:
    def __init__(self) -> None:
        self._process = None

    def ask(self, run: Run, limit: float) -> dict:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(target=serve, args=(theirs,), daemon=True)
            self._process.start()
            theirs.close()
        self._pipe.send(run)
        status = "timeout"
        try:
            for patience in _WARM_UP_SECONDS, limit:
                if not self._pipe.poll(patience):
                    break
                if outcome := self._pipe.recv():
                    return outcome
        except EOFError:
            status = "crash"
        self.stop()
        return {"status": status}

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None


def plan(sets: list[DataSet], tools: list[str], sweep: int) -> list[Run]:
    ranked = []
    for index, contender in enumerate(CONTENDERS):
        for data in sets if contender.tool in tools else []:
            for place, setting in enumerate(contender.settings.get(data.kind, ())[:sweep]):
                # A peer's run on a large set costs as much as a sweep of all the small ones.
                large = data.group == "large" and contender.tool != US
                turn = contender.rank * (1 + 2 * large) + large + (2 + 3 * large) * place
                order = turn, index, place, data.variables, data.path.stat().st_size
                ranked.append((order, Run(index, setting, data)))
    return [run for _, run in sorted(ranked, key=lambda item: item[0])]


def execute(runs: list[Run], workers: int, limit: float, deadline: float) -> pd.DataFrame:
    waiting, rows, too_slow = SimpleQueue(), [], []
    for run in runs:
        waiting.put(run)

    def is_hopeless(run: Run) -> bool:
        return any(
            (slow.contender, slow.data.kind) == (run.contender, run.data.kind)
            and (slow.data == run.data or 2 * slow.data.variables <= run.data.variables)
            for slow in too_slow
        )

    def work(_: int) -> None:
        worker = Worker()
        try:
            while True:
                run = waiting.get_nowait()
                contender = CONTENDERS[run.contender]
                skipped = time.monotonic() > deadline or is_hopeless(run)
                outcome = {"status": "not run"} if skipped else worker.ask(run, limit)
                if outcome["status"] == "timeout":
                    too_slow.append(run)
                knob = "prior" if (contender.knob, run.data.kind) == ("penalty", "discrete") else contender.knob
                setting = "default" if run.setting is None else f"{knob} {run.setting}"
                names = {"tool": contender.tool, "algorithm": contender.algorithm, "setting": setting}
                rows.append({"group": run.data.group, "set": run.data.name, **names, **outcome})
                if not skipped:
                    ok = outcome["status"] == "ok"
                    said = f"SHD {outcome['shd']} in {outcome['seconds']:.2f} s" if ok else str(outcome)
                    print(run.data.name, *names.values(), said, sep=" | ", file=sys.stderr)
        except Empty:
            pass
        finally:
            worker.stop()

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(work, range(workers)))
    columns = ["group", "set", "tool", "algorithm", "setting", "status", "shd", "seconds"]
    return pd.DataFrame(rows).reindex(columns=[*columns, "adjacency_f1", "orientation_f1", "error"])


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--out", type=Path, required=True, help="folder for runs.csv, tables.md and accuracy-time.svg")
    add("--seed", type=int, default=1, help="of the simulated sets")
    add("--networks", type=Path, help="folder of .bif or .bif.gz files, in place of pgmpy's")
    add("--suite", type=Path, help="folder of NAME.csv and NAME.truth.csv, in place of simulated sets")
    add("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    add("--sets", default="", help="only the sets whose name matches this regular expression")
    add("--peers", nargs="*", choices=[*TOOLS[1:], "psl"], help="default: all that are installed")
    add("--tetrad", type=Path, help="Tetrad's 7.6.8 jar; needs jpype1, and Java 21 in JAVA_HOME")
    add("--sweep", type=int, default=4, help="the most settings to try for a peer")
    add("--limit", type=float, default=60, help="seconds for one run")
    add("--minutes", type=float, default=math.inf, help="start no run after this long")
    add("--workers", type=int, default=1, help="runs at once; no more than the idle cores")
    add("--add", action="store_true", help="keep the other runs in --out, which must be of the same sets")
    return parser.parse_args()


def main() -> None:
    options = arguments()
    deadline = time.monotonic() + 60 * options.minutes
    ask_for_one_thread()
    if options.tetrad:
        os.environ["TETRAD_JAR"] = str(options.tetrad.resolve(strict=True))
    wanted = [US, *([*TOOLS[1:], "psl"] if options.peers is None else options.peers)]
    versions = {tool: version("pslpython" if tool == "psl" else tool) for tool in wanted}
    if absent := [tool for tool, found in versions.items() if not found]:
        print("Not present, and left out:", ", ".join(absent), file=sys.stderr)
    tools = [tool for tool in versions if tool not in absent]
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        if not options.suite:
            write_sets(Path(scratch), options.seed, options.groups, options.networks)
        sets = read_sets(options.suite or Path(scratch))
        sets = [data for data in sets if data.group in options.groups and re.search(options.sets, data.name)]
        if not sets:
            sys.exit("No set matches.")
        runs = execute(plan(sets, tools, options.sweep), options.workers, options.limit, deadline)
    runs["version"] = runs.tool.map(versions)
    runs["source"] = f"the sets in `{options.suite.name}`" if options.suite else f"seed {options.seed}"
    runs["limit"] = options.limit
    if options.add:
        runs = pd.concat([pd.read_csv(options.out / "runs.csv"), runs])
        if runs.source.nunique() > 1:
            sys.exit(f"{options.out} holds runs on other sets.")
        runs = runs.sort_values("status", key=lambda status: status != "not run", kind="stable")
        runs = runs.drop_duplicates(["set", "tool", "algorithm", "setting"], keep="last")
    runs.to_csv(options.out / "runs.csv", index=False)
    print(write_report(runs, options.out))
    if "psl" in tools and time.monotonic() < deadline:
        with open(options.out / "psl.txt", "w") as file:
            command = [sys.executable, Path(__file__).with_name("psl_speed.py"), "triples"]
            subprocess.run(command, stdout=file, check=True)
        print((options.out / "psl.txt").read_text())


if __name__ == "__main__":
    main()
