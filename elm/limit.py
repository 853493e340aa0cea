"""ELM-kNN with infinitely many sigmoid nodes, as the kernel chapter derives it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from elm.experiments import Split
from elm.neighbors import vote

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]


def distance_from(kernel: Kernel, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """K(a, a) + K(b, b) - 2 K(a, b), for every row of A against every row of B."""
    # Only the diagonal is wanted, and eight blocks cost an eighth of the whole matrix.
    own_a, own_b = (
        np.concatenate([kernel(C, C).diagonal() for C in np.array_split(rows, 8)])
        for rows in (A, B)
    )
    return own_a[:, None] + own_b - 2 * kernel(A, B)


def arcsine_kernel(
    A: np.ndarray, B: np.ndarray, c: float = 1, s: float = 1
) -> np.ndarray:
    """The kernel of sigmoid nodes with weights in (-c, c) and biases in (0, s)."""
    A, B = (np.column_stack([c * Z, np.full(len(Z), s)]) for Z in (A, B))
    A, B = (Z / np.sqrt(24 / np.pi + np.sum(Z**2, 1, keepdims=True)) for Z in (A, B))
    return np.arcsin(A @ B.T) / (2 * np.pi)


def limit_accuracy(split: Split, k: int = 3, *, bias_scale: float = 1) -> float:
    """The test accuracy of kNN under the arcsine kernel's distance."""
    kernel = partial(arcsine_kernel, s=bias_scale)
    D = distance_from(kernel, split.X_test, split.X_train)
    nearest = np.argsort(D.round(10), axis=1, kind="stable")[:, :k]  # ties stay ties
    return float(np.mean(vote(split.y_train[nearest]) == split.y_test))
