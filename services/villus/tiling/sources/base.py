"""What every container offers, and the refusals that all of them share."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from villus.core.errors import InputError
from villus.core.units import MIN_MPP, Box, Pixels, Scale, Size
from villus.v1 import tiling_pb2

# Three times a whole glass slide at 40x.
MAX_SLIDE_PIXELS = 100_000_000_000
MAX_SIDE_PX = 1_000_000
# A stored tile or strip has to be decoded whole.
MAX_PIECE_BYTES = 128_000_000
MAX_CORRUPT_TILES = 100
# Resolution tags often hold a print setting. 2400 dpi, the finest in use, is 10.6 µm per pixel.
MAX_TAGGED_MPP = 10.0


class Level(NamedTuple):
    size: Size
    downsample: float


class RecordedScale(NamedTuple):
    scale: Scale
    source: tiling_pb2.ScaleSource

    @property
    def is_possible(self) -> bool:
        tagged = self.source == tiling_pb2.SCALE_SOURCE_RESOLUTION_TAG
        coarsest = MAX_TAGGED_MPP if tagged else 5 * MAX_TAGGED_MPP
        return all(MIN_MPP <= mpp <= coarsest for mpp in self.scale)


@dataclass(frozen=True)
class Description:
    file_format: str
    levels: tuple[Level, ...]
    """Finest first."""
    scale: RecordedScale | None
    synthetic: bool = False
    patient_id: str = ""
    """Only for telling whether two slides are of one patient. It must reach no output."""
    series_id: str = ""
    """What the files of one slide have in common, where it has several."""


class Region(NamedTuple):
    pixels: Pixels
    """White wherever nothing was scanned or could be read."""
    corrupt: list[Box]
    """The stored tiles that could not be read."""


class Source(Protocol):
    """An open container. Several threads may read at once."""

    description: Description

    def read(self, level: int, box: Box) -> Region:
        """Reads a box that lies within the level. All boxes are in that level's pixels."""

    def close(self) -> None: ...


def white(width: int, height: int) -> Pixels:
    return np.full((height, width, 3), 255, np.uint8)


def tagged_scale(x_per_unit: float, y_per_unit: float, unit_um: float) -> RecordedScale | None:
    if x_per_unit <= 0 or y_per_unit <= 0:
        return None
    scale = Scale(unit_um / x_per_unit, unit_um / y_per_unit)
    return RecordedScale(scale, tiling_pb2.SCALE_SOURCE_RESOLUTION_TAG)


def check_size(size: Size, max_pixels: int = MAX_SLIDE_PIXELS) -> None:
    if min(size) < 1:
        raise damaged()
    if size.width * size.height > max_pixels or max(size) > MAX_SIDE_PX:
        raise InputError(
            f"the image is {size.width} × {size.height} pixels, past the limit of "
            f"{max_pixels / 1e6:,.0f} megapixels and {MAX_SIDE_PX:,} a side for this kind of file. "
            "Export the biopsy alone, as a tiled TIFF"
        )


def truncated() -> InputError:
    return InputError("the file is truncated: it ends before its image does. Copy it again")


def damaged() -> InputError:
    return InputError(
        "the file is damaged or truncated, or a file that belongs with it is missing. "
        "Copy or export the whole slide again"
    )


def transparent() -> InputError:
    return InputError("the image is wholly transparent. Export it again without an alpha channel")


def many_corrupt(count: int) -> InputError:
    return InputError(
        f"at least {count} of its stored tiles are corrupt, which is too many to skip. "
        "Copy or scan the slide again"
    )


def not_brightfield(what: str) -> InputError:
    return InputError(
        f"the image is {what}, not H&E brightfield. Give a colour image of an H&E section"
    )
