"""Turns the probabilities of tiles into calibrated ones for a tile, a slide or a case."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from villus.v1.model_pb2 import Calibration, ModelCard
from villus.v1.result_pb2 import TileResult

_LEAST_PROBABILITY = 1e-45  # The least that a network gives in 32 bits.


class Pooled(NamedTuple):
    probabilities: NDArray[np.float64]
    """Not yet calibrated."""
    tile_count: float
    """How many tiles of equal weight they rest on."""


def pool(probabilities: NDArray[Any], attention: NDArray[Any] | None) -> Pooled:
    """The paper takes the mean of the tiles' probabilities. Attention weighs their logits."""
    if attention is None:
        return Pooled(probabilities.mean(axis=0, dtype=np.float64), len(probabilities))
    weights = _softmax(attention.astype(np.float64))
    return Pooled(_softmax(weights @ _logs(probabilities)), float(1 / (weights @ weights)))


def temper(probabilities: NDArray[Any], temperature: float | NDArray[Any]) -> NDArray[np.float64]:
    return _softmax(_logs(probabilities) / temperature)


def temperature_of(tile_count: Any, calibration: Calibration) -> Any:
    """One tile has the tiles' temperature, and many approach the cases'. Unset is 1."""
    tile, case = 1 / (calibration.tile_temperature or 1), 1 / (calibration.case_temperature or 1)
    return 1 / (case + (tile - case) / tile_count)


def pooled_probabilities(tiles: Sequence[TileResult], card: ModelCard) -> dict[str, float]:
    """`tiles` are calibrated, as in a result."""
    if not tiles:
        return {}
    calibrated = np.array([[tile.probabilities[name] for name in card.classes] for tile in tiles])
    raw = temper(calibrated, 1 / temperature_of(1, card.calibration))
    weighed = tiles[0].HasField("attention")
    pooled = pool(raw, np.array([tile.attention for tile in tiles]) if weighed else None)
    shares = temper(pooled.probabilities, temperature_of(pooled.tile_count, card.calibration))
    return dict(zip(card.classes, shares.tolist(), strict=True))


def _logs(probabilities: NDArray[Any]) -> NDArray[np.float64]:
    return np.log(np.maximum(probabilities.astype(np.float64), _LEAST_PROBABILITY))


def _softmax(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
