"""Finds a TIFF's image, its pyramid and its scale, and checks that all of it is there."""

import math
import re
import struct
from typing import NamedTuple
from xml.etree import ElementTree

import tifffile

from villus.core.errors import InputError
from villus.core.units import SYNTHETIC_MARK, Scale, Size
from villus.tiling.sources import base
from villus.tiling.sources.base import Description, Level, RecordedScale
from villus.v1 import tiling_pb2

_UNIT_UM = {"nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25400.0}
_UNIT_UM |= dict.fromkeys(("um", "μm", "micron", "microns", r"\u00B5m"), 1.0)
_TAG_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}
_ASSOCIATED = re.compile("label|macro|thumbnail|overview", re.IGNORECASE)
_ASSOCIATED_WORD = re.compile(f"(?<![a-z])({_ASSOCIATED.pattern})(?![a-z])", re.IGNORECASE)
_RGB_NAMES = {"red": 0, "r": 0, "green": 1, "g": 1, "blue": 2, "b": 2}
_RGB_COLOURS = {0xFF0000: 0, 0x00FF00: 1, 0x0000FF: 2}
_ZERO_TAIL_SHARE = 0.1

Page = tifffile.TiffPage | tifffile.TiffFrame


class StoredLevel(NamedTuple):
    pages: tuple[Page, ...]
    """One, or one for each channel."""
    key: tifffile.TiffPage
    """The page whose tags hold for all."""
    level: Level
    rgb_order: tuple[int, ...] | None = None
    """Which channels are red, green and blue, if not the first three in turn."""


def check_complete(tiff: tifffile.TiffFile) -> None:
    """Refuses a file whose directories or pixels lie past its end."""
    file, layout = tiff.filehandle, tiff.tiff
    if not tiff.pages or tiff.pages.next_page_offset is None:
        raise base.truncated()
    file.seek(tiff.pages.next_page_offset)
    link = file.read(layout.offsetsize)
    if len(link) < layout.offsetsize or struct.unpack(layout.offsetformat, link)[0] >= file.size:
        raise base.truncated()
    for page in tiff.pages:
        if any(offset >= file.size for offset in page.subifds or ()):
            raise base.truncated()
        for part in (page, *(page.pages or ())):
            ends = map(sum, zip(part.dataoffsets, part.databytecounts, strict=False))
            if max(ends, default=math.inf) > file.size:
                raise base.truncated()


def check_written(stored: StoredLevel) -> None:
    """An interrupted copy may end in zeros, which without compression decode as black."""
    key, file = stored.key, stored.key.parent.filehandle
    spans = sorted(
        span
        for page in stored.pages
        for span in zip(page.dataoffsets, page.databytecounts, strict=False)
        if all(span)
    )
    if not spans:
        raise base.damaged()
    if key.compression != tifffile.COMPRESSION.NONE:
        return

    def is_zero(start: int, end: int) -> bool:
        file.seek(start)
        chunks = (file.read(min(2**20, end - place)) for place in range(start, end, 2**20))
        return not any(chunk.strip(b"\0") for chunk in chunks)

    start, end = spans[0][0], sum(spans[-1])
    # The last tile may be nearly all padding, and a black frame starts as it ends.
    tail = int(_ZERO_TAIL_SHARE * (end - start)) + (spans[-1][1] if key.is_tiled else 0)
    if 0 < tail < end - start and is_zero(end - tail, end) and not is_zero(start, start + 16):
        raise InputError(
            "the file seems truncated: its pixels end in zeros, as after an interrupted copy. "
            "Copy it again, or if that part is meant to be black, save it compressed"
        )


def read_layout(tiff: tifffile.TiffFile) -> tuple[Description, list[StoredLevel]]:
    """The levels, finest first, are all the pages that by their shape may be one."""
    images = [series for series in tiff.series if not _ASSOCIATED.search(series.name)]
    main = max(images or tiff.series, key=_area)
    others = [
        level
        for series in images or [main]
        for level in series.levels
        if level is not main and (_says_associated(main) or not _says_associated(level))
    ]
    size = _size(main)
    base.check_size(size)
    _check_single(main, others, tiff)
    order = _ome_rgb_order(tiff, size)
    levels = [
        StoredLevel(_pages(series), series.keyframe, Level(_size(series), downsample), order)
        for series in (main, *sorted(others, key=_area, reverse=True))
        if (downsample := _downsample(size, _size(series)))
        and (series is main or downsample > 1)
        and (series.axes, series.dtype) == (main.axes, main.dtype)
    ]
    description = Description(
        file_format="aperio" if tiff.is_svs else "ome-tiff" if tiff.is_ome else "tiff",
        levels=tuple(stored.level for stored in levels),
        scale=_aperio_scale(tiff) or _ome_scale(tiff, size) or _tag_scale(tiff, main.keyframe),
        synthetic=main.keyframe.description.startswith(SYNTHETIC_MARK),
    )
    return description, levels


def several_images(count: int) -> InputError:
    return InputError(
        f"the file holds {count} images (pages, scenes or focal planes). "
        "Export each section as a file of its own"
    )


def _says_associated(series: tifffile.TiffPageSeries) -> bool:
    # After the first bar come Aperio's fields, such as the file's name.
    return bool(_ASSOCIATED_WORD.search(series.keyframe.description.partition("|")[0]))


def _size(series: tifffile.TiffPageSeries) -> Size:
    return Size(series.keyframe.imagewidth, series.keyframe.imagelength)


def _area(series: tifffile.TiffPageSeries) -> int:
    return math.prod(_size(series))


def _pages(series: tifffile.TiffPageSeries) -> tuple[Page, ...]:
    pages = tuple(page for page in series.pages if page is not None)
    if len(pages) != len(series.pages):
        raise base.damaged()
    return pages


def _check_single(
    main: tifffile.TiffPageSeries, others: list[tifffile.TiffPageSeries], tiff: tifffile.TiffFile
) -> None:
    """Refuses a file of several images, of which all but one would be silently ignored."""
    planes = main.size // (_area(main) * main.keyframe.samplesperpixel)
    if main.keyframe.samplesperpixel == 1 and "C" in main.axes:
        planes //= main.sizes["channel"]
    scenes = [series for series in others if not _is_smaller_copy(series, main, tiff)]
    if planes + len(scenes) > 1:
        raise several_images(planes + len(scenes))


def _is_smaller_copy(
    series: tifffile.TiffPageSeries, main: tifffile.TiffPageSeries, tiff: tifffile.TiffFile
) -> bool:
    is_level = any(series is level for level in main.levels)
    if series.keyframe.is_reduced or (is_level and (tiff.is_ome or tiff.is_svs)):
        return True
    # Only outside OME may a pyramid level be a series of its own.
    return (_downsample(_size(main), _size(series)) or 0) > (10 if tiff.is_ome else 1)


def _downsample(full: Size, reduced: Size) -> float | None:
    """How much smaller a level is, or None if it is not the same picture."""
    ratio = max(full) / max(reduced)
    # Writers round a level's size, which would otherwise shift its far side.
    for candidate in (float(round(ratio)), ratio):
        if all(abs(a / candidate - b) <= 1.5 for a, b in zip(full, reduced, strict=True)):
            return candidate
    return None


def _aperio_scale(tiff: tifffile.TiffFile) -> RecordedScale | None:
    stated = re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+)", tiff.pages.first.description)
    if not (tiff.is_svs and stated):
        return None
    mpp = float(stated[1].replace(",", "."))
    return RecordedScale(Scale(mpp, mpp), tiling_pb2.SCALE_SOURCE_SCANNER)


def _ome_pixels(tiff: tifffile.TiffFile, size: Size) -> list[ElementTree.Element]:
    if not tiff.ome_metadata:
        return []
    return [
        pixels
        for pixels in ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels")
        if (pixels.get("SizeX"), pixels.get("SizeY")) == (str(size.width), str(size.height))
    ]


def _ome_rgb_order(tiff: tifffile.TiffFile, size: Size) -> tuple[int, ...] | None:
    for pixels in _ome_pixels(tiff, size)[:1]:
        channels = pixels.findall("{*}Channel")
        by_name = [_RGB_NAMES.get(one.get("Name", "").strip().lower(), -1) for one in channels]
        # A colour is RGBA in a signed integer.
        by_colour = [
            _RGB_COLOURS.get(int(one.get("Color", -1)) >> 8 & 0xFFFFFF, -1) for one in channels
        ]
        for roles in (by_name, by_colour):
            if sorted(roles) == [0, 1, 2]:
                return None if roles == [0, 1, 2] else tuple(map(roles.index, range(3)))
    return None


def _ome_scale(tiff: tifffile.TiffFile, size: Size) -> RecordedScale | None:
    for pixels in _ome_pixels(tiff, size):
        mpp_x, mpp_y = (
            float(pixels.get(f"PhysicalSize{axis}", 0))
            * _UNIT_UM.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
            for axis in "XY"
        )
        if mpp_x and mpp_y:
            return RecordedScale(Scale(mpp_x, mpp_y), tiling_pb2.SCALE_SOURCE_OME)
    return None


def _tag_scale(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> RecordedScale | None:
    # ImageJ leaves the tag's unit empty and names it in the description.
    unit = _TAG_UNITS.get(page.resolutionunit) or (tiff.imagej_metadata or {}).get("unit")
    if unit not in _UNIT_UM or "XResolution" not in page.tags:
        return None
    return base.tagged_scale(*page.resolution, unit_um=_UNIT_UM[unit])
