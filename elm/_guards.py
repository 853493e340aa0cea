"""What keeps a bad call from doing harm: clear refusals, and fits that undo."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import psutil
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, check_array, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_is_fitted,
    validate_data,
)

#: What `validate_data` lets through: float32 stays, all else becomes float64.
INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class Estimator(BaseEstimator):
    """An estimator of dense or sparse rows."""

    def _checked(self, X: Any) -> Any:
        """Check that the model is fitted, and that X is like its training data."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **INPUT)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@contextmanager
def all_or_nothing(model: object) -> Iterator[None]:
    """Fit inside this, and an error or an interrupt leaves the model as it was."""
    before = vars(model).copy()
    try:
        yield
    except BaseException:
        model.__dict__ = before
        raise


def checked_rows(
    model: Any, X: Any, y: Any, w: Any = None, online: bool = False, **options: Any
) -> tuple[Any, np.ndarray, np.ndarray]:
    """X, its labels or numeric targets y, and its rows' weights w, all checked."""
    X, y = validate_data(model, X, require_present(y, "y"), **options)
    if is_classifier(model):
        check_classification_targets(y)
    else:
        y = y.toarray() if sparse.issparse(y) else y
        y = check_array(y, dtype=float, ensure_2d=False, input_name="y")
    w = _check_sample_weight(w, X, dtype=float, ensure_non_negative=True)
    if (given := getattr(model, "class_weight", None)) is not None:
        w = w * _class_weights(given, y, w, online)
    if not w.any():
        raise ValueError("Every row has a weight of zero.")
    return X, y, w


def _class_weights(given: Any, y: np.ndarray, w: np.ndarray, online: bool) -> Any:
    """The weight that the parameter ``class_weight`` gives to each row."""
    classes, labels = np.unique(y, return_inverse=True)
    if online and isinstance(given, dict):  # it may name classes yet to come
        given = {c: given.get(c, 1.0) for c in classes}
    with np.errstate(divide="ignore"):
        weights = compute_class_weight(given, classes=classes, y=y, sample_weight=w)
    if given == "balanced":  # a class whose rows all weigh nothing
        weights[np.isinf(weights)] = 0
    if not np.all((weights >= 0) & np.isfinite(weights)):
        raise ValueError("class_weight must hold finite numbers >= 0.")
    return weights[labels]


def require_present(values: Any, name: str) -> Any:
    """Return ``values`` if none of them is missing."""
    if values is not None and np.any(pd.isna(values)):
        raise ValueError(f"Input {name} contains NaN or None. Drop those rows.")
    return values


def require_memory(n_entries: int, dtype: Any, what: str) -> None:
    """Refuse, before any work is done, arrays that this machine cannot hold."""
    need = n_entries * np.dtype(dtype).itemsize
    have = psutil.virtual_memory().total
    if need > have:
        raise MemoryError(
            f"{what} needs about {need / 1e9:,.1f} GB of memory, and this machine "
            f"has {have / 1e9:,.1f} GB. Use fewer nodes, rows or features."
        )


def require_count(value: Any, name: str) -> int:
    """Return ``value`` if it is a whole number of at least 1."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
