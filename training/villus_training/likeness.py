"""Recognises an image that was saved again, resized, recoloured, turned or reflected."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.units import Flags, Pixels

_SIDE = 16
_LEAST_AGREEMENT = 0.88
_ROWS_AT_ONCE = 256


def likeness(overview: Pixels) -> Flags:
    """The signs of the picture's lowest 16x16 frequencies."""
    small = cv2.resize(overview[..., 1], (4 * _SIDE,) * 2, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.dct(small.astype(np.float32))[:_SIDE, :_SIDE] > 0)


def alike_pairs(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """The places of each pair of likenesses, one from either stack, that show the same image."""
    signs, others = (np.where(stack, 1, -1).astype(np.float32) for stack in (first, second))
    # A reflection changes the sign of the odd frequencies along its axis.
    odd = (-1) ** np.arange(_SIDE)
    flips = 1, odd, odd[:, None], odd * odd[:, None]
    turned = np.stack([each * flip for each in (signs, signs.swapaxes(1, 2)) for flip in flips])
    flat = turned.reshape(len(turned), len(signs), -1).astype(np.float32)
    for start in range(0, len(signs), _ROWS_AT_ONCE):
        products = flat[:, start : start + _ROWS_AT_ONCE] @ others.reshape(len(others), -1).T
        agreement = (products.max(axis=0) / _SIDE**2 + 1) / 2
        yield from ((start + a, b) for a, b in np.argwhere(agreement >= _LEAST_AGREEMENT).tolist())
