"""What covers each part of a slide."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from villus.core.messages import box_of
from villus.core.units import Box, Pixels, Size
from villus.v1 import tiling_pb2


class Cover(IntEnum):
    """The values of a slide's mask. They are stored, so they never change."""

    GLASS = 0
    TISSUE = 1
    UNSCANNED = 2
    PEN = 3
    DUST = 4
    FOLD = 5
    BLUR = 6
    UNREADABLE = 7


ARTEFACTS = [Cover.PEN, Cover.DUST, Cover.FOLD, Cover.BLUR, Cover.UNREADABLE]


@dataclass(frozen=True)
class Mask:
    """A coarse map of a whole slide."""

    cells: NDArray[np.uint8]
    """A `Cover` for each cell."""
    slide_size: Size

    def cell_box(self, box: Box) -> Box:
        """The cells under a box of slide pixels."""
        rows, columns = self.cells.shape
        return box.scaled(columns / self.slide_size.width, rows / self.slide_size.height)

    def slide_box(self, cells: Box) -> Box:
        rows, columns = self.cells.shape
        return cells.scaled(self.slide_size.width / columns, self.slide_size.height / rows)

    def clip(self, cells: Box) -> Box:
        return cells.intersection(Box(0, 0, self.cells.shape[1], self.cells.shape[0]))

    def under(self, box: Box) -> NDArray[np.uint8]:
        """A copy of the cells under a box of slide pixels. Outside the slide is unscanned."""
        cells = self.cell_box(box)
        inside = self.clip(cells)
        window = np.full((cells.height, cells.width), Cover.UNSCANNED, np.uint8)
        window[inside.slices(cells)] = self.cells[inside.slices()]
        return window

    def counts(self, box: Box) -> NDArray[np.int64]:
        """How many cells of each cover lie under a box, indexed by `Cover`."""
        return np.bincount(self.under(box).ravel(), minlength=len(Cover))


@dataclass(frozen=True)
class Plan:
    """What it takes to cut a slide's tiles."""

    tiling: tiling_pb2.Tiling
    mask: Mask

    @property
    def kept_boxes(self) -> list[Box]:
        kept = (tile for tile in self.tiling.tiles if tile.fate == tiling_pb2.TILE_FATE_KEPT)
        return [box_of(tile.box) for tile in kept]


@dataclass(frozen=True)
class TiledSlide(Plan):
    """All that tiling finds. None of it identifies a patient."""

    overview: Pixels
    """A picture of `tiling.view`, with all but the tissue wiped off."""
