"""Run jointcausal and the peers that are installed, and write tables and a plot.

    python benchmarks/designs.py tables
    python benchmarks/peers.py tables --out results --third-party FOLDER --tetrad tetrad-gui-7.6.8-launch.jar

Every peer first runs at each of its settings, which finds the most accurate one in each group. That one and
jointcausal are then timed in turns, one run at a time. Each run has one thread, in a worker that is warmed up.
The sweeps are kept in --out, so the same command goes on where it was stopped.
"""

import argparse
import gc
import logging
import multiprocessing
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from peer_calls import CONTENDERS, DEFAULT, LINEAR, TOOLS, US, Clock, ask_for_one_thread, version
from peer_report import KEYS, most_accurate, write_report
from peer_sets import GROUPS, DataSet, read_sets

_WARM_UP_SECONDS = 180  # for imports and compilation
_COLUMNS = ["group", *KEYS, "status", "errors", "f1", "seconds", "fault", "version"]


class Run(NamedTuple):
    contender: int
    setting: object
    data: DataSet

    @property
    def key(self) -> tuple[str, ...]:
        contender = CONTENDERS[self.contender]
        knob = "prior" if (contender.knob, self.data.menu) == ("penalty", "discrete") else contender.knob
        setting = "no setting" if self.setting is None else f"{knob} {self.setting}"
        return self.data.name, contender.tool, contender.algorithm, setting


def serve(pipe) -> None:
    """The worker: for each run, say when it starts, and then send its outcome."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print as they go
    warm = set()
    while True:
        run = pipe.recv()
        call, frame, clock = CONTENDERS[run.contender].call, run.data.frame(), Clock()
        try:
            if (run.contender, run.data.menu) not in warm:
                warm.add((run.contender, run.data.menu))
                kept = [
                    *frame.columns[: 60 if run.key[1] == US else 12],
                    *frame.filter(["time", "event", "patient_id"]),
                ]
                small = frame[list(dict.fromkeys(kept))].iloc[:500]
                call(small.loc[:, small.nunique() > 1], run.data, run.setting, Clock())
                gc.freeze()  # or whichever run came next would pay to sweep the imported modules
            pipe.send(None)
            scores = run.data.score(call(frame, run.data, run.setting, clock), list(frame))
            pipe.send({"status": "ok", "seconds": clock.seconds, **scores})
        except Exception as error:
            pipe.send({"status": "failed", "fault": f"{type(error).__name__}: {error}"[:200]})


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
        status = "too slow"
        try:
            for patience in _WARM_UP_SECONDS, limit:
                if not self._pipe.poll(patience):
                    break
                if outcome := self._pipe.recv():
                    return outcome
        except EOFError:
            status = "failed"
        self.close()
        return {"status": status}

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None


def every_run(sets: list[DataSet], tools: list[str]) -> list[Run]:
    return [
        Run(at, setting, data)
        for data in sorted(sets, key=lambda data: (data.group == "large", data.variables))
        for at, contender in enumerate(CONTENDERS)
        for setting in contender.settings.get(data.menu, ())
        if contender.tool in tools
    ]


def execute(runs: list[Run], limit: float, done: dict[tuple, dict]) -> Iterator[dict]:
    """An algorithm that was too slow for a set gets no other setting there, and no set of its kind twice as wide."""
    slow: list[Run] = []
    with closing(Worker()) as worker:
        for run in runs:
            hopeless = any(
                (other.contender, other.data.menu) == (run.contender, run.data.menu)
                and (other.data == run.data or 2 * other.data.variables <= run.data.variables)
                for other in slow
            )
            outcome = done.get(run.key) or ({"status": "skipped"} if hopeless else worker.ask(run, limit))
            slow += [run] * (outcome["status"] == "too slow")
            names = dict(zip(KEYS, run.key, strict=True))
            if run.key not in done:
                print(*run.key, outcome, sep=" | ", file=sys.stderr)
            yield {"group": run.data.group, "version": version(names["tool"]), **names, **outcome}


def sweep(runs: list[Run], limit: float, path: Path) -> pd.DataFrame:
    earlier = pd.read_csv(path).to_dict("records") if path.exists() else []
    done, rows = {tuple(row[key] for key in KEYS): row for row in earlier}, []
    for row in execute(runs, limit, done):
        rows.append(row)
        if tuple(row[key] for key in KEYS) not in done:
            pd.DataFrame([row], columns=_COLUMNS).to_csv(path, mode="a", header=not path.exists(), index=False)
    return pd.DataFrame(rows, columns=_COLUMNS)


def race(runs: list[Run], peers: pd.DataFrame, limit: float, repeats: int) -> pd.DataFrame:
    """All of our methods, and each set's rival. The default, `linear=True` and the rival get their median time."""
    rivals = set(most_accurate(peers)[KEYS].itertuples(index=False, name=None))
    rivals |= {(run.data.name, US, name, "no setting") for run in runs for name in (DEFAULT, LINEAR)}
    chosen = [run for run in runs if run.key[1] == US or run.key in rivals]
    chosen += [run for run in chosen if run.key in rivals] * (repeats - 1)
    timed = pd.DataFrame(execute(chosen, 2 * limit, {}), columns=_COLUMNS)
    return timed.assign(seconds=timed.groupby(KEYS).seconds.transform("median")).drop_duplicates(KEYS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("folders", type=Path, nargs="+", help="of NAME.csv beside NAME.truth.csv, as designs.py writes them")
    add("--out", type=Path, required=True, help="folder for sweeps.csv, race.csv, tables.md and accuracy-time.svg")
    add("--third-party", type=Path, metavar="FOLDER", help="more such tables, of numbers, to be scored by arrow F1")
    add("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    add("--peers", nargs="+", choices=TOOLS[1:], default=TOOLS[1:], help="default: all that are installed")
    add("--tetrad", type=Path, help="Tetrad's 7.6.8 jar; needs jpype1, and Java 21 in JAVA_HOME")
    add("--limit", type=float, default=60, help="seconds for one run")
    add("--repeats", type=int, default=3, help="of each timed run; 0 stops after the sweeps")
    options = parser.parse_args()
    ask_for_one_thread()
    if options.tetrad:
        os.environ["TETRAD_JAR"] = str(options.tetrad.resolve(strict=True))
    if absent := [tool for tool in options.peers if not version(tool)]:
        print("Not present, and left out:", ", ".join(absent), file=sys.stderr)
    sets = [data for folder in options.folders for data in read_sets(folder)]
    sets += read_sets(options.third_party, third_party=True) if options.third_party else []
    runs = every_run([data for data in sets if data.group in options.groups], [US, *set(options.peers) - set(absent)])
    if not any(run.key[1] != US for run in runs):
        sys.exit("No peer is present for these sets, or there are no sets.")
    options.out.mkdir(parents=True, exist_ok=True)
    peers = sweep([run for run in runs if run.key[1] != US], options.limit, options.out / "sweeps.csv")
    if options.repeats:
        timed = race(runs, peers, options.limit, options.repeats)
        timed.to_csv(options.out / "race.csv", index=False)
        print(write_report(peers, timed, options.out))


if __name__ == "__main__":
    main()
