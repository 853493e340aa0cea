"""A shortlist -> the k nearest rows, by exact distance and the rule for ties.

Rounding leaves each distance in doubt between two bounds. Of the rows that could be
the nearest, the first in the training set counts as such; then likewise of the rest.
"""

import numpy as np
from sklearn.utils.extmath import row_norms

from elm._fast.blas import blocks

#: Pairs of (query, training row) numbers, in increasing order.
Shortlist = tuple[np.ndarray, np.ndarray]
EPS = float(np.finfo(float).eps)
#: The most doubt in a distance and in a coordinate, as shares of their sizes.
TIE, BLUR = 1e-10, 8 * EPS


def rank(
    X: np.ndarray, Q: np.ndarray, pairs: Shortlist, k: int, rounded: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and numbers of, the k nearest rows on each query's shortlist.

    If the coordinates are all ``rounded`` results, as H's are, they get the most
    doubt: the rounding of XW is not known, and even two equal ones may have differed.
    """
    exact = distances(X, Q, pairs)
    first = np.searchsorted(pairs[0], np.arange(len(Q)))[:, None]
    blur = BLUR * row_norms(Q)[:, None]
    share = TIE if rounded else (X.shape[1] + 8) * EPS  # each square adds a rounding
    low, high = exact, exact * (1 + share) + (blur if rounded else 0)
    if not rounded:  # where distances nearly tie, the coordinates' doubts decide
        d = np.sort(exact, axis=1)
        a, b = d[:, :-1], d[:, 1:]
        at = np.nonzero((a < b) & (b <= a * (1 + TIE) + 2 * blur))
        spread = np.bincount(at[0], 1 - a[at] / b[at], minlength=len(Q))
        query, place = np.nonzero((spread > share - EPS)[:, None] & (exact < np.inf))
        low, rows = exact.copy(), pairs[1][first[query, 0] + place]
        for part in blocks(len(query), X.shape[1], size=2**15):
            at = query[part], place[part]
            low[at], high[at] = _bounds(X[rows[part]], Q[query[part]], share)
    places = _order(low, high, k)
    return np.take_along_axis(exact, places, axis=1), pairs[1][first + places]


def distances(X: np.ndarray, Q: np.ndarray, pairs: Shortlist) -> np.ndarray:
    """A row of distances for each query, filled up with infinity."""
    query, row = pairs
    flat = np.empty(len(query))
    for part in blocks(len(query), X.shape[1], size=2**16):
        difference = X[row[part]]
        difference -= Q[query[part]]
        flat[part] = row_norms(difference)
    lengths = np.bincount(query, minlength=len(Q))[:, None]
    table = np.full((len(Q), lengths.max()), np.inf)
    table[np.arange(lengths.max()) < lengths] = flat
    return table


def _bounds(x: np.ndarray, q: np.ndarray, share: float) -> tuple[np.ndarray, ...]:
    """The doubt of each column counts only there, so a huge one hides no other."""
    exact = (x == q) | ((x == np.round(x)) & (q == np.round(q)) & (np.abs(q) < 2**53))
    gap = np.abs(x - q)
    # A scaled value near zero keeps the rounding that it had before it was centred.
    doubt = ~exact * BLUR / 2 * np.maximum(np.abs(q), np.minimum(1000 * gap, 1))
    return row_norms(np.maximum(gap - doubt, 0)), row_norms(gap + doubt) * (1 + share)


def _order(low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
    """The places of each query's k nearest: by the rule, or by sorting if it agrees."""
    if k <= 8:
        return _one_by_one(low, high, k)
    places = np.argsort(low, axis=1)
    lo, hi = (np.take_along_axis(a, places, axis=1) for a in (low, high))
    # Runs of overlapping bounds are ties, and each is put in the order of its rows.
    tied = lo[:, 1:] <= np.maximum.accumulate(hi, axis=1)[:, :-1]
    tied &= lo[:, 1:] < np.inf
    some = np.flatnonzero(tied.any(axis=1))
    run = np.pad(np.cumsum(~tied[some], axis=1), [(0, 0), (1, 0)]) * low.shape[1]
    places[some] = np.sort(run + places[some], axis=1) - run
    # That fails if a chain of overlaps puts a row before one that is surely nearer.
    lo, hi = (a[some[:, None], places[some, ::-1]] for a in (low, high))
    chained = some[np.any(lo > np.minimum.accumulate(hi, axis=1), axis=1)]
    if len(chained):
        places[chained, :k] = _one_by_one(low[chained], high[chained], k)
    return places[:, :k]


def _one_by_one(low: np.ndarray, high: np.ndarray, k: int) -> np.ndarray:
    low, high, each = low.copy(), high.copy(), np.arange(len(low))
    places = np.empty((len(low), k), int)
    for step in range(k):
        places[:, step] = best = np.argmax(low <= high.min(axis=1)[:, None], axis=1)
        low[each, best] = high[each, best] = np.inf
    return places
