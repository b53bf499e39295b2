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

Page = tifffile.TiffPage | tifffile.TiffFrame


class StoredLevel(NamedTuple):
    pages: tuple[Page, ...]
    """One, or one for each channel."""
    key: tifffile.TiffPage
    """The page whose tags hold for all."""
    level: Level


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


def read_layout(tiff: tifffile.TiffFile) -> tuple[Description, list[StoredLevel]]:
    images = [series for series in tiff.series if not _ASSOCIATED.search(series.name)]
    main = max(images or tiff.series, key=_area)
    _check_single(main, [series for series in images if series is not main], tiff.is_ome)
    size = _size(main)
    base.check_size(size)
    reduced = [series for series in images if series.keyframe.is_reduced and series is not main]
    levels = [
        StoredLevel(_pages(series), series.keyframe, Level(_size(series), downsample))
        for series in (*main.levels, *reduced)
        if (downsample := _downsample(size, _size(series)))
        and (series is main or series.keyframe.is_tiled)
        and (series.axes, series.dtype) == (main.axes, main.dtype)
    ]
    description = Description(
        file_format="aperio" if tiff.is_svs else "ome-tiff" if tiff.is_ome else "tiff",
        levels=tuple(stored.level for stored in levels),
        scale=_aperio_scale(tiff) or _ome_scale(tiff, size) or _tag_scale(tiff, main.keyframe),
        synthetic=main.keyframe.description.startswith(SYNTHETIC_MARK),
    )
    return description, levels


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
    main: tifffile.TiffPageSeries, others: list[tifffile.TiffPageSeries], is_ome: bool
) -> None:
    """Refuses a file of several images, of which all but one would be silently ignored."""
    planes = main.size // (_area(main) * main.keyframe.samplesperpixel)
    if main.keyframe.samplesperpixel == 1 and "C" in main.axes:
        planes //= main.sizes["channel"]
    # Outside OME, a pyramid level or a preview may be a series of its own.
    scenes = [
        series
        for series in others
        if not series.keyframe.is_reduced
        and _area(series) > 0.01 * _area(main)
        and (is_ome or _area(series) > 0.3 * _area(main))
    ]
    if planes + len(scenes) > 1:
        raise InputError(
            f"the file holds {planes + len(scenes)} images (pages, scenes or focal planes). "
            "Export each section as a file of its own"
        )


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


def _ome_scale(tiff: tifffile.TiffFile, size: Size) -> RecordedScale | None:
    if not tiff.ome_metadata:
        return None
    for pixels in ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels"):
        if (pixels.get("SizeX"), pixels.get("SizeY")) != (str(size.width), str(size.height)):
            continue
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
