"""JPEG, PNG and untiled TIFF, through libvips.

These decode only from the top down. libvips does that once, into memory or, for a large
image, into a temporary file that it unlinks at once.
"""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
import simplejpeg

from villus.core.errors import InputError
from villus.core.units import Box, Size
from villus.tiling.sources import base, jpeg
from villus.tiling.sources.base import Description, Level, RecordedScale, Region
from villus.tiling.sources.colour import Alpha, SrgbConverter, opaque_level, white_level

MAX_PHOTO_PIXELS = 4_000_000_000
# A progressive JPEG or an interlaced PNG has to be held whole.
MAX_INTERLACED_PIXELS = 100_000_000
# libvips reports this, 72 dpi, for a file that states no resolution.
_DEFAULT_PX_PER_MM = 72 / 25.4
_SAMPLE_SIDE_PX = 1000

# Its cache of operations would keep each closed slide's pixels.
pyvips.cache_set_max(0)


class PhotoSource:
    def __init__(self, path: Path, file_format: str, tiff: Description | None = None) -> None:
        """For a TIFF, `tiff` is what tifffile found in the metadata."""
        if file_format == "jpeg" and jpeg.is_unusual(np.memmap(path, mode="r").data):
            raise InputError(
                "lossless, arithmetic and 12-bit JPEG are not supported. Save it as PNG or TIFF"
            )
        try:
            image = _load(path, file_format)
            self._image, self._to_srgb = _with_converter(image)
            pyvips.Region.new(self._image).fetch(image.width - 1, image.height - 1, 1, 1)
        except pyvips.Error as error:
            raise (
                base.truncated() if _ends_early(path, file_format) else base.damaged()
            ) from error
        if file_format == "jpeg":
            _check_jpeg_stream(path)
        levels = (Level(Size(image.width, image.height), 1.0),)
        self.description = (
            replace(tiff, levels=levels)
            if tiff
            else Description(file_format, levels, _scale(image))
        )

    def read(self, level: int, box: Box) -> Region:
        try:
            fetched = pyvips.Region.new(self._image).fetch(*box)
        except pyvips.Error as error:
            raise base.damaged() from error
        samples = np.frombuffer(fetched, pyvips.vimage.FORMAT_TO_TYPESTR[self._image.format])
        return Region(self._to_srgb(samples.reshape(box.height, box.width, -1)), [])

    def close(self) -> None:
        self._image = None


def _load(path: Path, file_format: str) -> Any:
    # libvips would take brackets in a name for options, and pyvips takes only UTF-8 names.
    with path.open("rb") as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
    # libjpeg only warns of corrupt data, and goes on with wrong pixels.
    strictness = "warning" if file_format == "jpeg" else "error"
    loader = {"jpeg": "jpegload_source", "png": "pngload_source"}.get(
        file_format, "tiffload_source"
    )
    options = {"unlimited": True} if loader == "tiffload_source" else {}
    image = pyvips.Operation.call(loader, source, fail_on=strictness, **options)
    limit = MAX_INTERLACED_PIXELS if image.get_typeof("interlaced") else MAX_PHOTO_PIXELS
    base.check_size(Size(image.width, image.height), limit)
    return image


def _with_converter(image: Any) -> tuple[Any, SrgbConverter]:
    if image.bands < 3:
        raise base.not_brightfield("greyscale")
    profile = image.get("icc-profile-data") if image.get_typeof("icc-profile-data") else None
    if image.interpretation in ("lab", "labq", "labs"):
        image, profile = image.colourspace("srgb"), None
    mode, colours = ("CMYK", 4) if image.interpretation == "cmyk" else ("RGB", 3)
    has_alpha = image.bands > colours
    return image, SrgbConverter(
        mode=mode,
        white_level=255.0 if image.format == "uchar" else white_level(_sample(image[:colours])),
        alpha=Alpha.STRAIGHT if has_alpha else Alpha.NONE,
        opaque_level=opaque_level(image[colours].max()) if has_alpha else 255.0,
        icc_profile=profile,
    )


def _sample(image: Any) -> Any:
    steps = (math.ceil(side / _SAMPLE_SIDE_PX) for side in (image.width, image.height))
    return image.subsample(*steps).numpy()


def _scale(image: Any) -> RecordedScale | None:
    if image.xres == 1 or abs(image.xres - _DEFAULT_PX_PER_MM) < 1e-3:
        return None
    return base.tagged_scale(image.xres, image.yres, unit_um=1000)


def _check_jpeg_stream(path: Path) -> None:
    """libvips stops at the last row, before libjpeg finds that the data went out of step."""
    stream = np.memmap(path, mode="r").data
    if not jpeg.is_ordinary(stream):
        raise base.damaged()
    try:
        simplejpeg.decode_jpeg(stream, min_width=1, min_height=1, min_factor=8)
    except ValueError as error:
        if "Corrupt JPEG" in str(error):
            raise base.damaged() from error


def _ends_early(path: Path, file_format: str) -> bool:
    ending = {"jpeg": b"\xff\xd9", "png": b"IEND\xaeB`\x82"}.get(file_format, b"")
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(ending), 0))
        return file.read() != ending
