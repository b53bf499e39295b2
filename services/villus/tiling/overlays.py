"""Finds text, arrows and scale bars burnt into a photograph, which an overview blurs away."""

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.units import Box, Flags, Pixels
from villus.tiling.shapes import Ruler, pieces

# The lowest and highest RGB of the colours that camera software draws in and H&E never takes.
_INKS = (
    ((0, 170, 0), (255, 255, 80)),  # yellow and green
    ((0, 170, 0), (80, 255, 255)),  # cyan
    ((200, 0, 0), (255, 30, 30)),  # red
)
_BLACK_SHARE_OF_GLASS = 0.06
_INKED_SHARE_OF_CELL = 0.1
_LETTER_GAP_UM = 28


def inked_cells(pixels: Pixels, glass: NDArray[np.uint8], cells: Box) -> Flags:
    """The mask cells of one tile that hold drawn pixels."""
    black = (0, 0, 0), (int(_BLACK_SHARE_OF_GLASS * glass.min()),) * 3
    inked = np.zeros(pixels.shape[:2], np.uint8)
    for lowest, highest in (black, *_INKS):
        cv2.bitwise_or(inked, cv2.inRange(pixels, np.array(lowest), np.array(highest)), inked)
    if not inked.any():
        return np.zeros((cells.height, cells.width), np.bool_)
    share = cv2.resize(inked, (cells.width, cells.height), interpolation=cv2.INTER_AREA)
    return np.asarray(share > 255 * _INKED_SHARE_OF_CELL)


def blot_out(inked: Flags, ruler: Ruler) -> Flags:
    """A solid box over each word, so that the gap it leaves spells nothing."""
    blots = np.zeros_like(inked)
    if not inked.any():
        return blots
    labels, stats = pieces(ruler.grown(inked, _LETTER_GAP_UM / 2))
    inked_count = np.bincount(labels[inked], minlength=len(stats))
    for label in np.flatnonzero(inked_count >= 6):
        box = Box(*stats[label, :4])
        piece = labels[box.slices()] == label
        # The box around a long arrow or a ring would take sound tissue with it.
        blots[box.slices()] |= piece | (piece.mean() > 0.5)
    return blots
