"""`solver.solve` for numeric targets of any size, however far from zero they lie."""

import warnings
from dataclasses import replace

import numpy as np

from elm._fast.running_sums import RunningSums
from elm._fast.solver import Solution, solve

#: Past so many standard deviations from zero, float32 loses a target's detail.
_FAR = 1e3


class OffsetWarning(UserWarning):
    """The target is far from zero, and the lack of an intercept spoils the fit."""


def solve_in_units(
    sums: RunningSums, unit: np.ndarray, alpha: float | str, intercept: bool
) -> tuple[Solution, bool]:
    """Solve for standardised targets, and then give them back their units.

    ``sums`` are centred, and hold the targets divided by ``unit``. Also returns
    whether float32 can hold the predictions.
    """
    mean, spread = sums.mean_t, np.sqrt(sums.TtT.diagonal() / sums.total_weight)
    varies = spread > 1e-15 * np.abs(mean)
    spread = np.where(varies, spread, 1)
    offset, size = mean / spread, spread * unit
    standard = sums.recoded(np.diag(1 / spread), -offset)
    if intercept:
        found = solve(standard, alpha)
        found.intercept = (found.intercept + offset) * size
    else:
        found = _through_zero(standard, offset, varies, alpha)

    ordinary = bool(np.all((np.abs(offset) < _FAR) & (size > 1e-20) & (size < 1e20)))
    found.beta = (found.beta * size).astype(found.beta.dtype if ordinary else float)
    if found.errors is not None:
        with np.errstate(over="ignore"):
            found.errors *= np.mean(size**2)
    return found, ordinary


def _through_zero(
    standard: RunningSums, offset: np.ndarray, varies: np.ndarray, alpha: float | str
) -> Solution:
    """Fit the targets ``standard + offset`` with no intercept, and warn if that hurts.

    The fit is linear in T, so it is that of the centred targets, plus the offset times
    that of a constant 1. Their leave-one-out errors show what the offset costs.
    """
    m = len(offset)
    with_ones = standard.recoded(np.eye(m, m + 1), shift=np.eye(m + 1)[m])
    both = solve(with_ones.uncentred(), alpha)
    beta, left_out = (A[:, :m] + A[:, m:] * offset for A in (both.beta, both.left_out))
    errors = np.sum(np.square([left_out, both.left_out[:, :m]]), axis=1)
    error, centred = errors / standard.rows().w.sum()  # as shares of the variance
    if np.any(varies & (error > 1.05 * centred + 0.01)):
        warnings.warn(
            "The target is far from zero, and without an intercept that raises the "
            "error. Pass fit_intercept=True, or False to keep the textbook formula "
            "without this warning.",
            OffsetWarning,
            stacklevel=5,
        )
    beta = beta.astype(both.beta.dtype if np.abs(offset).max() < _FAR else float)
    return replace(both, beta=beta, left_out=left_out, intercept=np.zeros(m))
