"""The book's four formulas, and nothing else. Read this file first.

An example is a row: X is N x n, H is N x L, T is N x m and beta is L x m. The
estimators give the same answers sooner, and the tests hold them to that.
"""

import numpy as np
from scipy import linalg, special, stats
from scipy.spatial.distance import cdist


def draw_layer(
    n_features: int, n_hidden: int, seed: int | np.random.RandomState | None
) -> tuple[np.ndarray, np.ndarray]:
    """The weights W, uniform on (-1, 1), and the biases b, uniform on (0, 1)."""
    # A row for each node, so that a wider layer begins with the same nodes.
    nodes = stats.uniform.rvs(size=(n_hidden, n_features + 1), random_state=seed)
    return 2 * nodes[:, :-1].T - 1, nodes[:, -1]


def hidden(X: np.ndarray, W: np.ndarray, b: np.ndarray) -> np.ndarray:
    """H = g(XW + b), where g is the sigmoid 1 / (1 + exp(-z))."""
    return special.expit(X @ W + b)


def output_weights(H: np.ndarray, T: np.ndarray, alpha: float = 0) -> np.ndarray:
    """β = H⁺T or, with a ridge alpha, the β that solves (H'H + alpha I) β = H'T."""
    if alpha == 0:
        return linalg.pinv(H) @ T
    return linalg.solve(H.T @ H + alpha * np.eye(H.shape[1]), H.T @ T)


def knn(X: np.ndarray, y: np.ndarray, queries: np.ndarray, k: int = 3) -> np.ndarray:
    """The vote of each query's k nearest rows of X, with MATLAB's rules for ties."""
    # Of equally distant rows, a stable sort puts the earlier one first.
    nearest = np.argsort(cdist(queries, X), axis=1, kind="stable")[:, :k]
    votes = np.asarray(y)[nearest].tolist()
    # Of equally common labels, max returns the first, which is the nearest.
    return np.array([max(labels, key=labels.count) for labels in votes])
