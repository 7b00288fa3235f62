"""Threads that run the search's kernels, and stop when time is up or the user interrupts."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from jointcausal.families.state import Scorer
from jointcausal.search.ordering.state import Workspace, new_fits, new_workspace
from jointcausal.threads import Job, Outcome

_BRIEF_CELLS = 500_000


class Crew:
    def __init__(self, scorer: Scorer, threads: int, deadline: float) -> None:
        self.stop = np.zeros(1, np.bool_)
        self.deadline = deadline
        self._brief = deadline == math.inf and len(scorer.regime) * max(scorer.rows[0], 2000) <= _BRIEF_CELLS
        fits, count = new_fits(len(scorer.regime)), min(threads, 4 + len(scorer.regime) // 25)
        self.workspaces = [new_workspace(scorer, fits, count) for _ in range(count)]

    @property
    def late(self) -> bool:
        return time.monotonic() > self.deadline

    def map(self, work: Callable[[Workspace, Job], Outcome], jobs: Sequence[Job], hurry: bool = True) -> list[Outcome]:
        """Do the jobs, cutting them short at the deadline if `hurry`.

        Unless the jobs are brief, even one thread is not the caller's own, which has to stay free to notice Ctrl-C.
        """
        if self._brief and min(len(jobs), len(self.workspaces)) <= 1:
            return [work(self.workspaces[0], job) for job in jobs]
        waiting, outcomes = iter(enumerate(jobs)), {}
        left = threading.Event()

        def do(workspace: Workspace) -> None:
            for at, job in waiting:
                if left.is_set():
                    return
                outcomes[at] = work(workspace, job)

        self.stop[0] = hurry and self.late
        with ThreadPoolExecutor(len(self.workspaces)) as pool:
            try:
                futures = [pool.submit(do, workspace) for workspace in self.workspaces[: len(jobs)]]
                while wait(futures, timeout=0.05).not_done:
                    self.stop[0] = hurry and self.late
            finally:
                self.stop[0] = True
                left.set()
        self.stop[0] = False
        for future in futures:
            future.result()
        return [outcomes[at] for at in range(len(jobs))]
