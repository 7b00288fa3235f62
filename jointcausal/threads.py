"""A run's threads. BLAS rounds differently on each number of its own, so it gets one, and the work is cut up here."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")
_WORTH_THREADS = 20_000  # numbers in one job; with fewer, numpy hardly lets go of the interpreter
_count = ContextVar("threads", default=1)
_lock, _limit, _runs = Lock(), ExitStack(), list[None]()  # runs may overlap, and the last one lifts the limit


@contextmanager
def using(count: int) -> Iterator[None]:
    with _lock:
        if not _runs:
            _limit.enter_context(_blas().limit(limits=1))
        _runs.append(None)
    token = _count.set(count)
    try:
        yield
    finally:
        _count.reset(token)
        with _lock:
            _runs.pop()
            if not _runs:
                _limit.close()


def each(work: Callable[[Job], Outcome], jobs: Sequence[Job], numbers: int) -> Iterator[Outcome]:
    """In order. `numbers` is about how many one job handles at a time."""
    if min(_count.get(), len(jobs)) < 2 or numbers < _WORTH_THREADS:
        yield from map(work, jobs)
    else:
        with ThreadPoolExecutor(_count.get()) as pool:
            yield from pool.map(work, jobs)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
