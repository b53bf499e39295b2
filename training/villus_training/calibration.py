"""Fits the temperatures that make a model's probabilities mean what they say."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from villus.core.metrics import balancing_weights
from villus.inference.pooling import pool, temper, temperature_of
from villus.v1.model_pb2 import Calibration
from villus_training.cohort_slides import by_case
from villus_training.learner import Predicted

_TEMPERATURES = 0.1, 100.0


class Calibrated(NamedTuple):
    calibration: Calibration
    case_loss: float
    """The cross-entropy of the cases, once calibrated."""


def calibrate(unseen: Predicted, classes: Sequence[str]) -> Calibrated:
    """For equally common classes, since a cohort's mix is seldom a clinic's."""
    cases = by_case(list(unseen))
    truth = np.array([list(classes).index(slides[0].case.label) for slides in cases])
    tiles = [np.concatenate([unseen[slide].probabilities for slide in slides]) for slides in cases]
    pooled = []
    for slides, probabilities in zip(cases, tiles, strict=True):
        parts = [part for slide in slides if (part := unseen[slide].attention) is not None]
        pooled.append(pool(probabilities, np.concatenate(parts) if parts else None))
    # One more patient, of any class: a few who were all recognised do not prove certainty.
    people = len({slide.person for slide in unseen})
    targets = (people * np.eye(len(classes))[truth] + 1 / len(classes)) / (people + 1)
    weighted = targets * balancing_weights(truth)[:, None]

    counts = np.array([len(found) for found in tiles])
    tile, _ = _best(np.concatenate(tiles), np.repeat(weighted / counts[:, None], counts, 0), float)
    worth = np.array([[case.tile_count] for case in pooled])

    def by_worth(case: float) -> Any:
        return temperature_of(worth, Calibration(tile_temperature=tile, case_temperature=case))

    case, loss = _best(np.stack([case.probabilities for case in pooled]), weighted, by_worth)
    # Cases of one tile say nothing about cases of many.
    case = case if np.mean(worth > 1.5) >= 0.25 else tile
    return Calibrated(Calibration(tile_temperature=tile, case_temperature=case), loss)


def _best(
    probabilities: NDArray[Any], targets: NDArray[Any], temperatures: Callable[[float], Any]
) -> tuple[float, float]:
    def loss(logarithm: float) -> float:
        tempered = temper(probabilities, temperatures(np.exp(logarithm)))
        return float(-(targets * np.log(tempered.clip(1e-300))).sum())

    best = minimize_scalar(loss, bounds=np.log(_TEMPERATURES), method="bounded")
    return float(np.exp(best.x)), float(best.fun)
