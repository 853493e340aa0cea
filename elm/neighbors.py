"""k nearest neighbours with MATLAB's tie rules, on the input or in ELM space."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from elm._fast.blas import Matrix
from elm._fast.ranking import rank
from elm._fast.search import growing_shortlists, search
from elm._fast.voting import decide, tally, vote
from elm._guards import (
    INPUT,
    Estimator,
    all_or_nothing,
    checked_rows,
    require_count,
    require_memory,
)
from elm.features import Activation, ELMFeatures, HiddenLayer, Seed, Weights


class _Neighbors(ClassifierMixin, Estimator):
    """A vote among the nearest rows, in whatever space ``_embed`` maps them to."""

    n_neighbors: int
    #: Whether every coordinate of that space is the rounded result of a calculation.
    _rounded = False

    def fit(self, X: Matrix, y: ArrayLike) -> Self:
        """Store X, of shape (n_samples, n_features), and its labels y."""
        with all_or_nothing(self):
            X, y, _ = checked_rows(self, X, y, **INPUT)
            _checked_k(self.n_neighbors, X.shape[0])
            self.classes_, self._labels = np.unique(y, return_inverse=True)
            self._points = self._embed(X, fitting=True)
        return self

    def kneighbors(
        self,
        X: Matrix = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Return the distances to, and row numbers of, the nearest training rows.

        Both have shape (n_queries, n_neighbors), nearest first. Without X, each
        training row is a query, and is left out of its own neighbours. Without
        ``return_distance``, only the row numbers are returned.
        """
        if not return_distance:
            return self.kneighbors(X, n_neighbors)[1]
        check_is_fitted(self, "_points")
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if X is not None:
            return self._nearest(self._queries(X), _checked_k(k, len(self._points)))
        N = len(self._points)
        if require_count(k, "n_neighbors") >= N:
            raise ValueError(f"n_neighbors = {k}, but a row has only {N - 1} others.")
        distances, rows = self._nearest(self._points, k + 1)
        others = rows != np.arange(N)[:, None]
        others[others.all(axis=1), -1] = False  # earlier copies have crowded it out
        return distances[others].reshape(N, k), rows[others].reshape(N, k)

    def predict(self, X: Matrix) -> np.ndarray:
        """Return the label that most of each row's neighbours have."""
        Q, k = self._queries(X), _checked_k(self.n_neighbors, len(self._points))
        finish = partial(decide, self._points, self._labels, k=k, rounded=self._rounded)
        winners = search(self._points, Q, k, self._rounded, finish)
        return self.classes_[np.concatenate(winners)]

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Return each class's share of the vote, of shape (n_queries, n_classes).

        The winner of a tied vote gets a billionth more than its rivals, so that the
        largest share is always that of `predict`'s answer.
        """
        Q, k = self._queries(X), _checked_k(self.n_neighbors, len(self._points))
        labels, each = self._labels[self._nearest(Q, k)[1]], np.arange(len(Q))
        votes = tally(each[:, None], labels, len(self.classes_)).astype(float)
        tied = np.sum(votes == votes.max(axis=1)[:, None], axis=1) > 1
        votes[each, vote(labels)] += 1e-9 * k * tied
        return votes / votes.sum(axis=1)[:, None]

    def _queries(self, X: Matrix) -> np.ndarray:
        return self._embed(self._checked(X), fitting=False)

    def _nearest(self, Q: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
        X, rounded = self._points, self._rounded
        found = search(X, Q, k, rounded, lambda q, p, _: rank(X, q, p, k, rounded))
        return tuple(map(np.vstack, zip(*found, strict=True)))

    def _embed(self, X: Matrix, fitting: bool) -> np.ndarray:
        """The coordinates in which distances are measured: here, X's own."""
        N, n = X.shape
        require_memory(N * n, float, f"A dense table of {N:,} by {n:,} values")
        return np.asarray(X.toarray() if sparse.issparse(X) else X, float, order="C")


class KNNClassifier(_Neighbors):
    """Exact Euclidean kNN, with the tie rules of MATLAB's ``knnclassify``.

    Of equally distant rows the first in the training set is the nearer, and a
    tied vote goes to the nearest of the tied classes. Distances that differ only
    by rounding count as equal, so results do not depend on the processor. A value
    is trusted to 15 digits, so subtract any offset that leaves few for its detail.
    Equal values, and whole numbers below 2**53, carry no doubt.
    Sparse input is made dense. As in scikit-learn, a float64 training array is
    not copied, so do not change it after ``fit``.

    Parameters
    ----------
    n_neighbors : int, default=3

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    """

    def __init__(self, n_neighbors: int = 3) -> None:
        self.n_neighbors = n_neighbors


@dataclass(eq=False, repr=False)
class ELMKNNClassifier(_Neighbors, HiddenLayer):
    """The method of Lu, Lin and Mei (2016): kNN in ELM feature space.

    The same as `ELMFeatures`, in float64, followed by `KNNClassifier`, except that
    distances tie within a share of 1e-10, as H is rounded. The input is not scaled.

    Parameters
    ----------
    n_hidden, activation, weight_scale, init, random_state, bias_scale
        The hidden layer, as for `ELMFeatures`.
    n_neighbors : int, default=3

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    weights_, biases_ : ndarray
        As for `ELMFeatures`.
    """

    n_neighbors: int = 3

    _rounded = True

    def _embed(self, X: Matrix, fitting: bool) -> np.ndarray:
        if fitting:
            N, L = X.shape[0], self._width()
            require_memory(2 * N * L, float, f"Searching {N:,} rows of {L:,} nodes")
            self._draw(X)
        return self._hidden(X, np.float64)


def width_sweep(
    X_train: Matrix,
    y_train: ArrayLike,
    X_test: Matrix,
    y_test: ArrayLike,
    widths: Iterable[int],
    *,
    random_state: Seed = None,
    n_neighbors: int = 3,
    activation: Activation = "sigmoid",
    weight_scale: float = 1.0,
    bias_scale: float = 1.0,
    init: Weights | None = None,
) -> np.ndarray:
    """ELM-kNN's test accuracy at each width, without multiplying any node twice.

    Each further width costs one more pass over the distances, so fifty widths take
    a few times as long as the widest alone.

    Parameters
    ----------
    X_train, y_train, X_test, y_test : array-like
    widths : iterable of int
        Numbers of hidden nodes, in any order.
    random_state, n_neighbors, activation, weight_scale, bias_scale
        As for `ELMKNNClassifier`, whose scores these equal.
    init : (W, b) or callable, default=None
        Of given weights, each width takes the first nodes. A function is called for
        each width. The sweep is quick only if its narrower layers begin its wider
        ones, as they do with ``rng.normal(size=shape[::-1]).T``.

    Returns
    -------
    ndarray of shape (len(widths),)
    """
    widths = [require_count(L, "Each width") for L in widths]
    if not widths:
        raise ValueError("widths is empty.")
    truth, steps = column_or_1d(y_test), sorted(set(widths))
    check_consistent_length(X_test, truth)
    options = activation, weight_scale, init, random_state
    model = ELMKNNClassifier(steps[-1], *options, n_neighbors, bias_scale=bias_scale)
    model.fit(X_train, y_train)
    unique_labels(model.classes_, truth)  # refuses a mix of text and numbers
    W, b, k = model.weights_, model.biases_, int(n_neighbors)
    if len(b) < steps[-1]:
        raise ValueError(
            f"init has {len(b)} nodes, too few for a width of {steps[-1]}."
        )

    correct = Counter[int]()
    for L in steps[:-1] if callable(init) else ():
        own = ELMFeatures(L, *options, bias_scale=bias_scale).fit(X_train)
        if (own.weights_ != W[:, :L]).any() or (own.biases_ != b[:L]).any():
            alone = ELMKNNClassifier(L, activation, 1, (own.weights_, own.biases_))
            alone.set_params(n_neighbors=k).fit(X_train, y_train)
            correct[L] = np.sum(alone.predict(X_test) == truth)
    H, Q, nested = model._points, model._queries(X_test), set(steps) - set(correct)
    for L, rows, pairs in growing_shortlists(H, Q, sorted(nested), k):
        winners = decide(H[:, :L], model._labels, Q[rows, :L], pairs, None, k, True)
        correct[L] += np.sum(model.classes_[winners] == truth[rows])
    return np.array([correct[L] for L in widths]) / len(truth)


def _checked_k(k: int, n_samples: int) -> int:
    if require_count(k, "n_neighbors") > n_samples:
        raise ValueError(f"n_neighbors = {k} is more than n_samples = {n_samples}.")
    return int(k)
