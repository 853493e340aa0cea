"""Which rows could be among a query's k nearest?

A matrix product estimates all the distances at once, quickly and a little wrongly.
Its error has a known bound, so it yields a *shortlist* that is sure to hold the k
nearest rows. `ranking` then puts that list in its exact order.

The estimate, or *score*, is |x|^2 - 2 q.x: the squared distance less |q|^2, which
is the same for all rows x. It is the product of (-2q, 1) and (x, |x|^2).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import row_norms

from elm._fast.blas import blocks, cores, in_threads, matmul
from elm._fast.ranking import BLUR, TIE, Shortlist, distances

_BLOCK = 512  # queries in one product: enough for BLAS to run at full speed
_SHARE = 4096  # queries that a thread takes at once; an interrupt waits for them
_CROWD = 2**21  # pairs that are compared at once, lest ties fill the memory
_LARGE = 1e10  # multiplications, past which it pays to look for principal axes


@dataclass(frozen=True)
class _Frame:
    """Coordinates for the scores: small, and centred, as the error grows with |q|."""

    centre: np.ndarray
    unit: float
    #: The most by which rounding can blur a distance, in these units.
    blur: float
    dtype: Any = np.float32
    #: If given, a row keeps its parts along these, and only the length of the rest.
    #: That shortens the product, and can only make a distance seem smaller.
    axes: np.ndarray | None = None

    @classmethod
    def around(cls, X: np.ndarray, Q: np.ndarray, rounded: bool) -> Self:
        runs = [A[rows] for A in (X, Q) for rows in blocks(len(A), A.shape[1], 2**18)]
        ends = np.array([(run.min(0), run.max(0)) for run in runs])  # each is read once
        low, high = ends.min((0, 1)), ends.max((0, 1))
        size = np.maximum(high, -low)
        if (top := size.max()) > 1e150:
            raise ValueError(f"Values as large as {top:.0e} overflow if squared.")
        sample = np.sort(X[:: 1 + len(X) // 32], axis=0)
        median = sample[len(sample) // 2]  # which no outlier moves
        unit = 1 / max(np.max(high - low), BLUR * top * rounded, 1e-150)
        blur = BLUR * unit * linalg.norm(size * (rounded | (high > low)))
        return cls(median, unit, blur)

    def points(self, X: np.ndarray) -> np.ndarray:
        """Rows (x, |x|^2)."""
        n = X.shape[1] if self.axes is None else self.axes.shape[1] + 1
        points = np.empty((len(X), n + 1), self.dtype)
        for rows in blocks(len(X), X.shape[1], size=2**18):
            x = X[rows] - self.centre
            x *= self.unit
            points[rows, n] = length = row_norms(x, squared=True)
            if self.axes is not None:
                x = x @ self.axes
                rest = np.maximum(length - row_norms(x, squared=True), 0)
                x = np.column_stack([x, np.sqrt(rest)])
            points[rows, :n] = x
        return points

    def limit(self, score: np.ndarray, q_squared: np.ndarray, terms: int) -> np.ndarray:
        """Above what score is a row surely further away than one of this score?"""
        # A score is off by at most (terms + 4) eps/2 (|x|^2 + 2 |q||x|), and a row at
        # distance d has |x| <= |q| + d. Both scores of a comparison may be off.
        score, kind = score.astype(float), np.finfo(self.dtype)
        q, d = np.sqrt(q_squared), np.sqrt(np.maximum(score + q_squared, 0))
        margin = (terms + 4) * (kind.eps * (2 * q + d) ** 2 + kind.tiny)
        ties = self.blur + TIE * d
        limit = score + margin + 4 * ties * (d + ties)
        return np.minimum(limit, kind.max).astype(self.dtype)


def search(
    X: np.ndarray, Q: np.ndarray, k: int, rounded: bool, finish: Callable[..., Any]
) -> list[Any]:
    """``finish(queries, shortlist, reach)`` for each of several runs of Q."""
    kept = first_copies(X, k)
    X = X[kept] if len(kept) < len(X) else X
    frame, points = _quickest_frame(X, Q, k, _Frame.around(X, Q, rounded))

    def run(queries: np.ndarray, product: Any = np.matmul) -> list[Any]:
        found = _shortlists(X, frame, points, product, queries, k)
        return [finish(some, (q, kept[row]), reach) for some, (q, row), reach in found]

    if len(Q) <= _BLOCK:
        return run(Q, matmul)
    n_shares = min(len(Q), cores() * ceil(len(Q) / _SHARE / cores()))
    return sum(in_threads(run, np.array_split(Q, n_shares)), [])


def growing_shortlists(
    X: np.ndarray, Q: np.ndarray, widths: list[int], k: int
) -> Iterator[tuple[int, slice, Shortlist]]:
    """Shortlists in the first L columns: L, a run of the queries, and its shortlist.

    A squared distance is a sum over columns. Each of the increasing widths adds only
    its new columns to a running total, so none is multiplied twice.
    """
    kept, frame = first_copies(X, k), _Frame.around(X, Q, rounded=True)
    X, steps = X[kept] if len(kept) < len(X) else X, []
    for start, L in zip([0, *widths], widths, strict=False):
        own = replace(frame, centre=frame.centre[start:L])
        steps.append((L, own.points(X[:, start:L]), own.points(Q[:, start:L])))
    for block in blocks(len(Q), len(X), size=_CROWD):
        scores, q_squared = None, 0.0
        for step, (L, points, queries) in enumerate(steps):
            scores = matmul(_as_queries(queries[block]), points.T, scores, add=step > 0)
            q_squared = q_squared + queries[block, -1].astype(float)
            limit = frame.limit(_kth(scores, k), q_squared, L + 2 * step + 1)
            query, row = _within(scores, limit)
            yield L, block, (query, kept[row])


def first_copies(X: np.ndarray, k: int) -> np.ndarray:
    """The numbers of the rows, less any copy of k earlier ones: it cannot be chosen."""
    keys = np.einsum("ij,j->i", X, np.sin(np.arange(1, X.shape[1] + 1)))
    order = np.argsort(keys, kind="stable")
    again = np.r_[False, keys[order[1:]] == keys[order[:-1]]]
    twins = np.flatnonzero(again)
    for part in blocks(len(twins), X.shape[1], size=2**16):
        at = twins[part]
        again[at] = np.all(X[order[at]] == X[order[at - 1]], axis=1)
    place = np.arange(len(X))
    earlier = place - np.maximum.accumulate(np.where(again, 0, place))
    return np.sort(order[earlier < k])


def _quickest_frame(
    X: np.ndarray, Q: np.ndarray, k: int, plain: _Frame
) -> tuple[_Frame, np.ndarray]:
    """The first frame that gives a few queries short lists, and X in that frame."""
    if len(Q) <= _BLOCK:
        return plain, plain.points(X)
    frames, n = [plain], X.shape[1]
    if n >= 96 and X.size * len(Q) > _LARGE and len(Q) > 4 * n and len(X) > 100 * k:
        sample = (X[:: 1 + len(X) // 8000] - plain.centre) * plain.unit
        variances, axes = np.linalg.eigh(sample.T @ sample)
        if variances[-(n // 3) :].sum() > 0.75 * variances.sum():
            frames.insert(0, replace(plain, axes=axes[:, -(n // 3) :].copy()))
    for frame in frames:
        points = np.vstack([*in_threads(frame.points, np.array_split(X, cores()))])
        found = _shortlists(X, frame, points, matmul, Q[:: len(Q) // 16][:16], k)
        pairs = sum(len(query) for _, (query, _), _ in found)
        if pairs / 16 < 1.5 * k + len(X) / 100 + 20:
            return frame, points
    frame = replace(plain, dtype=np.float64)
    return frame, frame.points(X)


def _shortlists(
    X: np.ndarray, frame: _Frame, points: Any, product: Any, Q: np.ndarray, k: int
) -> Iterator[tuple[np.ndarray, Shortlist, np.ndarray]]:
    """Runs of the queries, their shortlist, and how far off a neighbour can be."""
    terms = points.shape[1]
    # Short rows are bound by the cache, long ones by the product, a large k by Python.
    step = max(2**19 // len(X), 2 * terms, min(k, _CROWD // len(X)))
    step = min(step, len(Q), _BLOCK, 1 + 2**25 // len(X))
    room = np.empty((step, len(X)), points.dtype)  # fresh memory is slow to touch
    for block in np.split(Q, range(step, len(Q), step)):
        queries = frame.points(block)
        q_squared = queries[:, -1].astype(float)
        scores = product(_as_queries(queries), points.T, out=room[: len(block)])
        if frame.axes is None:
            bound = _kth(scores, k)
        else:  # the scores may be far too low, so measure a few of the likeliest rows
            found = np.sort(distances(X, block, _likeliest(scores, 2 * k)))[:, k - 1]
            bound = (frame.unit * found) ** 2 - q_squared
        limit = frame.limit(bound, q_squared, terms)
        reach = np.sqrt(np.maximum(limit + q_squared, 0)) / frame.unit
        for run in blocks(len(block), len(X), size=_CROWD):
            yield block[run], _within(scores[run], limit[run]), reach[run]


def _as_queries(points: np.ndarray) -> np.ndarray:
    """Rows (-2q, 1)."""
    queries = -2 * points
    queries[:, -1] = 1
    return queries


def _groups(scores: np.ndarray, k: int) -> np.ndarray:
    """Each query's scores, less a few, in columns enough to part the k least."""
    N = scores.shape[1]
    size = max(1, N // max(8 * k, min(N // 6, 256), N // 64))
    return scores[:, : N // size * size].reshape(len(scores), size, -1)


def _kth(scores: np.ndarray, k: int) -> np.ndarray:
    """Each query's k-th least score, or a little more."""
    return np.partition(_groups(scores, k).min(axis=1), k - 1, axis=1)[:, k - 1]


def _likeliest(scores: np.ndarray, k: int) -> Shortlist:
    """For each query, k rows whose scores are the least, or nearly."""
    groups, each = _groups(scores, k), np.arange(len(scores))
    best = np.argpartition(groups.min(axis=1), k - 1, axis=1)[:, :k]
    rows = groups[each[:, None], :, best].argmin(axis=2) * groups.shape[2] + best
    return np.repeat(each, k), rows.ravel()


def _within(scores: np.ndarray, limit: np.ndarray) -> Shortlist:
    """The pairs whose score is within their query's limit."""
    return np.divmod(np.flatnonzero(scores <= limit[:, None]), scores.shape[1])
