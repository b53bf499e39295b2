"""Picks the reader for a file by its content."""

import logging
import re
from contextlib import ExitStack
from pathlib import Path

import openslide
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from villus.core.errors import InputError
from villus.tiling.sources import base
from villus.tiling.sources.base import Source
from villus.tiling.sources.bmp import BmpSource
from villus.tiling.sources.photo import PhotoSource
from villus.tiling.sources.pyramid import true_levels
from villus.tiling.sources.tiff import TiffSource, can_decode, has_unusual_jpeg
from villus.tiling.sources.tiff_layout import (
    StoredLevel,
    check_complete,
    check_written,
    read_layout,
)
from villus.tiling.sources.vendor import VendorSource

_TIFF_STARTS = (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+")
_NAMES_ANOTHER_FOLDER = re.compile(rb"[^=]*(FILE|MACROIMAGE)[^=]*=.*\.\.[/\\]", re.IGNORECASE)
_LIBVIPS_CODECS: tuple[int, ...] = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.PACKBITS,
    COMPRESSION.DEFLATE,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.JPEG,
)

# Their messages quote file names and metadata, which must reach no log.
for _library in ("tifffile", "pyvips"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


def open_source(path: Path) -> Source:
    """Raises an InputError that says why, if the file is no readable slide or photograph."""
    start = _first_bytes(path)
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor not in (None, "aperio", "generic-tiff"):
        if vendor in ("hamamatsu", "mirax") and not start.startswith(_TIFF_STARTS):
            _check_index(path if vendor == "hamamatsu" else path.with_suffix("") / "Slidedat.ini")
        return VendorSource(path)
    if start.startswith(_TIFF_STARTS):
        return _open_tiff(path)
    if path.suffix.lower() == ".mrxs":
        # Without its folder it is only a JPEG preview, which must not pass for the slide.
        raise base.damaged()
    if start[128:132] == b"DICM":
        raise InputError("the DICOM file is truncated or is no whole-slide image. Copy it again")
    if start.startswith(b"\xff\xd8\xff"):
        return PhotoSource(path, "jpeg")
    if start.startswith(b"\x89PNG"):
        return PhotoSource(path, "png")
    if start.startswith(b"BM") and start[15:18] == bytes(3):
        return BmpSource(path)
    raise InputError(
        "the file's format is unknown. Give a slide that OpenSlide reads, OME-TIFF, DICOM, "
        "or a JPEG, PNG, TIFF or BMP photograph"
    )


def _check_index(index: Path) -> None:
    """OpenSlide would follow such a name to a file that the user never gave."""
    with index.open("rb") as lines:
        if any(_NAMES_ANOTHER_FOLDER.match(line) for line in lines):
            raise InputError("its index names a file outside its folder. Export the slide again")


def _first_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError("this is a folder. Name the slide's file (for DICOM, any one of them)")
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror}). Check the path") from error
    if not start:
        raise InputError("the file is empty (0 bytes). Copy or export it again")
    return start


def _open_tiff(path: Path) -> Source:
    with ExitStack() as on_exit:
        try:
            # OME-XML can name other files, and those are not what the user gave.
            tiff = on_exit.enter_context(tifffile.TiffFile(path, _multifile=False))
            check_complete(tiff)
            description, levels = read_layout(tiff)
            if levels[0].key.compression == COMPRESSION.APERIO_JP2000_YCBC:
                # Only Aperio's compression code says that these tiles are YCbCr.
                return VendorSource(path)
            check_written(levels[0])
            levels = true_levels(tiff, description, levels)
            if _suits_libvips(levels[0]):
                return PhotoSource(path, description.file_format, description)
            source = TiffSource(tiff, description, levels)
        except InputError:
            raise
        except Exception as error:  # tifffile meets a damaged directory with any kind of error.
            raise base.damaged() from error
        on_exit.pop_all()
        return source


def _suits_libvips(stored: StoredLevel) -> bool:
    """libvips converts the rare colour spaces, and decodes wide strips once, not once a tile."""
    key = stored.key
    if len(stored.pages) > 1 or key.index != 0 or stored.rgb_order:
        if can_decode(key):
            return False
        raise InputError("its TIFF colour space is not supported. Export it as RGB")
    return not can_decode(key) or (
        not key.is_tiled
        and key.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.SEPARATED)
        and key.compression in _LIBVIPS_CODECS
        and key.bitspersample in (8, 16)
        and 0 not in key.extrasamples
        and not has_unusual_jpeg(key)
    )
