"""Scanners' own formats and DICOM, through OpenSlide."""

import math
import threading
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import openslide
import tifffile

from villus.core.units import Box, Pixels, Scale, Size
from villus.tiling.sources import base
from villus.tiling.sources.base import Description, Level, RecordedScale, Region
from villus.tiling.sources.colour import Alpha, SrgbConverter
from villus.v1 import tiling_pb2

# For formats that state no tile size.
_SALVAGE_PX = 256


class VendorSource:
    """Coordinates count from the corner of the scanned bounds, as QuPath's do."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._reopening = threading.Lock()
        self._corrupt: set[tuple[int, Box]] = set()
        self._slide = self._open()
        self._properties = properties = dict(self._slide.properties)
        self._bounds = _bounds(properties, Size(*self._slide.dimensions))
        base.check_size(Size(self._bounds.width, self._bounds.height))
        profile = self._slide.color_profile
        self._to_srgb = SrgbConverter(
            alpha=Alpha.STRAIGHT, icc_profile=profile.tobytes() if profile else None
        )
        self.description = Description(
            file_format=properties[openslide.PROPERTY_NAME_VENDOR],
            levels=tuple(self._level(downsample) for downsample in self._slide.level_downsamples),
            scale=_scale(properties),
            patient_id=properties.get("dicom.PatientID", "").strip(),
            series_id=properties.get("dicom.SeriesInstanceUID", ""),
        )
        self._check_complete()

    def read(self, level: int, box: Box) -> Region:
        try:
            return Region(self._read(self._slide, level, box), [])
        except openslide.OpenSlideError:
            with self._reopening:
                return self._salvage(level, box)

    def close(self) -> None:
        self._slide.close()

    def _open(self) -> openslide.OpenSlide:
        try:
            return openslide.OpenSlide(self._path)
        except openslide.OpenSlideError as error:
            raise base.damaged() from error

    def _check_complete(self) -> None:
        """OpenSlide opens a file that was cut short, and fails only on reading its end."""
        try:
            for index, ((width, height), _) in enumerate(self.description.levels):
                self._read(self._slide, index, Box(max(width - 2, 0), max(height - 2, 0), 1, 1))
        except openslide.OpenSlideError as error:
            raise base.damaged() from error

    def _level(self, downsample: float) -> Level:
        width, height = self._bounds.width / downsample, self._bounds.height / downsample
        return Level(Size(max(round(width), 1), max(round(height), 1)), downsample)

    def _origin(self, level: int) -> tuple[int, int]:
        downsample = self.description.levels[level].downsample
        return round(self._bounds.x / downsample), round(self._bounds.y / downsample)

    def _read(self, slide: openslide.OpenSlide, level: int, box: Box) -> Pixels:
        downsample = self.description.levels[level].downsample
        left, top = self._origin(level)
        corner = math.ceil((left + box.x) * downsample), math.ceil((top + box.y) * downsample)
        return self._to_srgb(np.asarray(slide.read_region(corner, level, box[2:])))

    def _salvage(self, level: int, box: Box) -> Region:
        """Reads tile by tile, around those that are corrupt."""
        region = Region(base.white(box.width, box.height), [])
        # A handle that has failed once fails for good. Other threads may still be using the
        # shared one, so it is left for the garbage collector to close.
        slide = self._open()
        for tile in box.grid_cells(self._stored_tile(level)):
            part = tile.intersection(box)
            if (level, tile) not in self._corrupt:
                try:
                    region.pixels[part.slices(box)] = self._read_within(slide, level, part)
                    continue
                except openslide.OpenSlideError:
                    self._corrupt.add((level, tile))
                    slide = self._open()
            region.corrupt.append(tile)
            if len(self._corrupt) > base.MAX_CORRUPT_TILES:
                raise base.many_corrupt(len(self._corrupt))
        self._slide = slide
        return region

    def _read_within(self, slide: openslide.OpenSlide, level: int, part: Box) -> Pixels:
        """Reads without touching the next tile, as a fractional downsample otherwise would."""
        spare = 0 if self.description.levels[level].downsample.is_integer() else 1
        inner = Box(part.x, part.y, max(part.width - spare, 1), max(part.height - spare, 1))
        missing = (0, part.height - inner.height), (0, part.width - inner.width), (0, 0)
        return np.pad(self._read(slide, level, inner), missing, mode="edge")

    def _stored_tile(self, level: int) -> Size:
        if self.description.file_format == "leica":
            with tifffile.TiffFile(self._path) as tiff:
                return Size(tiff.pages.first.tilewidth, tiff.pages.first.tilelength)
        names = (f"openslide.level[{level}].tile-{side}" for side in ("width", "height"))
        return Size(*(int(self._properties.get(name, _SALVAGE_PX)) for name in names))


def _bounds(properties: Mapping[str, str], size: Size) -> Box:
    whole = Box(0, 0, *size)._asdict()
    return Box(*(int(properties.get(f"openslide.bounds-{name}", whole[name])) for name in whole))


def _scale(properties: Mapping[str, str]) -> RecordedScale | None:
    names = openslide.PROPERTY_NAME_MPP_X, openslide.PROPERTY_NAME_MPP_Y
    if not all(name in properties for name in names):
        return None
    scale = Scale(*(float(properties[name]) for name in names))
    return RecordedScale(scale, tiling_pb2.SCALE_SOURCE_SCANNER)
