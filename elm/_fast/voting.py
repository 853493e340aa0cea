"""The vote of `textbook.knn`, for many queries at once."""

import numpy as np

from elm._fast.ranking import Shortlist, distances, rank


def vote(labels: np.ndarray) -> np.ndarray:
    """Each row's commonest label; of tied labels, the one that comes first.

    ``labels`` has shape (n_queries, k), nearest neighbour first.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    codes, each = codes.reshape(labels.shape), np.arange(len(labels))
    support = tally(each[:, None], codes, len(classes))[each[:, None], codes]
    return labels[each, support.argmax(axis=1)]


def tally(query: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """The number of votes that each query has for each class."""
    size = (query.max() + 1) * n_classes
    counts = np.bincount(np.ravel(query * n_classes + labels), minlength=size)
    return counts.reshape(-1, n_classes)


def decide(
    X: np.ndarray,
    labels: np.ndarray,
    Q: np.ndarray,
    pairs: Shortlist,
    reach: np.ndarray | None,
    k: int,
    rounded: bool,
) -> np.ndarray:
    """The vote of each query, ranking only the shortlists whose order matters."""
    query, row = pairs
    counts = tally(query, labels[row], max(labels.max() + 1, 2))
    winners = counts.argmax(axis=1)
    if reach is not None and len(query) > 3 * k * len(Q):
        # Measure only the leader's rivals. Usually all are out of reach, and it wins.
        far = labels[row] != winners[query]
        measured = distances(X, Q, (query[far], row[far]))
        far[far] = measured[measured < np.inf] > reach[query[far]]
        return decide(X, labels, Q, (query[~far], row[~far]), None, k, rounded)
    # The leader wins if it would still lead after losing every surplus row.
    second, most = np.sort(counts, axis=1)[:, -2:].T
    unsure = (most - (counts.sum(axis=1) - k) <= second) & (second > 0)
    if unsure.any():
        kept = unsure[query]
        renumbered = np.cumsum(unsure)[query[kept]] - 1
        _, nearest = rank(X, Q[unsure], (renumbered, row[kept]), k, rounded)
        winners[unsure] = vote(labels[nearest])
    return winners
