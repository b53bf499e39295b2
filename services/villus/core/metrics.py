"""How right a set of predictions is. Classes are numbered, and -1 is no prediction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from villus.core.intervals import Bootstrap, estimate
from villus.v1.model_pb2 import ClassScores, Estimate, Scores

CALIBRATION_BINS = 10
_SHUFFLES = 4999
# Past this many distinct probabilities, neighbours count as tied in the area under the curve.
_MOST_RANKS = 2000


class Labelled(NamedTuple):
    """Inputs of one kind, such as tiles or cases."""

    truth: NDArray[np.intp]
    probabilities: NDArray[np.float64]
    """Shaped (inputs, classes), and all 0 for an input that got none."""
    patients: NDArray[Any]

    @property
    def called(self) -> NDArray[np.intp]:
        return np.where(self.probabilities.any(axis=1), self.probabilities.argmax(axis=1), -1)


def scores(inputs: Labelled, classes: Sequence[str] = (), healthy: str = "") -> Scores:
    """With figures for each class, if `classes` are named."""
    bootstrap, truth, called = Bootstrap(inputs.patients), inputs.truth, inputs.called
    right, present = truth == called, [truth == number for number in np.unique(truth)]
    accuracy = bootstrap.share(right, np.ones_like(right))
    assert accuracy
    recalls = [bootstrap.sums(right & own) / bootstrap.sums(own) for own in present]
    unseen = np.max([bootstrap.next_patient(own) for own in present], axis=0) / len(present)
    unseen = np.maximum(unseen, bootstrap.next_patient(np.ones_like(right)))
    balanced = estimate(np.mean(recalls, axis=0), unseen)
    found = Scores(
        count=len(truth),
        accuracy=accuracy.value,
        accuracy_interval=accuracy.interval,
        balanced_accuracy=balanced.value,
        balanced_accuracy_interval=balanced.interval,
        classes=[_class_scores(inputs, n, name, bootstrap) for n, name in enumerate(classes)],
    )
    if healthy:
        number = list(classes).index(healthy)
        if missed := bootstrap.share(called == number, truth != number):
            found.false_negative_rate.CopyFrom(missed)
    return found


def chance_p_value(truth: ArrayLike, predicted: ArrayLike) -> float:
    """How often shuffled predictions reach this balanced accuracy. Inputs must be independent."""
    weights, predicted = balancing_weights(truth), np.asarray(predicted)
    observed = np.equal(truth, predicted) @ weights
    rng = np.random.default_rng(0)
    shuffled = (np.equal(truth, rng.permutation(predicted)) @ weights for _ in range(_SHUFFLES))
    return (1 + sum(bool(score >= observed - 1e-9) for score in shuffled)) / (1 + _SHUFFLES)


def balancing_weights(truth: ArrayLike, sizes: ArrayLike = 1) -> NDArray[np.float64]:
    """Weights that sum to 1 and to the same for each class, and follow `sizes` within one."""
    _, classes = np.unique(truth, return_inverse=True)
    weights = np.ones(len(classes)) * np.asarray(sizes)
    totals = np.bincount(classes, weights)
    return np.asarray(weights / (totals[classes] * len(totals)))


def calibration_bins(probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.minimum((probabilities * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)


def _class_scores(inputs: Labelled, number: int, name: str, bootstrap: Bootstrap) -> ClassScores:
    own, called = inputs.truth == number, inputs.called
    found = ClassScores(
        name=name,
        count=int(own.sum()),
        sensitivity=bootstrap.share(called == number, own),
        specificity=bootstrap.share(called != number, ~own),
        called=np.bincount(called[own] + 1, minlength=inputs.probabilities.shape[1] + 1)[1:],
    )
    if own.any() and not own.all():
        probabilities = inputs.probabilities[:, number]
        found.auc.CopyFrom(_area_under_curve(probabilities, own, bootstrap))
        # A model's probabilities are for equally common classes, whatever the cohort's mix.
        weights, bins = (
            balancing_weights(inputs.truth) * (called >= 0),
            calibration_bins(probabilities),
        )
        if weights.any():
            gaps = np.abs(bootstrap.sums(weights * (probabilities - own), bins)).sum(axis=1)
            found.calibration_error.CopyFrom(estimate(gaps / bootstrap.sums(weights)))
    return found


def _area_under_curve(
    probabilities: NDArray[np.float64], own: NDArray[np.bool_], bootstrap: Bootstrap
) -> Estimate:
    distinct, ranks = np.unique(probabilities, return_inverse=True)
    ranks = ranks * min(len(distinct), _MOST_RANKS) // len(distinct)
    positives, negatives = bootstrap.sums(own, ranks), bootstrap.sums(~own, ranks)
    beaten = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    areas = beaten / (positives.sum(axis=1) * negatives.sum(axis=1))
    return estimate(
        areas, np.maximum(bootstrap.next_patient(own), bootstrap.next_patient(~own)) / 2
    )
