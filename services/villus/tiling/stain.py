"""Finds a slide's two dyes (Macenko et al., ISBI 2009), and redraws tiles in other dyes.

Dyes add in optical density, so any change of dyes is one 3x3 matrix there.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.units import Pixels
from villus.v1.tiling_pb2 import Stain

Matrix: TypeAlias = NDArray[np.float64]
Restain: TypeAlias = Callable[[Pixels], Pixels]

REFERENCE = Stain(haematoxylin=(1.1086, 1.4190, 0.8002), eosin=(0.2226, 0.8259, 0.5753))
"""Macenko's usual target. It is fixed, so no cohort has a part in it."""
REFERENCE_GLASS = (240, 240, 240)

_LEAST_DENSITY = 0.15
_LEAST_PIXELS = 200
# Dyes closer than this (in radians) are one dye and noise, which separating them would magnify.
_LEAST_ANGLE = 0.05
# So that a nearly blank slide is not darkened into tissue.
_MOST_GAIN = 3.0
# Strips of this many pixels stay in the processor's cache between the steps.
_STRIP_PIXELS = 24_000


def fit_stain(samples: NDArray[np.uint8], glass: Sequence[int]) -> Stain | None:
    """`samples` are pixels of tissue, channels last. None if they hold too little stain."""
    densities = (np.log(np.add(glass, 1)) - np.log1p(samples.astype(np.float64))).reshape(-1, 3)
    stained = densities[densities[:, 1] > _LEAST_DENSITY]
    if len(stained) < _LEAST_PIXELS:
        return None
    plane = np.linalg.eigh(stained.T @ stained)[1][:, :0:-1]
    plane *= np.sign(plane[:, 0].sum())
    along, across = (stained @ plane).T
    angles = np.percentile(np.arctan2(across, along), [1, 99])
    if angles[1] - angles[0] < _LEAST_ANGLE:
        return None
    dyes = np.stack([np.cos(angles), np.sin(angles)], axis=1) @ plane.T
    dyes = dyes[np.argsort(-dyes[:, 0])]  # Haematoxylin absorbs more red.
    strengths = np.percentile(stained @ np.linalg.pinv(dyes), 99, axis=0)
    usual = np.linalg.norm(dyes_of(REFERENCE), axis=1)
    haematoxylin, eosin = dyes * np.maximum(strengths, usual / _MOST_GAIN)[:, None]
    return Stain(haematoxylin=haematoxylin, eosin=eosin)


def normaliser(stain: Stain, glass: Sequence[int]) -> Restain:
    """To the reference. Without a fitted stain, only the glass's colour changes."""
    return restainer(stain, glass, REFERENCE, REFERENCE_GLASS)


def restainer(
    source: Stain, source_glass: Sequence[int], target: Stain, target_glass: Sequence[int]
) -> Restain:
    """What is neither dye is kept, so that foreign input does not come to look like H&E."""
    matrix = np.linalg.solve(_basis(source), _basis(target)).T
    offset = np.log(np.add(target_glass, 1)) - matrix @ np.log(np.add(source_glass, 1))
    affine = np.column_stack([matrix, offset]).astype(np.float32)
    logs = np.log1p(np.arange(256, dtype=np.float32))

    def restain(tile: Pixels) -> Pixels:
        redrawn = np.empty(tile.shape, np.uint8)
        step = max(_STRIP_PIXELS // tile.shape[1], 1)
        for top in range(0, len(tile), step):
            light = cv2.transform(cv2.LUT(tile[top : top + step], logs), affine)
            np.exp(np.minimum(light, logs[-1], out=light), out=light)
            cv2.convertScaleAbs(light, redrawn[top : top + step], beta=-1)
        return redrawn

    return restain


def dyes_of(stain: Stain) -> Matrix:
    """Haematoxylin and eosin, which are the reference's if the stain could not be fitted."""
    stain = stain if stain.eosin else REFERENCE
    return np.array([stain.haematoxylin, stain.eosin])


def _basis(stain: Stain) -> Matrix:
    dyes = dyes_of(stain)
    neither = np.cross(*dyes)
    return np.vstack([dyes, neither / np.linalg.norm(neither)])
