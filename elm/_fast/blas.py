"""Matrix products, and the blocks of rows and the threads that share them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import ThreadpoolController

#: A NumPy array or a SciPy sparse matrix.
Matrix = Any


def matmul(
    A: Matrix, B: np.ndarray, out: np.ndarray | None = None, add: bool = False
) -> np.ndarray:
    """``A @ B``. For dense A, it can be written or added into a C-ordered ``out``.

    NumPy and SciPy each bring their own BLAS threads, and a loop that
    alternates between the two makes them compete. Only SciPy can add in
    place, so large products go through SciPy. Work `in_threads` is given NumPy's
    product instead, since only that lets other threads run meanwhile.
    """
    if sparse.issparse(A) or 0 in (*A.shape, *B.shape):
        return A @ B
    # BLAS reads by columns and sees our arrays transposed: ask it for B' A'.
    a, flip_a = (B, True) if B.flags.f_contiguous else (B.T, False)
    b, flip_b = (A, True) if A.flags.f_contiguous else (A.T, False)
    gemm = linalg.get_blas_funcs("gemm", (A, B))
    if out is None:
        out = np.empty((len(A), B.shape[1]), gemm.dtype)
    return gemm(1, a, b, float(add), out.T, flip_a, flip_b, overwrite_c=True).T


def blocks(n_rows: int, n_columns: int, size: int = 2**23) -> list[slice]:
    """Cut ``n_rows`` rows into runs of about ``size`` entries."""
    step = max(1, size // n_columns)
    return [slice(start, start + step) for start in range(0, n_rows, step)]


@cache
def _libraries() -> Any:
    """The BLAS libraries in use."""
    return ThreadpoolController().select(user_api="blas")


def cores() -> int:
    """As many as BLAS may use, so that whatever limits its threads limits ours."""
    return min((library["num_threads"] for library in _libraries().info()), default=1)


def square_threads(order: int, dtype: Any) -> AbstractContextManager[Any]:
    """One thread for a very large symmetric product or Cholesky factorisation.

    On several, OpenBLAS crashes the process: with two threads and its AVX-512 kernels,
    at an order between 15,000 and 16,000 in double precision.
    """
    large = order * np.dtype(dtype).itemsize > 96_000
    return _libraries().limit(limits=1) if large and cores() > 1 else nullcontext()


def in_threads(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """``map(work, items)``, with the work done on all cores.

    Each core has one BLAS thread, so that what lies between products is shared too.
    """
    n, waiting = cores(), deque[Future[Any]]()
    limit = _libraries().limit(limits=1) if n > 1 else nullcontext()
    with limit, ThreadPoolExecutor(n) as threads:
        for item in items:
            waiting.append(threads.submit(work, item))
            if len(waiting) > n:  # so that results cannot pile up
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
