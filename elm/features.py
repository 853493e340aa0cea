"""X -> H: the random hidden layer, as a scikit-learn transformer."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import validate_data

from elm._fast.blas import Matrix, matmul
from elm._fast.layer import ACTIVATIONS, Activation, Layer
from elm._guards import INPUT, Estimator, all_or_nothing, require_count, require_memory
from elm.textbook import draw_layer

Weights = tuple[ArrayLike, ArrayLike] | Callable[..., Any]
Seed = int | np.random.RandomState | None
#: The |z| past which a node is flat: within 0.25% of its limit (radial: 1e-9).
_FLAT_BEYOND = {"sigmoid": 6, "tanh": 3, "gaussian": 20}
#: Over a smaller range of z, rounding hides a node's curvature from the solver.
_LEAST_RANGE = 0.005


class SaturationWarning(UserWarning):
    """The input is so large, or so small, that most nodes hardly respond to it."""


@dataclass(eq=False, repr=False)
class HiddenLayer(Estimator):
    """The parameters, weights and feature map that every ELM estimator shares."""

    n_hidden: int = 100
    activation: Activation = "sigmoid"
    weight_scale: float = 1.0
    init: Weights | None = None
    random_state: Seed = None
    _: KW_ONLY
    bias_scale: float = 1.0

    _expects_saturation = False  # as the self-tuning estimators do of their steep nodes

    def _width(self) -> int:
        """Check the parameters, and return the number of nodes L."""
        if not callable(self.activation) and self.activation not in list(ACTIVATIONS):
            raise ValueError(
                f"activation must be a function or one of {', '.join(ACTIVATIONS)}, "
                f"not {self.activation!r}."
            )
        scale = self.weight_scale
        if not isinstance(scale, Real) or not 0 < float(scale) < np.inf:
            raise ValueError(f"weight_scale must be a positive number, not {scale!r}.")
        scale = self.bias_scale
        if not isinstance(scale, Real) or not 0 <= float(scale) < np.inf:
            raise ValueError(f"bias_scale must be a number >= 0, not {scale!r}.")
        if scale == 0 and self.activation == "gaussian":
            raise ValueError("Gaussian nodes with a bias_scale of 0 are all constant.")
        if self.init is None or callable(self.init):
            return require_count(self.n_hidden, "n_hidden")
        if not isinstance(self.init, tuple | list) or len(self.init) != 2:
            raise ValueError("init must be a function, or a pair (W, b) of arrays.")
        return np.size(self.init[1])

    def _draw(self, X: Matrix, stacklevel: int = 5) -> None:
        """Set ``weights_`` and ``biases_``, and warn if they saturate on X."""
        n, L = X.shape[1], self._width()
        require_memory(2 * (n + 1) * L, float, f"A layer of {L:,} nodes")
        if self.init is None or callable(self.init):
            rng = check_random_state(self.random_state)
            draw = partial(_own_weights, self.init) if self.init else draw_layer
            W, b = draw(n, L, rng)
            W, b = W * self.weight_scale, b * self.bias_scale
        else:
            W, b = _checked_weights(*self.init, n, L)
        self.weights_, self.biases_ = W, b
        if not self._expects_saturation:
            _warn_if_unresponsive(X, W, b, self.activation, stacklevel)

    def _layer(self, dtype: Any) -> Layer:
        """The function X -> H, computing in the given precision."""
        return Layer(self.weights_, self.biases_, self.activation, dtype)

    def _hidden(self, X: Matrix, dtype: Any) -> np.ndarray:
        """The whole of H at once."""
        N, L = X.shape[0], len(self.biases_)
        require_memory(N * L, dtype, f"H, of {N:,} rows by {L:,} nodes,")
        return self._layer(dtype)(X)


class ELMFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, HiddenLayer):
    """Map each row x to h(x) = g(xW + b), with W and b drawn at random.

    The input is not scaled. If most nodes hardly respond to it, because it is very
    large or very small, ``fit`` warns.

    Parameters
    ----------
    n_hidden : int, default=100
        The number of nodes L. For one seed, the first L nodes are the same at
        every larger width.
    activation : str or callable, default="sigmoid"
        The function g: "sigmoid", "tanh", "sine", "relu", "hardlim", or any
        function of an array. "gaussian" gives radial nodes exp(-b ‖x - w‖²),
        whose centres w are the columns of W.
    weight_scale : float, default=1.0
        W is uniform on (-weight_scale, weight_scale).
    init : (W, b) or callable, default=None
        Given weights of shape (n_features, L) and biases of shape (L,), used as
        they are in place of ``n_hidden``, the two scales and the seed. Or a function
        ``init(shape, rng)`` of W's shape and a RandomState, which returns (W, b), or
        W alone to keep uniform biases. The two scales multiply what it returns.
    random_state : int, RandomState or None, default=None
        The seed of W and b.
    bias_scale : float, default=1.0
        b is uniform on (0, bias_scale).

    Attributes
    ----------
    weights_ : ndarray of shape (n_features, n_hidden)
    biases_ : ndarray of shape (n_hidden,)

    References
    ----------
    Lu, Lin and Mei (2016), "kNN Based on Extreme Learning Machine Feature
    Mapping", Journal of Fudan University (Natural Science), no. 5.
    """

    def fit(self, X: Matrix, y: ArrayLike | None = None) -> Self:
        """Draw the weights for X, of shape (n_samples, n_features)."""
        with all_or_nothing(self):
            self._draw(validate_data(self, X, **INPUT), stacklevel=4)
        self._n_features_out = len(self.biases_)
        return self

    def transform(self, X: Matrix) -> np.ndarray:
        """Return H, of shape (n_samples, n_hidden), in the precision of X."""
        X = self._checked(X)
        return self._hidden(X, X.dtype)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _own_weights(init: Any, n: int, L: int, rng: Any) -> tuple[np.ndarray, np.ndarray]:
    # The biases have a stream of their own, so that they do not depend on W's size.
    b = np.random.RandomState(deepcopy(rng).randint(2**31)).uniform(size=L)
    drawn = init((n, L), rng)
    is_pair = isinstance(drawn, tuple | list) and np.ndim(drawn[0]) == 2
    W, b = drawn if is_pair else (drawn, b)
    return _checked_weights(W, b, n, L)


def _checked_weights(W: Any, b: Any, n: int, L: int) -> tuple[np.ndarray, np.ndarray]:
    W = check_array(W, dtype=float, copy=True, input_name="init W")
    b = np.ravel(b).astype(float)
    if W.shape != (n, L) or len(b) != L or not np.isfinite(b).all():
        raise ValueError(
            f"init needs {L} finite biases and W of shape (n_features, n_hidden) "
            f"= {(n, L)}; there are {len(b)} biases, and W has shape {W.shape}."
        )
    return W, b


def _warn_if_unresponsive(
    X: Matrix, W: np.ndarray, b: np.ndarray, g: Activation, stacklevel: int
) -> None:
    """Judge by a sample of the rows and of the nodes."""
    X = X[:: 1 + X.shape[0] // 64]
    Z = Layer(W[:, :256], b[:256], g, float).net_input(X, matmul)
    flat = np.mean(np.abs(Z) > _FLAT_BEYOND.get(str(g), np.inf))
    # A kink has no width of its own, so for it only the relative change counts.
    size = np.abs(Z).max() if g in ("relu", "hardlim") else 1
    rows_differ = (X[1:] != X[:-1]).sum() > 0
    if flat > 0.5:
        problem, weights = f"{flat:.0%} of the hidden outputs are saturated", "smaller"
    elif np.ptp(Z, axis=0).mean() < _LEAST_RANGE * size and rows_differ:
        problem, weights = "The input varies too little to move the nodes", "larger"
    else:
        return
    warnings.warn(
        f"{problem}. Scale the input, for example with MinMaxScaler, or use "
        f"{weights} weights.",
        SaturationWarning,
        stacklevel=stacklevel,
    )
