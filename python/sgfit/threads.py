"""How many threads the core and BLAS may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from sgfit import _core
from sgfit.parameters import whole_number


@cache
def _cores() -> int:
    return int(cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """Every core for None, unless ``OMP_NUM_THREADS`` says less, as it does in joblib's workers.

    Negative numbers count back from all cores, as in scikit-learn.
    """
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return min(int(limit) or 1, _cores()) if limit.isdecimal() else _cores()
    count = whole_number("n_jobs", n_jobs, -1024, 1024)
    if count == 0:
        raise ValueError("n_jobs must not be 0; use 1 for one thread, or None for all cores")
    return count if count > 0 else max(1, _cores() + 1 + count)


@contextmanager
def core_threads(n_jobs: int | None) -> Iterator[None]:
    """Sets the threads of this thread's calls into the core."""
    before = _core.set_threads(thread_count(n_jobs))
    try:
        yield
    finally:
        _core.set_threads(before)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def fitting_threads(n_jobs: int | None) -> Iterator[None]:
    """The core's threads, with one for BLAS: its idle threads spin, and would slow the core's."""
    with core_threads(n_jobs), _blas().limit(limits=1):
        yield


@contextmanager
def factoring_threads(size: int) -> Iterator[None]:
    """Lends the core's threads to BLAS for one factorization, if it is large enough to gain."""
    with _blas().limit(limits=_core.threads() if size > 1500 else 1):
        yield
