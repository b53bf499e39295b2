"""How far a slide's tiles lie from those that a model was trained on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray


@dataclass(frozen=True)
class Novelty:
    """A Gaussian over a power of the training tiles' features."""

    mean: NDArray[Any]
    whitening: NDArray[Any]
    power: NDArray[Any] = field(default_factory=lambda: np.array([0.5]))

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Novelty":
        return cls(**safetensors.numpy.load(stored))

    def to_bytes(self) -> bytes:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        return safetensors.numpy.save(arrays)

    def of_slide(self, features: NDArray[Any]) -> float:
        """The median Mahalanobis distance of its tiles, scaled so that training's is about 1."""
        whitened = (features**self.power - self.mean) @ self.whitening
        return float(np.median(np.sqrt((whitened**2).mean(axis=1))))
