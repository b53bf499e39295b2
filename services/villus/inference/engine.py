"""What runs a model's network."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from villus.core.units import Floats, Pixels


class Prediction(NamedTuple):
    """For one tile."""

    probabilities: Floats
    """Not yet calibrated."""
    features: Floats
    attention: float | None = None


class Engine(Protocol):
    device: str

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        """In order, and holding only a few tiles at a time."""
