"""Rows of H and T, block by block -> all that the solver needs to know of them."""

import hashlib
import operator
from copy import copy, deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg, sparse

from elm._fast.blas import Matrix, cores, in_threads, matmul, square_threads
from elm._fast.layer import Layer

#: Distinct rows are kept as they are until they outnumber the nodes by this many.
SPARE_ROWS = 2000
#: Past that, about this many rows are still kept, to calibrate probabilities on.
SAMPLE_ROWS = 1000
#: H'H and T'H, for one block.
Products = tuple[np.ndarray, np.ndarray]
#: Up to this width g takes enough of the time for threads to pay for their memory.
_NARROW = 3000
_GOLDEN = (5**0.5 - 1) / 2


class Examples(NamedTuple):
    """Inputs, targets and weights. X and T may be sparse."""

    X: Matrix
    T: Matrix
    w: np.ndarray


class Rows(NamedTuple):
    """Hidden outputs, targets and weights."""

    H: np.ndarray
    T: np.ndarray
    w: np.ndarray

    def weighted(self) -> tuple[np.ndarray, np.ndarray]:
        """H and T, scaled so that plain least squares on them is the weighted one."""
        root = np.sqrt(self.w)[:, None]
        H = self.H if np.all(root == 1) else self.H * root.astype(self.H.dtype)
        return H, (self.T * root).astype(H.dtype)

    def means(self) -> tuple[np.ndarray, np.ndarray]:
        """The weighted means of H and of T."""
        share = self.w[None] / self.w.sum()
        return matmul(share.astype(self.H.dtype), self.H)[0], share[0] @ self.T

    def minus(self, h: np.ndarray, t: np.ndarray) -> "Rows":
        return Rows(self.H - h.astype(self.H.dtype), self.T - t, self.w)


class RunningSums:
    """A least-squares problem that grows by rows, in memory that does not.

    While rows are few they are kept, and copies of one input are merged into a
    single heavier row. Otherwise leave-one-out would leave the twin in, and
    reward memorising. When rows become many they are folded into H'H and H'T
    or, if ``exact``, into the R of H = QR, which does not square the condition
    number. Nothing here depends on how the rows were cut into blocks.

    If ``centred``, the sums are of H and T less their means. Then the solver fits
    an intercept, and no offset can drown the digits that matter.
    """

    centred = False  # as in format 1

    def __init__(
        self, n_hidden: int, n_outputs: int, exact: bool, centred: bool
    ) -> None:
        self.exact, self.centred, self.folded = exact, centred, False
        self.mean_h, self.mean_t = np.zeros(n_hidden), np.zeros(n_outputs)
        self.n_rows, self.total_weight = 0, 0.0
        self.TtT = np.zeros((n_outputs, n_outputs))
        # Once folded: the upper triangle of H'H, and H'T; or R, and Q'T.
        self.left, self.right = np.empty((0, n_hidden)), np.empty((0, n_outputs))
        self._places: dict[bytes, int] = {}  # of each distinct input among the kept
        self._kept: list[np.ndarray] = []  # their rows of H, in pieces
        self._sums, self._weights = np.empty((0, n_outputs)), np.empty(0)
        self._sample: dict[float, tuple[np.ndarray, np.ndarray, float]] = {}

    def plus(self, examples: Examples, layer: Layer) -> Self:
        """New sums that hold these examples too. H exists only a block at a time."""
        X, T, w = examples
        new = deepcopy(self)

        def hidden(block: slice, product: Any = matmul) -> tuple[Matrix, Rows]:
            rows = block if w[block].all() else block.start + np.flatnonzero(w[block])
            targets = T[rows].toarray() if sparse.issparse(T) else T[rows]
            return X[rows], Rows(layer(X[rows], product), targets, w[rows])

        def multiplied(block: slice) -> tuple[Matrix, Rows, Products]:
            inputs, rows = hidden(block, operator.matmul)
            H, T = rows.weighted()
            return inputs, rows, (H.T @ H, T.T @ H)

        parts = [block for block in layer.blocks(X) if w[block].any()]
        plain = not (new.exact or new.centred or callable(layer.g))
        if plain and len(layer.b) <= _NARROW and 1 < cores() <= len(parts) / 4:
            for result in in_threads(multiplied, parts):
                new._add(*result)
                del result  # or its block of H would stay while the next is awaited
        else:
            for block in parts:
                new._add(*hidden(block))
        return new

    def rows(self) -> Rows:
        """Every distinct row or, once they are folded, an even sample of them."""
        if self.folded:
            H, T, w = zip(*self._sample.values(), strict=True)
            return Rows(np.array(H, self.left.dtype), np.array(T), np.array(w))
        T = self._sums / self._weights[:, None]
        H = np.vstack(self._kept) if len(self._kept) > 1 else self._kept[0]
        return Rows(H, T, self._weights)

    def recoded(self, code: np.ndarray, shift: Any = 0) -> Self:
        """The sums for targets ``T @ code + shift``. Only centred ones can shift."""
        new = copy(self)
        new.TtT = code.T @ self.TtT @ code
        new.right = self.right @ code
        new._sums = self._sums @ code + self._weights[:, None] * shift
        new._sample = {
            key: (h, t @ code + shift, w) for key, (h, t, w) in self._sample.items()
        }
        if self.centred:
            new.mean_t = self.mean_t @ code + shift
        return new

    def uncentred(self) -> Self:
        """The sums of H and T themselves: the means return, as one heavy row."""
        new, weight = copy(self), self.total_weight
        new.centred = False
        new.TtT = self.TtT + weight * np.outer(self.mean_t, self.mean_t)
        if self.folded:
            new.left, new.right = self.left.copy(order="F"), self.right.copy()
            h = self.mean_h.astype(self.left.dtype)
            new._fold(Rows(h[None], self.mean_t[None], np.array([weight])))
        return new

    def _add(self, X: Matrix, rows: Rows, products: Products | None = None) -> None:
        """Take in a block of inputs X, with its H, T and positive weights."""
        H, T, w = rows
        moved = self._centre(rows) if self.centred else rows
        self.TtT += matmul(moved.T.T * w, moved.T)
        self.total_weight += w.sum()
        self.n_rows += len(H)
        self._add_to_sample(rows)
        if not self.folded:
            known = len(self._places)
            keys = map(_fingerprint, X)
            at = np.array([self._places.setdefault(k, len(self._places)) for k in keys])
            if len(self._places) <= H.shape[1] + SPARE_ROWS:
                places, first = np.unique(at, return_index=True)
                n_new = len(self._places) - known
                self._kept.append(H if n_new == len(H) else H[first[places >= known]])
                self._sums = np.pad(self._sums, [(0, n_new), (0, 0)])
                self._weights = np.pad(self._weights, (0, n_new))
                np.add.at(self._sums, at, T * w[:, None])
                np.add.at(self._weights, at, w)
                return
            if known:
                kept = self.rows()
                self._fold(kept.minus(*kept.means()) if self.centred else kept)
            self._places, self._kept = {}, []
        self._fold(moved, products)

    def _centre(self, rows: Rows) -> Rows:
        """Update the means, and return rows whose squares are what the sums gain.

        That is the block's own scatter, plus some for its distance from earlier ones.
        """
        h, t = rows.means()
        step_h, step_t = h - self.mean_h, t - self.mean_t
        earlier = self.total_weight / (self.total_weight + rows.w.sum())
        self.mean_h, self.mean_t = h - earlier * step_h, t - earlier * step_t
        return rows.minus(h - earlier**0.5 * step_h, t - earlier**0.5 * step_t)

    def _fold(self, rows: Rows, products: Products | None = None) -> None:
        L, dtype = rows.H.shape[1], rows.H.dtype
        if not self.folded and not self.exact:
            self.left = np.zeros((L, L), dtype, order="F")
            self.right = np.zeros((L, rows.T.shape[1]))
        if self.exact:
            stacked = np.block([[self.left, self.right], [*rows.weighted()]])
            R = linalg.qr(stacked, mode="r", overwrite_a=True)[0]
            self.left, self.right = R[:L, :L].copy(), R[:L, L:].copy()
        elif products:
            self.left = self.left.astype(dtype, order="F", copy=False)
            self.left += products[0].T  # symmetric, and so laid out as self.left is
            self.right += products[1].T
        else:
            H, T = rows.weighted()
            syrk = linalg.get_blas_funcs("syrk", (H,))
            with square_threads(L, dtype):
                self.left = syrk(1, H.T, beta=1, c=self.left, overwrite_c=True)
            self.right += matmul(T.T.copy(), H).T
        self.folded = True

    def _add_to_sample(self, rows: Rows) -> None:
        # Multiples of the golden ratio spread evenly over [0, 1), so the rows with
        # the smallest keys are a fair sample even of sorted or periodic data.
        keys = np.arange(self.n_rows - len(rows.H), self.n_rows) * _GOLDEN % 1
        share = SAMPLE_ROWS / self.n_rows
        self._sample = {key: row for key, row in self._sample.items() if key < share}
        for i in np.flatnonzero(keys < share):
            self._sample[keys[i]] = rows.H[i].copy(), rows.T[i].copy(), rows.w[i]


def _fingerprint(x: Matrix) -> bytes:
    """A few bytes that equal rows share."""
    values = np.r_[x.indices, x.data] if sparse.issparse(x) else x
    return hashlib.sha256(np.add(values, 0, dtype=float).data).digest()[:16]
