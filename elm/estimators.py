"""The ELM as a classifier and as a regressor: random features, then least squares.

`elm.textbook` has the formulas. These classes add what real data need: checks, row
weights, a ridge that chooses itself, and memory that does not grow with the rows.
"""

from copy import copy
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse, special
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from elm._fast.blas import Matrix, matmul
from elm._fast.offsets import OffsetWarning as OffsetWarning
from elm._fast.offsets import solve_in_units
from elm._fast.running_sums import Examples, RunningSums
from elm._fast.solver import PrecisionError, Solution, peak_entries, solve
from elm._guards import INPUT, all_or_nothing, checked_rows, require_memory
from elm.features import HiddenLayer


@dataclass(eq=False, repr=False)
class _ELM(HiddenLayer):
    """What the classifier and the regressor share: all but the targets."""

    alpha: float | str = "auto"
    _: KW_ONLY
    fit_intercept: bool | str = "auto"

    _intercept_choices: ClassVar[tuple[Any, ...]] = (True, False)
    _coarsest = "float32"  # the least precision that can hold the outputs
    intercept_ = 0.0  # as in format 1

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: Any = None) -> Self:
        """Fit X, of shape (n_samples, n_features), to y."""
        with all_or_nothing(self):
            examples = self._prepare(X, y, sample_weight, first=True)
            try:
                self._solve(self._sum(examples, examples.X.dtype))
            except PrecisionError:  # float32 is too coarse for this ridge
                self._solve(self._sum(examples, np.float64))
        return self

    def compact(self) -> Self:
        """Return a copy that only predicts: it is small, and holds no training row.

        The rest serves `partial_fit`, and grows with the square of the nodes.
        """
        check_is_fitted(self, "beta_")
        small = copy(self)
        small.__dict__.pop("_summary", None)
        return small

    def _fit_chunk(self, X: Matrix, y: Any, sample_weight: Any, **more: Any) -> Self:
        """The steps of `fit`, in float64, since a chunk cannot be read again."""
        with all_or_nothing(self):
            first = not hasattr(self, "beta_")
            if not first and not hasattr(self, "_summary"):
                raise ValueError("A compact model cannot go on learning; fit it anew.")
            examples = self._prepare(X, y, sample_weight, first, **more)
            earlier = None if first else self._summary
            self._solve(self._sum(examples, np.float64, earlier))
        return self

    def _prepare(
        self, X: Matrix, y: Any, sample_weight: Any, first: bool, **more: Any
    ) -> Examples:
        """Refuse what cannot be fitted, turn y into T and, if first, draw the layer."""
        alpha = self.alpha
        is_ridge = isinstance(alpha, Real) and 0 <= float(alpha) < np.inf
        if not is_ridge and not (isinstance(alpha, str) and alpha == "auto"):
            raise ValueError(f'alpha must be "auto" or a number >= 0, not {alpha!r}.')
        if not first and self._summary.exact != (alpha == 0):
            raise ValueError("alpha cannot change to or from 0 between chunks.")
        if self.fit_intercept not in (choices := self._intercept_choices):
            raise ValueError(
                f"fit_intercept must be one of {choices}, not {self.fit_intercept!r}."
            )
        if not first and self._summary.centred != bool(self.fit_intercept):
            raise ValueError(
                "fit_intercept cannot change to or from False between chunks."
            )
        examples = self._examples(X, y, sample_weight, first, **more)
        if first:
            self._require_memory(len(examples.w), self._width(), examples.X.dtype)
            self._draw(examples.X)
        return examples

    def _sum(
        self, examples: Examples, dtype: Any, earlier: RunningSums | None = None
    ) -> RunningSums:
        """Pass the examples through the layer, and add up what the solver needs."""
        L, exact = len(self.biases_), self.alpha == 0
        dtype = np.float64 if exact else dtype  # which the pseudoinverse needs
        sums = earlier or RunningSums(
            L, examples.T.shape[1], exact, bool(self.fit_intercept)
        )
        self._require_memory(sums.n_rows + len(examples.w), L, dtype)
        return sums.plus(examples, self._layer(dtype))

    def _examples(self, X: Matrix, y: Any, w: Any, first: bool) -> Examples:
        raise NotImplementedError

    def _solve(self, sums: RunningSums) -> None:
        raise NotImplementedError

    def _keep(self, sums: RunningSums, solution: Solution) -> None:
        self._summary: RunningSums = sums
        self.beta_, self.alpha_ = solution.beta, solution.alpha
        self.alphas_, self.cv_errors_ = solution.alphas, solution.errors
        self.intercept_ = solution.intercept

    def _require_memory(self, N: int, L: int, dtype: Any) -> None:
        what = f"Fitting {N:,} rows with {L:,} nodes"
        require_memory(peak_entries(N, L, self.alpha), dtype, what)

    def _outputs(self, X: Matrix) -> np.ndarray:
        """H beta plus the intercept, in the precision of X if that suffices."""
        X = self._checked(X)
        layer = self._layer(self.beta_.dtype)
        parts = [matmul(layer(X[block]), self.beta_) for block in layer.blocks(X)]
        outputs = np.vstack(parts) + self.intercept_
        return outputs.astype(np.result_type(X.dtype, self._coarsest), copy=False)


class ELMRegressor(MultiOutputMixin, RegressorMixin, _ELM):
    """An Extreme Learning Machine for one or several numeric targets.

    Minimises ‖Hβ + intercept - T‖² + alpha ‖β‖². The input is not scaled.

    Parameters
    ----------
    n_hidden, activation, weight_scale, init, random_state, bias_scale
        The hidden layer, as for `ELMFeatures`.
    alpha : float or "auto", default="auto"
        The ridge. 0 gives the textbook β = H⁺T. "auto" picks it by closed-form
        leave-one-out, or by generalised cross-validation when distinct rows
        outnumber the nodes by more than 2,000. All copies of a row are left out
        together, or memorising would look like skill.
    fit_intercept : bool or "auto", default="auto"
        "auto" fits one if alpha is "auto", and then no shift or rescaling of a target
        matters. If alpha is a number it fits none, as in the textbook, but gives an
        `OffsetWarning` when that costs accuracy. False fits none, and never warns.

    Attributes
    ----------
    weights_, biases_ : ndarray
        As for `ELMFeatures`.
    beta_ : ndarray of shape (n_hidden, n_outputs)
        The output weights. float32 input is fitted in float32, unless that
        cannot resolve the ridge; the fit is then repeated in float64.
    intercept_ : ndarray of shape (n_outputs,)
        Predictions from float32 input are in float32, unless the target is so large,
        so small or so far from zero that they need float64.
    alpha_ : float
        The ridge used. If float64 cannot resolve the one given, it is the
        smallest that can be resolved.
    alphas_, cv_errors_ : ndarray of shape (n_alphas,), or None
        With "auto", the ridges tried and the estimated mean squared error of each.
        With an intercept, several targets count alike, whatever their units.
    """

    fit_intercept = False  # for format 1; a new model has a value of its own
    _intercept_choices = (True, False, "auto")
    _unit: Any = 1.0  # what the targets are divided by, lest their squares overflow

    def partial_fit(self, X: Matrix, y: ArrayLike, sample_weight: Any = None) -> Self:
        """Learn from one more chunk. The result is that of ``fit`` on all so far."""
        return self._fit_chunk(X, y, sample_weight)

    def predict(self, X: Matrix) -> np.ndarray:
        """Return the outputs, with as many dimensions as the y that was fitted."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._flat else outputs

    def _examples(self, X: Matrix, y: Any, w: Any, first: bool) -> Examples:
        X, T, w = checked_rows(self, X, y, w, reset=first, multi_output=True, **INPUT)
        flat, T = T.ndim == 1, T.reshape(len(T), -1)
        if not first and T.shape[1] != self.beta_.shape[1]:
            raise ValueError(
                f"y has {T.shape[1]} columns; earlier chunks had {self.beta_.shape[1]}."
            )
        if first:
            powers = np.frexp(np.abs(T).max(axis=0))[1] - 1  # dividing by them is exact
            self._flat = flat
            self._unit = 2.0**powers if self.fit_intercept else 1.0
        return Examples(X, T / self._unit, w)

    def _solve(self, sums: RunningSums) -> None:
        if sums.centred:
            textbook = self.fit_intercept == "auto" and self.alpha != "auto"
            solution, ordinary = solve_in_units(
                sums, self._unit, self.alpha, not textbook
            )
        else:
            solution, ordinary = solve(sums, self.alpha), True
        self._keep(sums, solution)
        self._coarsest = "float32" if ordinary else "float64"


@dataclass(eq=False, repr=False)
class ELMClassifier(ClassifierMixin, _ELM):
    """An Extreme Learning Machine with one output per class.

    Each output is fitted to +1 on its class and -1 elsewhere, as by
    `ELMRegressor`, and the largest wins. The input is not scaled.

    Parameters
    ----------
    n_hidden, activation, weight_scale, init, random_state, bias_scale
        The hidden layer, as for `ELMFeatures`.
    alpha : float or "auto", default="auto"
        The ridge, as for `ELMRegressor`.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the sample weights. "balanced" gives all classes the same total.
    fit_intercept : bool, default=False
        Whether each output has a constant term, which takes no ridge.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    temperature_ : float
        What `predict_proba` divides the outputs by before a softmax. It
        minimises the log loss of the leave-one-out outputs.
    weights_, biases_, beta_, intercept_, alpha_, alphas_, cv_errors_
        As for `ELMRegressor`.
    """

    class_weight: dict[Any, float] | str | None = None
    _: KW_ONLY
    fit_intercept: bool = False

    def partial_fit(
        self, X: Matrix, y: ArrayLike, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from one more chunk. The result is that of ``fit`` on all so far.

        A class may first appear in any chunk, so ``classes`` is optional.
        """
        if self.class_weight == "balanced":
            raise ValueError(
                'class_weight="balanced" needs all rows at once; give a dict instead.'
            )
        return self._fit_chunk(X, y, sample_weight, classes=classes, online=True)

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Return the outputs, a column per class; of two, the second's alone."""
        outputs = self._outputs(X)
        return outputs[:, 1] if len(self.classes_) == 2 else outputs

    def predict(self, X: Matrix) -> np.ndarray:
        """Return the label whose output is largest."""
        winners = self._outputs(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Return calibrated probabilities, of shape (n_samples, n_classes)."""
        return special.softmax(self._outputs(X) / self.temperature_, axis=1)

    def _examples(
        self, X: Matrix, y: Any, w: Any, first: bool, classes: Any = None, **more: Any
    ) -> Examples:
        """T is 1 on a row's class and 0 elsewhere, so that classes can be added."""
        X, y, w = checked_rows(self, X, y, w, reset=first, **more, **INPUT)
        declared = np.unique(y) if classes is None else np.unique(classes)
        if not np.isin(y, declared).all():
            raise ValueError(f"y has labels that are not among classes={declared}.")
        if not first:
            # A new class was "absent" in all earlier rows: a column of zeros.
            declared = unique_labels(self.classes_, declared)
            self._summary = self._summary.recoded(
                np.eye(len(declared))[np.searchsorted(declared, self.classes_)]
            )
        self.classes_: np.ndarray = declared
        labels = np.searchsorted(declared, y)
        return Examples(X, sparse.eye_array(len(declared), format="csr")[labels], w)

    def _solve(self, sums: RunningSums) -> None:
        code = 2 * np.eye(len(self.classes_)) - 1  # from 0 and 1 to -1 and +1
        solution = solve(sums.recoded(code), self.alpha)
        self._keep(sums, solution)
        _, Y, w = sums.rows()
        outputs = Y @ code - solution.left_out / np.sqrt(w)[:, None]
        self.temperature_ = temperature(outputs, Y, w)


def temperature(
    outputs: np.ndarray, Y: np.ndarray, w: np.ndarray, caution: float = 0
) -> float:
    """The t for which softmax(outputs / t) best predicts the one-hot rows Y.

    Outputs that were picked for their fit need ``caution``, in standard errors.
    """
    one_row = min(w.min(), 1)
    # Doubt each label by one row's worth, lest flawless outputs claim certainty.
    doubt = min(1 / (w.sum() / one_row + 2), 0.5)
    Y = (1 - doubt) * Y + doubt / Y.shape[1]

    def slope(log_t: float) -> float:  # of the log loss, as 1 / t grows
        P = special.softmax(outputs / np.exp(log_t), axis=1)
        each = np.sum((P - Y) * outputs, axis=1)
        return w @ each + caution * np.sqrt(one_row * w @ each**2)

    coldest, hottest = np.log([0.01, 100])
    if slope(hottest) >= 0 or slope(coldest) <= 0:
        return 100.0 if slope(hottest) >= 0 else 0.01
    return float(np.exp(optimize.brentq(slope, coldest, hottest)))
