"""The one way from a slide to a network's input, for training and serving alike."""

from collections.abc import Iterator

from villus.core.cover import Cover, Plan
from villus.core.messages import geometry_of
from villus.core.parallel import map_ahead
from villus.core.units import Box, Pixels, Size
from villus.tiling.overview import only_tissue, paint
from villus.tiling.slide import Slide

_PORTRAIT_PX = 680


def read_tile(slide: Slide, plan: Plan, box: Box) -> Pixels:
    """A tile at the planned geometry, with artefacts and unscanned areas turned to glass."""
    pixels = slide.read(box, geometry_of(plan.tiling.geometry).tile)
    return paint(pixels, plan.mask.under(box) > Cover.TISSUE, plan.tiling.glass_rgb)


def read_kept_tiles(slide: Slide, plan: Plan, places: slice = slice(None)) -> Iterator[Pixels]:
    """The kept tiles in order, read a few ahead of their use."""
    return map_ahead(lambda box: read_tile(slide, plan, box), plan.kept_boxes[places])


def read_portrait(slide: Slide, plan: Plan, box: Box) -> Pixels:
    """A tile for people to look at: smaller, and with its folds and blur left in."""
    tile = geometry_of(plan.tiling.geometry).tile
    shrink = max(max(tile) / _PORTRAIT_PX, 1)
    pixels = slide.read(box, Size(round(tile.width / shrink), round(tile.height / shrink)))
    return only_tissue(pixels, plan.mask.under(box), plan.tiling.glass_rgb)
