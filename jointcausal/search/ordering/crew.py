"""Threads that run the search's kernels, and stop when time is up or the user interrupts."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import TypeVar

import numpy as np

from jointcausal.families.state import Scorer
from jointcausal.search.ordering.state import Workspace, new_fits, new_workspace

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


class Crew:
    def __init__(self, scorer: Scorer, threads: int, deadline: float) -> None:
        self.stop = np.zeros(1, np.bool_)
        self.deadline = deadline
        fits, count = new_fits(len(scorer.regime)), min(threads, 4 + len(scorer.regime) // 25)
        self.workspaces = [new_workspace(scorer, fits, count) for _ in range(count)]

    @property
    def late(self) -> bool:
        return time.monotonic() > self.deadline

    def map(self, work: Callable[[Workspace, Job], Outcome], jobs: Sequence[Job], hurry: bool = True) -> list[Outcome]:
        """Do the jobs, cutting them short at the deadline if `hurry`.

        Even one thread is not the caller's own, which has to stay free to notice Ctrl-C.
        """
        idle: SimpleQueue[Workspace] = SimpleQueue()
        for workspace in self.workspaces:
            idle.put(workspace)

        def do(job: Job) -> Outcome:
            workspace = idle.get()
            try:
                return work(workspace, job)
            finally:
                idle.put(workspace)

        self.stop[0] = hurry and self.late
        with ThreadPoolExecutor(len(self.workspaces)) as pool:
            try:
                futures = [pool.submit(do, job) for job in jobs]
                while wait(futures, timeout=0.05).not_done:
                    self.stop[0] = hurry and self.late
            finally:
                self.stop[0] = True
        self.stop[0] = False
        return [future.result() for future in futures]
