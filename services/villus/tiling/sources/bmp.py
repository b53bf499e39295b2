"""BMP photographs, a few rows at a time through Pillow. libvips has no reader for them."""

from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, Image

from villus.core.errors import InputError
from villus.core.units import Box, Size
from villus.tiling.sources import base
from villus.tiling.sources.base import Description, Level, Region
from villus.tiling.sources.colour import Alpha, SrgbConverter

_ROWS_AT_ONCE = 64


class BmpSource:
    def __init__(self, path: Path) -> None:
        try:
            with BmpImagePlugin.BmpImageFile(path) as image:
                codec, _, self._offset, layout = image.tile[0]
        except (OSError, SyntaxError) as error:
            raise base.damaged() from error
        if codec != "raw" or not isinstance(layout, tuple):
            raise InputError("run-length BMP is not supported. Save it as PNG or 24-bit BMP")
        if image.mode in ("1", "L"):
            raise base.not_brightfield("greyscale")
        self._path, self._mode, self._palette = path, image.mode, image.palette
        self._raw_mode, self._stride, self._direction = layout
        self._size = Size(*image.size)
        base.check_size(self._size)
        if self._offset + self._stride * self._size.height > path.stat().st_size:
            raise base.truncated()
        self._to_srgb = SrgbConverter(alpha=Alpha.STRAIGHT)
        if image.mode == "RGBA" and self._is_transparent():
            raise base.transparent()
        x_dpi, y_dpi = image.info.get("dpi", (0, 0))
        scale = base.tagged_scale(x_dpi, y_dpi, unit_um=25400)
        self.description = Description("bmp", (Level(self._size, 1.0),), scale)

    def read(self, level: int, box: Box) -> Region:
        bands = [
            self._rows(top, min(_ROWS_AT_ONCE, box.bottom - top), box)
            for top in range(box.y, box.bottom, _ROWS_AT_ONCE)
        ]
        return Region(self._to_srgb(np.concatenate([np.asarray(band) for band in bands])), [])

    def close(self) -> None:
        """Nothing stays open between reads."""

    def _is_transparent(self) -> bool:
        width, height = self._size
        rows = (self._rows(top, 1, Box(0, top, width, 1)) for top in range(height))
        return not any(row.getbbox(alpha_only=True) for row in rows)

    def _rows(self, top: int, count: int, box: Box) -> Image.Image:
        first_stored = top if self._direction > 0 else self._size.height - top - count
        with self._path.open("rb") as file:
            file.seek(self._offset + first_stored * self._stride)
            stored = file.read(count * self._stride)
        layout = self._raw_mode, self._stride, self._direction
        rows = Image.frombytes(self._mode, (box.right, count), stored, "raw", *layout)
        if self._palette:
            rows.putpalette(self._palette)
        return rows.crop((box.x, 0, box.right, count)).convert("RGBA")
