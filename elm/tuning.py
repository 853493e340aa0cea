"""ELMs that take raw features, and choose their own layer and ridge."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MultiOutputMixin,
    RegressorMixin,
    is_classifier,
)
from sklearn.model_selection import GroupKFold, PredefinedSplit, check_cv
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from elm._fast.solver import peak_entries
from elm._guards import (
    all_or_nothing,
    checked_rows,
    require_count,
    require_memory,
    require_present,
)
from elm._trials import KINDS, NODES, Fold, Trial, Trials, draw
from elm.estimators import ELMClassifier, ELMRegressor, temperature
from elm.features import Seed

#: The most rows on which layers are compared, and the folds that they are cut into.
_TRIAL_ROWS, _FOLDS = 5000, 5
#: With so many rows for each feature, the relevances cannot fit much of the noise.
_PLENTY = 10
#: Rows look dependent if blocks have so many times the error, and at least this much.
_VASTLY, _HARMFUL = 10, 0.01


class DependenceWarning(UserWarning):
    """The rows look dependent, and neither ``cv`` nor ``groups`` was given."""


@dataclass(eq=False, repr=False)
class _TunedELM(BaseEstimator):
    """Standardise, compare a few layers on held-out rows, and fit the best."""

    n_hidden: int = 1000
    random_state: Seed = None
    _: KW_ONLY
    cv: Any = None

    __metadata_request__fit = {"groups": True}  # as scikit-learn's group splitters do

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Fit the dense, unscaled X, of shape (n_samples, n_features), to y.

        ``groups`` has a label for each row, such as its patient. Rows of one group
        are never on both sides of a split.
        """
        with all_or_nothing(self):
            X, y, w = self._check(X, y, sample_weight)
            Z, self.mean_, self.scale_ = _standardised(X, w)
            rng = check_random_state(self.random_state)
            seed = rng.randint(2**31)
            rows = np.sort(rng.permutation(np.flatnonzero(w))[:_TRIAL_ROWS])
            T = self._targets(y[rows], w[rows])
            folds = self._folds(X, y, groups, rows, seed)
            trials = Trials(Z[rows], T, w[rows], folds, min(self.n_hidden, NODES), seed)
            tried, best, relevances = trials.search()
            self.cv_results_ = _table(tried)
            self.weight_scale_, self.relevance_ = best.kind[1], relevances.mean(axis=0)
            independent = self.cv is None and groups is None
            if independent:
                _warn_if_dependent(trials, best, self.relevance_, is_classifier(self))

            wide = replace(trials, L=self.n_hidden).judge(best.kind, relevances)
            alpha = wide.alpha * w.sum() / trials.w.sum()  # from the sample to all rows
            # Leave-one-out can use every row, but the relevances have seen them all.
            plenty = np.count_nonzero(w) >= _PLENTY * Z.shape[1]
            estimator: Any = ELMClassifier if is_classifier(self) else ELMRegressor
            model = estimator(
                self.n_hidden,
                "tanh",
                init=draw(self.relevance_, self.n_hidden, best.kind, seed),
                alpha="auto" if independent and plenty else alpha,
                fit_intercept=True,
            )
            model._expects_saturation = True
            self.estimator_, self.alpha_ = model.fit(Z, y, w).compact(), model.alpha_
            if is_classifier(self):
                tested = np.concatenate([test for _, test in folds])
                outputs, Y = np.vstack(wide.outputs), T[tested] > 0
                unseen = temperature(outputs, Y, trials.w[tested], caution=1)
                self.estimator_.temperature_ = max(unseen, model.temperature_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the chosen model's predictions."""
        Z = self._scaled(X)
        return self.estimator_.predict(Z)

    def _folds(
        self, X: np.ndarray, y: np.ndarray, groups: Any, rows: np.ndarray, seed: int
    ) -> list[Fold]:
        """The splits, as places among the sampled ``rows``."""
        if groups is not None:
            groups = column_or_1d(require_present(groups, "groups"))
            check_consistent_length(X, groups)
            groups = pd.factorize(groups, sort=True)[0]
        if self.cv is None:
            # Copies of a row stay together, or memorising would look like skill.
            same = X[rows] if groups is None else groups[rows]
            names, group = np.unique(same, axis=0, return_inverse=True)
            if len(names) == 1 and groups is None:  # then every layer fits alike
                return [(np.arange(len(rows)), np.arange(len(rows)))]
            if len(names) == 1:
                raise ValueError("All rows are in one group, so none can be held out.")
            part = np.random.RandomState(seed).permutation(len(names)) % _FOLDS
            return list(PredefinedSplit(part[group.ravel()]).split())
        grouped = groups is not None and isinstance(self.cv, Integral)
        cv = GroupKFold(self.cv) if grouped else self.cv
        splitter = check_cv(cv, y, classifier=is_classifier(self))
        folds, place = [], np.full(len(X), -1)
        place[rows] = np.arange(len(rows))
        for split in splitter.split(X, y, groups):
            train, test = (place[side][place[side] >= 0] for side in split)
            if groups is not None:  # the splitter may know nothing of groups
                train = train[~np.isin(groups[rows[train]], groups[split[1]])]
            if is_classifier(self):  # no layer can know a class that it has not seen
                test = test[np.isin(y[rows[test]], y[rows[train]])]
            if len(train) and len(test):
                folds.append((train, test))
        if not folds:
            raise ValueError(
                "No split of cv leaves rows both to train and to test on. A test row "
                "counts only if its class is among the training rows."
            )
        return folds

    def _check(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
        several = isinstance(self, MultiOutputMixin)
        X, y, w = checked_rows(self, X, y, sample_weight, multi_output=several)
        L = require_count(self.n_hidden, "n_hidden")
        entries = 6 * X.shape[1] * L + peak_entries(min(len(X), _TRIAL_ROWS), L, "auto")
        require_memory(entries, float, f"A layer of {L:,} nodes")
        return X, y, w

    def _scaled(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return (validate_data(self, X, reset=False) - self.mean_) / self.scale_

    def _targets(self, y: np.ndarray, w: np.ndarray) -> np.ndarray:
        """T: -1 and +1 for each class, or else the standardised targets."""
        if is_classifier(self):
            return np.where(y[:, None] == np.unique(y), 1.0, -1.0)
        return _standardised(y.reshape(len(y), -1), w)[0]


class ELMRegressorCV(MultiOutputMixin, RegressorMixin, _TunedELM):
    """An `ELMRegressor` that needs no scaler and no tuning.

    It standardises the features, and fits tanh nodes with an intercept. A round tries
    two layers whose nodes see all features, and two whose nodes see two features each.
    The next round favours the features that the better of each two used. Held-out rows
    choose the layer, the ridge and the number of rounds, which is at most four.
    Only with independent rows, ten or more for each feature, does leave-one-out choose
    the ridge. Past 5,000 rows it chooses on a sample, then fits all. It keeps no rows.

    Parameters
    ----------
    n_hidden : int, default=1000
        The width of the model. The rounds use at most 300 nodes.
    random_state : int, RandomState or None, default=None
    cv : int, splitter, iterable of splits or None, default=None
        How rows are held out, as in scikit-learn. None deals the rows, or the
        ``groups`` given to `fit`, into five folds at random. That takes them to be
        independent, so for a series give ``TimeSeriesSplit()`` or ``KFold()``.

    Attributes
    ----------
    weight_scale_, alpha_ : float
        The chosen scale, which is the typical size of w · x, and the chosen ridge.
    relevance_ : ndarray of shape (n_features,)
        How much the nodes favour each feature.
    cv_results_ : dict of ndarray
        The round, sparse, weight_scale, alpha and error of each layer tried, on
        standardised targets. These errors guided the choice, so they flatter as scores.
    mean_, scale_ : ndarray of shape (n_features,)
    estimator_ : ELMRegressor
        The chosen model, whose input is ``(X - mean_) / scale_``.
    """


@dataclass(eq=False, repr=False)
class ELMClassifierCV(ClassifierMixin, _TunedELM):
    """An `ELMClassifier` that needs no scaler and no tuning, as `ELMRegressorCV`.

    Parameters
    ----------
    n_hidden, random_state, cv
        As for `ELMRegressorCV`. The rows held out also calibrate the probabilities.
    class_weight : dict, "balanced" or None, default=None
        As for `ELMClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    weight_scale_, alpha_, relevance_, cv_results_, mean_, scale_, estimator_
        As for `ELMRegressorCV`.
    """

    _: KW_ONLY
    class_weight: dict[Any, float] | str | None = None

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the outputs, a column per class; of two, the second's alone."""
        Z = self._scaled(X)
        return self.estimator_.decision_function(Z)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return probabilities, of shape (n_samples, n_classes)."""
        Z = self._scaled(X)
        return self.estimator_.predict_proba(Z)


def _standardised(X: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, ...]:
    """(X - mean) / scale, the mean and the scale, for columns of any size."""
    # Measured from one of its own values, a constant column is exactly zero.
    origin, share = X[w.argmax()].astype(float), w / w.sum()
    Z = X - origin
    Z[w == 0] = 0
    size = np.maximum(Z.max(axis=0), -Z.min(axis=0))
    Z /= np.where(size, size, 1)  # so that no square overflows
    mean = share @ Z
    Z -= mean
    spread = np.sqrt(np.einsum("i,ij,ij->j", share, Z, Z))
    Z /= np.where(size, spread, 1)
    return Z, origin + mean * size, np.where(size, spread * size, 1)


def _table(tried: list[Trial]) -> dict[str, np.ndarray]:
    names = "round", "sparse", "weight_scale", "alpha", "error"
    rows = [
        (i // len(KINDS), *t.kind, t.alpha, t.errors.mean())
        for i, t in enumerate(tried)
    ]
    return dict(zip(names, np.transpose(rows), strict=True))


def _warn_if_dependent(
    trials: Trials, best: Trial, relevance: np.ndarray, classes: bool
) -> None:
    """Hold out blocks of neighbouring rows, and see if the error soars."""
    # A block takes its share of each class, lest a sorted class be held out whole.
    member = trials.T > 0 if classes else np.ones((len(trials.T), 1))
    place = np.sum(member * (member.cumsum(axis=0) - 1) / member.sum(axis=0), axis=1)
    blocks = list(PredefinedSplit(np.floor(place * _FOLDS)).split())
    steps = np.diff(trials.T, axis=0)
    by_target = np.any((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))
    if len(blocks) < _FOLDS or (by_target and not classes):
        return
    relevances = np.tile(relevance, (_FOLDS, 1))
    by_block = replace(trials, folds=blocks).judge(best.kind, relevances, best.alpha)
    if np.median(by_block.errors) > max(_VASTLY * best.errors.mean(), _HARMFUL):
        warnings.warn(
            "The rows look dependent, as in a time series or with repeated subjects: "
            "blocks of rows are predicted far worse than scattered ones, so the "
            "model may be overfitted. Give cv, such as TimeSeriesSplit(), or pass "
            "groups to fit.",
            DependenceWarning,
            stacklevel=3,
        )
