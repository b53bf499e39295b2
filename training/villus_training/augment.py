"""The paper's augmentation (random crops, reflections, gamma and CLAHE), and random stains."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from villus.core.settings import TrainingSettings
from villus.core.units import Pixels
from villus.tiling.stain import REFERENCE, REFERENCE_GLASS, Restain, restainer
from villus.v1.tiling_pb2 import Stain

GAMMA_RANGE = 0.5, 2.0
# As it is, left to right, and top to bottom, in OpenCV's codes.
_FLIPS = (None, 1, 0)
# The paper gives no clip limit.
_CLAHE_LIMITS = 1.0, 4.0
# The most by which each varies, as a natural logarithm.
_DYE_STRENGTH, _DYE_HUE, _GLASS_TINT = 0.35, 0.12, 0.06


class Colouring(NamedTuple):
    gamma: float = 1.0
    clahe_limit: float | None = None
    restain: Restain | None = None


class View(NamedTuple):
    """One training example."""

    place: int
    """Of its tile in the store."""
    x: int
    y: int
    flip: int | None
    colouring: Colouring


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
        colouring = draw_colouring(settings.augmentations, rng)
        yield View(int(crops[crop]), int(lefts[crop]), int(tops[crop]), _FLIPS[flip], colouring)


def render(tile: Pixels, view: View, crop_px: int) -> Pixels:
    crop = recolour(tile[view.y : view.y + crop_px, view.x : view.x + crop_px], view.colouring)
    return np.asarray(crop if view.flip is None else cv2.flip(crop, view.flip))


def draw_colouring(augmentations: Sequence[str], rng: np.random.Generator) -> Colouring:
    return Colouring(
        # Uniform in its logarithm, so that darkening and lightening are equally likely.
        float(np.exp(rng.uniform(*np.log(GAMMA_RANGE)))) if "gamma" in augmentations else 1.0,
        # Half stay as they are, since no tile is equalised when it is served.
        rng.uniform(*_CLAHE_LIMITS) if "clahe" in augmentations and rng.integers(2) else None,
        _draw_stain(rng) if "stain" in augmentations else None,
    )


def recolour(pixels: Pixels, colouring: Colouring) -> Pixels:
    if colouring.restain:
        pixels = colouring.restain(pixels)
    if colouring.clahe_limit:
        lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)
        lab[..., 0] = cv2.createCLAHE(colouring.clahe_limit).apply(lab[..., 0].copy())
        pixels = np.asarray(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB), np.uint8)
    curve = (255 * np.linspace(0, 1, 256) ** colouring.gamma).round().astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, curve), np.uint8)


def _draw_stain(rng: np.random.Generator) -> Restain:
    change = _DYE_STRENGTH * rng.uniform(-1, 1, (2, 1)) + _DYE_HUE * rng.uniform(-1, 1, (2, 3))
    haematoxylin, eosin = np.array([REFERENCE.haematoxylin, REFERENCE.eosin]) * np.exp(change)
    glass = (np.exp(_GLASS_TINT * rng.uniform(-1, 1, 3)) * REFERENCE_GLASS).round().tolist()
    stain = Stain(haematoxylin=haematoxylin, eosin=eosin)
    return restainer(REFERENCE, REFERENCE_GLASS, stain, glass)
