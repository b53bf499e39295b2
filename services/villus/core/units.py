"""Sizes, scales and rectangles. `mpp` is microns per pixel."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from villus.core.errors import InputError

Pixels: TypeAlias = NDArray[np.uint8]
"""8-bit sRGB, shaped (height, width, 3)."""
Floats: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]

MIN_MPP = 0.02
MAX_MPP = 100.0
COARSEST_USEFUL_MPP = 2.5
"""Past this no nucleus shows, so no model could use the tiles."""
MAX_TILE_PX = 2048
CROP_STEP_PX = 200

SYNTHETIC_MARK = "Villus synthetic slide"
"""The generator starts each file's description with this."""


class Size(NamedTuple):
    width: int
    height: int


class Scale(NamedTuple):
    mpp_x: float
    mpp_y: float


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    def intersection(self, other: "Box") -> "Box":
        """The common part, which has no area if there is none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))

    def scaled(self, factor_x: float, factor_y: float) -> "Box":
        """The nearest box of at least one pixel in a grid that is finer by these factors."""
        x, y = round(self.x * factor_x), round(self.y * factor_y)
        right, bottom = round(self.right * factor_x), round(self.bottom * factor_y)
        return Box(x, y, max(right - x, 1), max(bottom - y, 1))

    def slices(self, within: "Box | None" = None) -> tuple[slice, slice]:
        """The rows and columns of this box in an array that covers `within`."""
        x, y = (self.x - within.x, self.y - within.y) if within else (self.x, self.y)
        return slice(y, y + self.height), slice(x, x + self.width)

    def grid_cells(self, cell: Size) -> list["Box"]:
        """The cells that this box touches, row by row, in a grid that starts at (0, 0)."""
        return [
            Box(x, y, *cell)
            for y in range(self.y - self.y % cell.height, self.bottom, cell.height)
            for x in range(self.x - self.x % cell.width, self.right, cell.width)
        ]


@dataclass(frozen=True)
class Geometry:
    """The scale and size of a model's tiles. The defaults are the paper's."""

    mpp: float = 0.5
    tile: Size = Size(1360, 1024)  # noqa: RUF009 (a tuple is immutable)

    def __post_init__(self) -> None:
        check_mpp(self.mpp, "the tiles' scale (--target-mpp)")
        if not all(32 <= side <= MAX_TILE_PX for side in self.tile):
            raise InputError(
                f"each side of a tile (--tile) must be from 32 to {MAX_TILE_PX} pixels"
            )


def check_mpp(mpp: float, setting: str) -> None:
    if not MIN_MPP <= mpp <= MAX_MPP:
        raise InputError(
            f"{setting} is {mpp:g} µm per pixel, which no microscope gives. "
            f"It must be from {MIN_MPP:g} to {MAX_MPP:g}; a 20x scan is about 0.5"
        )
