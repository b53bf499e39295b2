"""95% intervals that count patients, and not their tiles or cases, as independent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from villus.v1.model_pb2 import Estimate, Interval

_DRAWS = 2000


class Bootstrap:
    """The Bayesian bootstrap: each draw gives every patient a random weight."""

    def __init__(self, patients: NDArray[Any]) -> None:
        """`patients` names the patient of each input."""
        _, self._patient = np.unique(patients, return_inverse=True)
        rng = np.random.default_rng(0)
        self._weights = rng.standard_exponential((1 + _DRAWS, self._patient.max(initial=0) + 1))
        self._weights[0] = 1
        self._next_weight = rng.standard_exponential(_DRAWS)

    def sums(self, values: NDArray[Any], bins: NDArray[Any] | None = None) -> NDArray[np.float64]:
        """The total of the inputs' values as they are, and then in each draw; by bin if given."""
        width = 1 if bins is None else int(bins.max()) + 1
        cells = self._patient * width + (0 if bins is None else bins)
        by_patient = np.bincount(cells, values, self._weights.shape[1] * width).reshape(-1, width)
        return np.asarray(self._weights @ (by_patient[:, 0] if bins is None else by_patient))

    def next_patient(self, among: NDArray[np.bool_]) -> NDArray[np.float64]:
        """In each draw, the share that one more patient would have among these inputs'."""
        present = self._weights[1:] @ (np.bincount(self._patient, among) > 0)
        return np.asarray(self._next_weight / (self._next_weight + present))

    def share(self, hits: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate | None:
        if not among.any():
            return None
        return estimate(self.sums(hits & among) / self.sums(among), self.next_patient(among))


def estimate(values: NDArray[np.float64], unseen: NDArray[np.float64] | float = 0.0) -> Estimate:
    """Of a score from 0 to 1, given as `Bootstrap.sums` orders it.

    The ends suppose that the `unseen` share scores 0, and 1. Without that, five patients who were
    all recognised would prove 100%. With one input a patient it is Clopper and Pearson's interval.
    """
    value, kept = float(values[0]), values[1:] * (1 - unseen)
    low, high = np.percentile(kept, 2.5), np.percentile(kept + unseen, 97.5)
    return Estimate(value=value, interval=Interval(low=min(low, value), high=max(high, value)))
