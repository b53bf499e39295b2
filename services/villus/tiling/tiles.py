"""The one way from a slide to a network's input, for training and serving alike."""

from collections.abc import Iterator

from villus.core.cover import Cover, TiledSlide
from villus.core.messages import geometry_of
from villus.core.parallel import map_ahead
from villus.core.units import Box, Pixels, Size
from villus.tiling.overview import only_tissue, paint
from villus.tiling.slide import Slide

_PORTRAIT_PX = 680


def read_tile(slide: Slide, tiled: TiledSlide, box: Box) -> Pixels:
    """A tile at the planned geometry, with artefacts and unscanned areas turned to glass."""
    pixels = slide.read(box, geometry_of(tiled.tiling.geometry).tile)
    return paint(pixels, tiled.mask.under(box) > Cover.TISSUE, tiled.tiling.glass_rgb)


def read_kept_tiles(slide: Slide, tiled: TiledSlide) -> Iterator[Pixels]:
    """The kept tiles in order, read a few ahead of their use."""
    return map_ahead(lambda box: read_tile(slide, tiled, box), tiled.kept_boxes)


def read_portrait(slide: Slide, tiled: TiledSlide, box: Box) -> Pixels:
    """A tile for people to look at: smaller, and with its folds and blur left in."""
    tile = geometry_of(tiled.tiling.geometry).tile
    shrink = max(max(tile) / _PORTRAIT_PX, 1)
    pixels = slide.read(box, Size(round(tile.width / shrink), round(tile.height / shrink)))
    return only_tissue(pixels, tiled.mask.under(box), tiled.tiling.glass_rgb)
