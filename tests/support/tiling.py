"""Tiles a file the way the commands do."""

from typing import NamedTuple

import numpy as np
import pytest

from villus.core.cover import TiledSlide
from villus.core.errors import InputError
from villus.core.units import Geometry, Size
from villus.tiling.slide import open_slide
from villus.tiling.survey import tile_slide
from villus.tiling.tiles import read_kept_tiles

SMALL = Geometry(1.0, Size(272, 224))


class Cut(NamedTuple):
    tiled: TiledSlide
    tiles: np.ndarray

    @property
    def tiling(self):
        return self.tiled.tiling


def cut(path, mpp=None, geometry=SMALL):
    with open_slide(path, mpp) as slide:
        tiled = tile_slide(slide, geometry)
        return Cut(tiled, np.array(list(read_kept_tiles(slide, tiled))))


def refusal(path, mpp=None, geometry=SMALL):
    with pytest.raises(InputError) as raised:
        cut(path, mpp, geometry)
    assert raised.value.path == path
    assert str(path.parent) not in raised.value.problem
    return raised.value.problem


def difference(first, second):
    """The mean, in grey levels."""
    assert first.shape == second.shape
    return np.abs(first.astype(np.int16) - second).mean()
