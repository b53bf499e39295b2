"""How right a set of predictions is. Classes are numbered, and -1 is no prediction."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from villus.v1.model_pb2 import Scores

_SHUFFLES = 4999


def scores(truth: ArrayLike, predicted: ArrayLike) -> Scores:
    right = np.equal(truth, predicted)
    balanced = float(right @ _balancing_weights(truth))
    return Scores(count=right.size, accuracy=float(right.mean()), balanced_accuracy=balanced)


def chance_p_value(truth: ArrayLike, predicted: ArrayLike) -> float:
    """How often shuffled predictions reach this balanced accuracy. Inputs must be independent."""
    weights, predicted = _balancing_weights(truth), np.asarray(predicted)
    observed = np.equal(truth, predicted) @ weights
    rng = np.random.default_rng(0)
    shuffled = (np.equal(truth, rng.permutation(predicted)) @ weights for _ in range(_SHUFFLES))
    return (1 + sum(bool(score >= observed - 1e-9) for score in shuffled)) / (1 + _SHUFFLES)


def _balancing_weights(truth: ArrayLike) -> NDArray[np.float64]:
    """Weights that sum to 1, and to the same for each class."""
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return np.asarray(1 / (counts[classes] * len(counts)))
