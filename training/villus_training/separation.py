"""How well one factor alone tells the patients of two classes apart."""

import statistics
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from villus.core.folds import assign_folds
from villus.core.metrics import balancing_weights
from villus.core.units import Floats

# A number can order a few patients by class through luck.
_MAX_P_VALUE = 0.01
_FOLDS = 5

Values = Mapping[str, list[Any]]
"""For each patient of one class, the factor's value for each slide."""


class Separation(NamedTuple):
    balanced_accuracy: float
    beyond_luck: bool


def widest_gap(first: Values, second: Values) -> NDArray[np.float64]:
    """Between their quartiles, since a class of two laboratories may share another's median."""
    a, b = (
        np.percentile(np.concatenate([*own.values()]), [25, 50, 75], axis=0)
        for own in (first, second)
    )
    return np.asarray(np.abs(a - b).max(axis=0))


def by_category(first: Values, second: Values) -> Separation:
    """Luck is no excuse here: a network can learn two sites from a patient of each."""
    a, b = (Counter(v for found in own.values() for v in set(found)) for own in (first, second))
    # Being left blank may itself follow class, but blanks in both must not hide what is known.
    known = (Counter({value: n for value, n in own.items() if value != ""}) for own in (a, b))
    return Separation(1 - min(_overlap(a, b), _overlap(*known)) / 2, beyond_luck=True)


def _overlap(a: Counter[Any], b: Counter[Any]) -> float:
    return sum(min(a[value] / a.total(), b[value] / b.total()) for value in a) if a and b else 1


def by_threshold(first: Values, second: Values) -> Separation:
    a, b = ([statistics.median(found) for found in own.values()] for own in (first, second))
    with warnings.catch_warnings(action="ignore"):  # That it turns to the asymptotic p-value.
        test = stats.ks_2samp(a, b)
    return Separation((1 + test.statistic) / 2, test.pvalue < _MAX_P_VALUE)


def by_classifier(first: Values, second: Values) -> Separation:
    if min(len(first), len(second)) < 2:
        return Separation(0.5, beyond_luck=False)
    sides = ("a", first), ("b", second)
    examples = {(patient, side): found for side, own in sides for patient, found in own.items()}

    def separate(classifier: Callable[[], Any]) -> Separation:
        truth, called = cross_predict(examples, classifier)
        table = [[np.sum((truth == row) & (called == column)) for column in "ab"] for row in "ab"]
        p_value = stats.fisher_exact(table, alternative="greater").pvalue
        return Separation((truth == called) @ balancing_weights(truth), p_value < _MAX_P_VALUE)

    # No plane parts a class from two laboratories whose stains lie on either side of its own.
    return max(separate(regression), separate(lambda: SVC(C=3, class_weight="balanced")))


def regression() -> Any:
    return LogisticRegression(class_weight="balanced", max_iter=1000)


def cross_predict(
    examples: Mapping[tuple[str, str], Iterable[Floats]], classifier: Callable[[], Any]
) -> tuple[NDArray[np.str_], NDArray[np.str_]]:
    """The true and the predicted kind of each pair of a patient and a kind, in folds by patient."""
    values = np.array([np.mean(list(found), axis=0) for found in examples.values()])
    truth = np.array([kind for _, kind in examples])
    fold_of = assign_folds(examples, _FOLDS, seed=0)
    folds, called = np.array([fold_of[patient] for patient, _ in examples]), np.full_like(truth, "")
    for held in (folds == fold for fold in np.unique(folds)):
        if len(set(truth[~held])) > 1:
            fitted = make_pipeline(StandardScaler(), classifier()).fit(values[~held], truth[~held])
            called[held] = fitted.predict(values[held])
    return truth, called
