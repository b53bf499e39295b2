"""Aperio, OME and generic TIFF, a stored tile at a time: several times faster than OpenSlide."""

import math
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import simplejpeg
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from villus.core.errors import InputError
from villus.core.units import Box, Size
from villus.tiling.sources import base, jpeg
from villus.tiling.sources.base import Description, Level, Region
from villus.tiling.sources.colour import Alpha, SrgbConverter, opaque_level, white_level
from villus.tiling.sources.tiff_layout import Page, StoredLevel

# A JPEG decoder can shrink by these at a fraction of the cost of decoding in full.
_JPEG_SHRINKS = (1, 2, 4, 8)
# An Adobe marker with transform 0. Without it libjpeg takes Aperio's RGB for YCbCr.
_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_SAMPLE_TILES = 64
_SAMPLES_PER_TILE_SIDE = 128
_JPEG_HEADER_BYTES = 100_000
_CACHE_BYTES = 32_000_000
# imagecodecs' errors are all RuntimeErrors.
_DECODING_ERRORS = (ValueError, RuntimeError, IndexError)


def can_decode(page: tifffile.TiffPage) -> bool:
    """Whether tifffile's samples are of a kind that `SrgbConverter` takes."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression == COMPRESSION.JPEG or page.subsampling in (None, (1, 1))
    return page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.SEPARATED)


def has_unusual_jpeg(page: tifffile.TiffPage) -> bool:
    """Whether its first stored tile is a JPEG that only tifffile decodes."""
    if page.compression != COMPRESSION.JPEG:
        return False
    offset, length = next(
        filter(all, zip(page.dataoffsets, page.databytecounts, strict=False)), (0, 0)
    )
    page.parent.filehandle.seek(offset)
    return jpeg.is_unusual(page.parent.filehandle.read(min(length, _JPEG_HEADER_BYTES)))


class _Grid:
    """The stored tiles (or strips) of one level, decoded at 1/`shrink` of their size."""

    def __init__(self, stored: StoredLevel, shrink: int, file_lock: threading.Lock) -> None:
        self._pages, self._shrink, self._file_lock = stored.pages, shrink, file_lock
        self._key = key = stored.key
        self._rgb_order = stored.rgb_order
        size, downsample = stored.level
        self.level = Level(Size(*(math.ceil(side / shrink) for side in size)), downsample * shrink)
        self.tile = Size(*(side // shrink for side in _piece_size(key)))
        self._columns = math.ceil(self.level.size.width / self.tile.width)
        self._tiles_per_plane = self._columns * math.ceil(self.level.size.height / self.tile.height)
        self._jpeg_start = _jpeg_start(key) if _is_plain_jpeg(stored) else None
        # Neighbouring boxes share stored tiles, and small boxes share most of theirs.
        tile_bytes = math.prod(self.tile) * 3 * math.ceil(key.bitspersample / 8)
        self.decode = lru_cache(_CACHE_BYTES // tile_bytes)(self._decode)

    def _decode(self, tile: Box) -> NDArray[Any] | None:
        """The tile's samples, or None where nothing was scanned."""
        index = tile.y // tile.height * self._columns + tile.x // tile.width
        planes = []
        for page in self._pages:
            for plane in range(self._key.shaped[0]):
                samples = self._decode_piece(page, plane * self._tiles_per_plane + index)
                if samples is None:
                    return None
                planes.append(samples)
        samples = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
        return samples[..., self._rgb_order] if self._rgb_order else samples

    def _decode_piece(self, page: Page, index: int) -> NDArray[Any] | None:
        if not page.databytecounts[index] or not page.dataoffsets[index]:
            return None
        with self._file_lock:
            page.parent.filehandle.seek(page.dataoffsets[index])
            stored = page.parent.filehandle.read(page.databytecounts[index])
        samples: NDArray[Any] | None
        if self._jpeg_start is None:
            samples = self._key.decode(stored, index, jpegtables=page.jpegtables)[0]
            return None if samples is None else samples[0]
        stream = self._jpeg_start + stored[2:]
        if not jpeg.is_ordinary(stream):
            raise ValueError("not the kind of JPEG that the level's first tile is")
        # Unlike tifffile's decoder, simplejpeg raises where libjpeg only warns of corruption.
        samples = simplejpeg.decode_jpeg(
            stream,
            min_width=self.tile.width if self._shrink > 1 else 0,
            min_height=1 if self._shrink > 1 else 0,
            buffer=np.empty((self.tile.height, self.tile.width, 3), np.uint8),
        )
        return samples


class TiffSource:
    def __init__(
        self, tiff: tifffile.TiffFile, description: Description, levels: list[StoredLevel]
    ) -> None:
        self._tiff = tiff
        file_lock = threading.Lock()
        for stored in levels:
            _check_decodable(stored.key)
        # Of two ways to one downsample, the later starts from the smaller level.
        grids = {
            stored.level.downsample * shrink: _Grid(stored, shrink, file_lock)
            for stored in sorted(levels, key=lambda stored: stored.level.downsample)
            for shrink in _shrinks(stored)
        }
        self._grids = [grids[downsample] for downsample in sorted(grids)]
        self.description = replace(description, levels=tuple(grid.level for grid in self._grids))
        self._to_srgb = self._converter(levels[0])

    def read(self, level: int, box: Box) -> Region:
        grid = self._grids[level]
        region = Region(np.empty((box.height, box.width, 3), np.uint8), [])
        for tile in box.grid_cells(grid.tile):
            part = tile.intersection(box)
            target = region.pixels[part.slices(box)]
            try:
                samples = grid.decode(tile)
                target[:] = 255 if samples is None else self._to_srgb(samples[part.slices(tile)])
            except _DECODING_ERRORS:
                target[:] = 255
                region.corrupt.append(tile)
        return region

    def close(self) -> None:
        for grid in self._grids:
            grid.decode.cache_clear()
        self._tiff.close()

    def _converter(self, stored: StoredLevel) -> SrgbConverter:
        key = stored.key
        channels = len(stored.pages) * key.samplesperpixel
        if channels < 3:
            raise base.not_brightfield("greyscale")
        if channels > 3 and key.photometric == PHOTOMETRIC.MINISBLACK:
            raise base.not_brightfield(f"fluorescence with {channels} channels")
        has_alpha = key.photometric != PHOTOMETRIC.MINISBLACK and key.extrasamples
        alpha = Alpha(key.extrasamples[0]) if has_alpha else Alpha.NONE
        colours = 4 if _mode(key) == "CMYK" else 3
        return SrgbConverter(
            mode=_mode(key),
            white_level=255.0 if key.dtype == np.uint8 else self._white_level(colours),
            alpha=alpha,
            opaque_level=255.0 if alpha is Alpha.NONE else self._opaque_level(colours),
            icc_profile=key.iccprofile,
        )

    def _white_level(self, colours: int) -> float:
        step = math.ceil(max(self._grids[-1].tile) / _SAMPLES_PER_TILE_SIDE)
        lit = (tile for tile in self._spread_tiles() if tile[..., :colours].any())
        pixels = [
            tile[::step, ::step, :colours].reshape(-1, colours).copy()
            for tile in islice(lit, _SAMPLE_TILES)
        ]
        return white_level(np.concatenate(pixels)) if pixels else 255.0

    def _opaque_level(self, colours: int) -> float:
        peaks = (float(np.nan_to_num(tile[..., colours]).max()) for tile in self._spread_tiles())
        return opaque_level(max(islice(filter(None, peaks), _SAMPLE_TILES // 4), default=0))

    def _spread_tiles(self) -> Iterator[NDArray[Any]]:
        """All tiles of the coarsest level, in an order of which any start spans the image."""
        grid = self._grids[-1]
        whole = Box(0, 0, *grid.level.size)
        tiles = whole.grid_cells(grid.tile)
        for index in np.random.default_rng(0).permutation(len(tiles)):
            tile = tiles[index]
            try:
                samples = grid.decode(tile)
            except _DECODING_ERRORS:
                continue  # It is counted when it is read.
            if samples is not None:
                yield samples[tile.intersection(whole).slices(tile)]


def _mode(page: tifffile.TiffPage) -> str:
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return "CMYK"
    # These codecs turn their own YCbCr into RGB, if they hold all three channels.
    converted = page.compression in (COMPRESSION.JPEG, COMPRESSION.JPEG2000) and page.shaped[-1] > 1
    return "YCbCr" if page.photometric == PHOTOMETRIC.YCBCR and not converted else "RGB"


def _piece_size(page: tifffile.TiffPage) -> Size:
    if page.is_tiled:
        return Size(page.tilewidth, page.tilelength)
    return Size(page.imagewidth, page.rowsperstrip)


def _check_decodable(page: tifffile.TiffPage) -> None:
    if page.dtype is None or page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise InputError("its TIFF compression or sample type is not supported. Export it again")
    if math.prod(page.chunks) * page.dtype.itemsize > base.MAX_PIECE_BYTES:
        raise InputError(
            f"it is stored in pieces past the limit of {base.MAX_PIECE_BYTES // 10**6} MB. "
            "Export it as a tiled TIFF"
        )


def _is_plain_jpeg(stored: StoredLevel) -> bool:
    key = stored.key
    is_rgb8 = (key.shaped[-1], key.bitspersample) == (3, 8)
    return key.compression == COMPRESSION.JPEG and is_rgb8 and not has_unusual_jpeg(key)


def _shrinks(stored: StoredLevel) -> tuple[int, ...]:
    key = stored.key
    return _JPEG_SHRINKS if _is_plain_jpeg(stored) and key.is_tiled else (1,)


def _jpeg_start(page: tifffile.TiffPage) -> bytes:
    """What replaces a tile's start marker to make it a whole JPEG."""
    is_rgb = page.photometric == PHOTOMETRIC.RGB and not page.is_jfif
    tables = page.jpegtables[2:-2] if page.jpegtables else b""
    return b"\xff\xd8" + (_RGB_MARKER if is_rgb else b"") + tables
