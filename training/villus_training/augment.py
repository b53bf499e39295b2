"""The paper's augmentation: random crops, each also reflected both ways, under a random gamma."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from villus.core.settings import TrainingSettings
from villus.core.units import Pixels

GAMMA_RANGE = 0.5, 2.0
# As it is, left to right, and top to bottom, in OpenCV's codes.
_FLIPS = (None, 1, 0)


class View(NamedTuple):
    """One training example."""

    place: int
    """Of its tile in the store."""
    x: int
    y: int
    flip: int | None
    gamma: float


def views_per_epoch(tile_count: int, settings: TrainingSettings) -> int:
    return tile_count * settings.crops_per_tile * len(_FLIPS)


def epoch_views(
    places: Sequence[int], settings: TrainingSettings, rng: np.random.Generator
) -> Iterator[View]:
    """One pass over the tiles, in a random order."""
    crops = np.repeat(places, settings.crops_per_tile)
    lefts, tops = (
        rng.integers(side - settings.crop_px, size=len(crops), endpoint=True)
        for side in settings.geometry.tile
    )
    for index in rng.permutation(len(crops) * len(_FLIPS)):
        crop, flip = divmod(int(index), len(_FLIPS))
        # Uniform in its logarithm, so that darkening and lightening are equally likely.
        gamma = float(np.exp(rng.uniform(*np.log(GAMMA_RANGE))))
        yield View(int(crops[crop]), int(lefts[crop]), int(tops[crop]), _FLIPS[flip], gamma)


def render(tile: Pixels, view: View, crop_px: int) -> Pixels:
    curve = (255 * np.linspace(0, 1, 256) ** view.gamma).round().astype(np.uint8)
    crop = cv2.LUT(tile[view.y : view.y + crop_px, view.x : view.x + crop_px], curve)
    return np.asarray(crop if view.flip is None else cv2.flip(crop, view.flip))
