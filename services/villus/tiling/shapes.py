"""Filters on an overview, with their sizes in microns."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.units import Flags, Floats


@dataclass(frozen=True)
class Ruler:
    """The filters at one scale."""

    mpp: float

    def window(self, width_um: float) -> int:
        """The nearest odd number of pixels."""
        return 2 * int(width_um / self.mpp / 2) + 1

    def mean(self, values: Floats, width_um: float) -> Floats:
        side = max(self.window(width_um), 3)
        return np.asarray(cv2.blur(values, (side, side)))

    def majority(self, flags: Flags, width_um: float) -> Flags:
        return self.mean(flags.astype(np.float32), width_um) > 0.5

    def grown(self, flags: Flags, by_um: float) -> Flags:
        return self._morph(flags, cv2.MORPH_DILATE, max(2 * by_um, 2 * self.mpp))

    def opened(self, flags: Flags, width_um: float) -> Flags:
        """Without the parts that are narrower than this."""
        return self._morph(flags, cv2.MORPH_OPEN, width_um)

    def closed(self, flags: Flags, width_um: float) -> Flags:
        """Without the gaps that are narrower than this."""
        return self._morph(flags, cv2.MORPH_CLOSE, width_um)

    def area_mm2(self, flags: Flags) -> float:
        return int(np.count_nonzero(flags)) * (self.mpp / 1000) ** 2

    def larger_than(self, flags: Flags, area_mm2: float) -> Flags:
        """The connected pieces of at least this area."""
        labels, stats = pieces(flags)
        large = stats[:, cv2.CC_STAT_AREA] * (self.mpp / 1000) ** 2 >= area_mm2
        return np.asarray(large[labels] & flags)

    def wider_than(self, flags: Flags, width_um: float) -> Flags:
        """Like `opened`, and far faster for a width of millimetres."""
        radius = width_um / self.mpp / 2
        if np.count_nonzero(flags) < 3 * radius**2:
            return np.zeros_like(flags)
        depth = cv2.distanceTransform(np.pad(flags, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
        from_core = cv2.distanceTransform((depth < radius).view(np.uint8), cv2.DIST_L2, 5)
        return np.asarray(from_core <= radius) & flags

    def _morph(self, flags: Flags, operation: int, width_um: float) -> Flags:
        if not flags.any():
            return flags.copy()
        side = self.window(width_um)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        return np.asarray(cv2.morphologyEx(flags.view(np.uint8), operation, disc)).view(np.bool_)


def pieces(flags: Flags) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each pixel's piece, where 0 is the rest, and each piece's x, y, width, height and area."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(flags.view(np.uint8))
    return np.asarray(labels), np.asarray(stats)


def touching(flags: Flags, seeds: Flags) -> Flags:
    """The connected pieces of `flags` that hold a seed."""
    if not (flags & seeds).any():
        return np.zeros_like(flags)
    labels, stats = pieces(flags)
    seeded = np.zeros(len(stats), np.bool_)
    seeded[labels[flags & seeds]] = True
    return np.asarray(seeded[labels])
