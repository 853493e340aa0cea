"""`textbook.output_weights` from running sums, with the leave-one-out errors.

All three solvers minimise |H beta - T|^2 + alpha |beta|^2. With more rows than
nodes they work with the L x L matrix H'H (the primal). With fewer they work with
the N x N matrix HH' (the dual), since (H'H + aI)^-1 H' = H' (HH' + aI)^-1.

An intercept takes no ridge, and is fitted by centring H and T. It takes up one
direction among the rows, ``u`` below, which is zero if there is no intercept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from elm._fast.blas import matmul, square_threads
from elm._fast.running_sums import SPARE_ROWS, RunningSums


class PrecisionError(linalg.LinAlgError):
    """The ridge is lost in the rounding of the Gram matrix."""


@dataclass
class Solution:
    """Output weights, with the ridge that gave them."""

    beta: np.ndarray
    alpha: float
    #: For each of `RunningSums.rows`, the weighted residual had it been left out.
    left_out: np.ndarray
    #: The ridges tried and their estimated mean squared errors, if any were.
    alphas: np.ndarray | None = None
    errors: np.ndarray | None = None
    intercept: Any = 0.0


def peak_entries(n_rows: int, n_hidden: int, alpha: float | str) -> int:
    """About how many numbers the sums and `solve` hold at once."""
    N, L = n_rows, n_hidden
    copies = 8 if alpha in (0, "auto") else 2  # a decomposition, or Cholesky
    return copies * min(N, L) ** 2 + 2 * min(N, L + 3 * SPARE_ROWS) * L


def solve(data: RunningSums, alpha: float | str) -> Solution:
    """Solve for a ridge of 0, a positive ridge, or the best one (``"auto"``).

    Raises `PrecisionError` only in float32, where the caller can do better by
    computing H again in float64.
    """
    problem = _Problem(data)
    found = problem.pseudoinverse() if alpha == 0 else problem.ridge(alpha)
    found.intercept = np.zeros(found.beta.shape[1])
    if data.centred:
        found.intercept = data.mean_t - data.mean_h @ found.beta
    return found


class _Problem:
    """The sums, with the weighted and centred H and T of the rows that they keep."""

    def __init__(self, data: RunningSums) -> None:
        self.data, rows = data, data.rows()
        moved = rows.minus(data.mean_h, data.mean_t) if data.centred else rows
        self.H, self.T = moved.weighted()
        shares = data.centred * rows.w[:, None] / data.total_weight
        self.u = np.sqrt(shares).astype(self.H.dtype)
        self.dual = not data.folded and len(self.H) <= self.H.shape[1]

    def pseudoinverse(self) -> Solution:
        """beta = H+ T, with SciPy's and Octave's cutoff on the singular values."""
        data, H = self.data, self.H
        A, B = (data.left, data.right) if data.folded else (H, self.T)
        U, s, Vt = linalg.svd(A, full_matrices=False)
        top = s[0]
        if data.centred:  # the rounding errors are those of H as it was
            top = np.hypot(top, data.total_weight**0.5 * linalg.norm(data.mean_h))
        keep = s > max(data.n_rows, H.shape[1]) * np.finfo(float).eps * top
        U, s, V = U[:, keep], s[keep], Vt[keep].T
        z = matmul(U.T, B)
        if not data.folded and len(s) + data.centred == len(H):  # each row is fitted
            left_out = self._leave_one_out(s**2, U, z, dual=True)
        else:
            left_out = self._leave_one_out(s**2, V, s[:, None] * z, dual=False)
        return Solution(matmul(V / s, z), 0.0, left_out(0))

    def ridge(self, alpha: float | str) -> Solution:
        """Solve (gram + alpha I) x = rhs, where x is beta or, in the dual, gives it."""
        data, H, T = self.data, self.H, self.T
        if data.folded:
            gram, rhs = data.left, data.right.astype(H.dtype)
        else:
            syrk = linalg.get_blas_funcs("syrk", (H,))
            with square_threads(min(H.shape), H.dtype):
                gram = syrk(1, H.T, trans=self.dual)
            rhs = T if self.dual else matmul(H.T, T)
        if not np.isfinite(gram.trace()):
            raise ValueError("The hidden outputs overflow. Scale the input.")

        if isinstance(alpha, str):
            return self._spectral(gram, rhs, None)
        try:
            return self._cholesky(gram, rhs, alpha)
        except linalg.LinAlgError as error:
            if gram.dtype == np.float32:
                raise PrecisionError from error
            return self._spectral(gram, rhs, alpha)

    def _cholesky(self, gram: np.ndarray, rhs: np.ndarray, alpha: float) -> Solution:
        """One ridge, by factoring gram + alpha I = R'R."""
        H, T, u = self.H, self.T, self.u
        R = gram.copy(order="F")
        R[np.diag_indices_from(R)] += alpha
        with square_threads(len(R), R.dtype):
            R, _ = linalg.cho_factor(R, overwrite_a=True, check_finite=False)
        if np.any(R.diagonal() ** 2 < 100 * np.finfo(R.dtype).eps * gram.diagonal()):
            raise PrecisionError
        x = linalg.cho_solve((R, False), rhs, check_finite=False)
        columns = np.eye(len(R), dtype=R.dtype) - u * u.T if self.dual else H.T
        Z = linalg.solve_triangular(R, columns, trans="T", check_finite=False)
        diagonal = np.einsum("ij,ij->j", Z, Z)[:, None]
        if self.dual:
            return Solution(matmul(H.T, x), alpha, x / np.where(diagonal, diagonal, 1))
        left_out = (T - matmul(H, x)) / np.maximum(1 - u**2 - diagonal, 1e-12)
        return Solution(x, alpha, left_out)

    def _spectral(self, gram: np.ndarray, rhs: np.ndarray, alpha: Any) -> Solution:
        """Any number of ridges from one eigendecomposition; the best, for None."""
        data = self.data
        lam, V = linalg.eigh(gram.astype(float), lower=False, driver="evd")
        lam = np.maximum(lam, 0)
        top = lam[-1] or 1.0
        noise = np.finfo(gram.dtype).eps * top  # no smaller ridge can be resolved
        z = matmul(V.T, rhs)
        left_out = self._leave_one_out(lam, V, z, self.dual)

        def error(ridge: float) -> float:
            if not data.folded:
                return np.sum(left_out(ridge) ** 2)
            # Generalised cross-validation gives every row the mean leverage.
            explained = (lam + 2 * ridge) / (lam + ridge) ** 2 @ np.sum(z**2, axis=1)
            leverage = (np.sum(lam / (lam + ridge)) + data.centred) / data.n_rows
            return max(data.TtT.trace() - explained, 0) / (1 - leverage) ** 2

        alphas = errors = None
        if alpha is None:
            steps = np.arange(np.ceil(4 * np.log10(noise)), 4 * np.log10(top))
            alphas = 10 ** (steps / 4)
            errors = np.array(list(map(error, alphas))) / data.total_weight / z.shape[1]
            # Where the curve is flat, rounding must not make the choice.
            alpha = alphas[errors <= errors.min() * (1 + 1e-5)].max()
            if gram.dtype == np.float32 and lam[0] + alpha < 4 * noise:
                raise PrecisionError
        alpha = float(max(alpha, noise))
        x = matmul(V, z / (lam + alpha)[:, None])
        beta = matmul(self.H.T, x) if self.dual else x
        return Solution(beta.astype(gram.dtype), alpha, left_out(alpha), alphas, errors)

    def _leave_one_out(
        self, lam: np.ndarray, V: np.ndarray, z: np.ndarray, dual: bool
    ) -> Callable[[float], np.ndarray]:
        """Return ridge -> each row's residual had it been left out of the fit.

        That is its ordinary residual divided by 1 - leverage. ``lam`` and ``V`` are
        the Gram matrix's eigenvalues and eigenvectors, and ``z`` is V' times the
        right-hand side.
        """
        P = V - self.u * matmul(self.u.T, V) if dual else matmul(self.H, V)
        squares = P**2

        def residuals(alpha: float) -> np.ndarray:
            inverse = 1 / (lam + alpha)[:, None]
            fitted, diagonal = matmul(P, z * inverse), matmul(squares, inverse)
            if dual:  # residual and 1 - leverage carry a factor alpha, which cancels
                return fitted / np.where(diagonal, diagonal, 1)
            return (self.T - fitted) / np.maximum(1 - self.u**2 - diagonal, 1e-12)

        return residuals
