"""The tiling stage: from an open slide to its mask, plan and quality."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.cover import ARTEFACTS, Cover, Mask, TiledSlide
from villus.core.errors import InputError
from villus.core.messages import TILING_FORMAT, box_message, box_of, geometry_message
from villus.core.parallel import map_ahead
from villus.core.progress import Progress, silent
from villus.core.units import Box, Flags, Floats, Geometry, Pixels, Size
from villus.tiling.focus import FOCUS_MPP, FocusMap, measure_detail
from villus.tiling.lettering import mark_lettering
from villus.tiling.loss import lost_cells
from villus.tiling.overlays import blot_out, inked_cells
from villus.tiling.overview import choose_view, draw_overview
from villus.tiling.plan import judge_tile, lay_tiles
from villus.tiling.shapes import Ruler
from villus.tiling.slide import Slide
from villus.tiling.sources.base import many_corrupt, not_brightfield
from villus.tiling.stain import fit_stain
from villus.tiling.tissue import OVERVIEW_MPP, find_cover, glass_colour
from villus.v1 import tiling_pb2

MAX_ENLARGEMENT = 1.5
"""Past this, a slide lacks detail that the model learned from."""
MAX_UNREADABLE_SHARE = 0.1
MAX_SIDE_MM = 300
# Bounds the memory that finding tissue takes. It holds 10 x 10 mm at the finest overview scale.
_MAX_MASK_CELLS = 6_000_000
_STAIN_PIXELS = 40_000


def tile_slide(slide: Slide, geometry: Geometry, progress: Progress = silent) -> TiledSlide:
    _check_scale(slide, geometry)
    ruler, size = _overview_scale(slide)
    coarse = slide.read(Box(0, 0, *slide.size), size, progress)
    cells, glass, under_ink, other_colours = find_cover(coarse, ruler.mpp)
    mask = Mask(cells, slide.size)
    mark_lettering(slide, mask, coarse, ruler, glass)

    candidates = lay_tiles(mask, _tile_in_slide_px(slide, geometry))
    boxes = [box for box, _ in candidates]
    samples = _inspect_tiles(slide, mask, glass, ruler, boxes, geometry, progress)

    tiles = [judge_tile(mask, candidate) for candidate in candidates]
    kept = [box_of(tile.box) for tile in tiles if tile.fate == tiling_pb2.TILE_FATE_KEPT]
    view = choose_view(mask, boxes)
    overview = draw_overview(slide, view, coarse, mask, ruler, glass.tolist())
    cell_mm2 = math.prod(slide.size) * math.prod(slide.scale) / 1e6 / cells.size
    lost_mm2 = np.count_nonzero(lost_cells(cells, under_ink, ruler)) * cell_mm2
    if not (lost_mm2 or (cells == Cover.TISSUE).any()):
        # Noise passes for marks all over, which no blank glass has.
        marks = np.isin(cells, (Cover.PEN, Cover.DUST))
        other_colours |= bool(marks.sum() > (cells == Cover.GLASS).sum())
    tiling = _describe(slide)
    tiling.MergeFrom(
        tiling_pb2.Tiling(
            geometry=geometry_message(geometry),
            tissue_mm2=np.count_nonzero(cells == Cover.TISSUE) * cell_mm2,
            tile_count=len(kept),
            quality=_quality(mask, kept, cell_mm2, lost_mm2, len(slide.corrupt_tiles)),
            tiles=tiles,
            glass_rgb=glass.tolist(),
            other_colours=other_colours,
            view=box_message(view),
            stain=_stain_of([(box, samples[box]) for box in kept], mask, glass.tolist()),
        )
    )
    if not _shows_focus(slide, geometry):
        tiling.quality.ClearField("blur_share")
    return TiledSlide(tiling, mask, overview)


def refuse_other_colours(tiling: tiling_pb2.Tiling) -> None:
    """Where there is no case to call indeterminate."""
    if tiling.other_colours:
        raise not_brightfield("of other colours than pink and purple")


def survey_colours(tiles: Sequence[Pixels]) -> tiling_pb2.Tiling:
    """The glass and the stain of tiles that came without their slide."""
    samples = np.concatenate([_sample(tile, len(tiles)) for tile in tiles])
    glass = glass_colour(samples, np.ones(samples.shape[:2], np.bool_)).tolist()
    return tiling_pb2.Tiling(glass_rgb=glass, stain=fit_stain(samples, glass))


def _check_scale(slide: Slide, geometry: Geometry) -> None:
    if max(slide.scale) > MAX_ENLARGEMENT * geometry.mpp:
        raise InputError(
            f"at {max(slide.scale):.4g} µm per pixel it is too coarse for tiles at "
            f"{geometry.mpp:.4g} µm per pixel. Use a scan of {MAX_ENLARGEMENT * geometry.mpp:.4g} "
            "or finer, or a model trained with a coarser --target-mpp"
        )
    side_mm = max(pixels * mpp for pixels, mpp in zip(slide.size, slide.scale, strict=True)) / 1000
    if side_mm > MAX_SIDE_MM:
        raise InputError(
            f"at this scale it is {side_mm:.0f} mm across, past the limit of {MAX_SIDE_MM}. "
            "Give its true scale with --mpp"
        )


def _overview_scale(slide: Slide) -> tuple[Ruler, Size]:
    width_um, height_um = (
        slide.size.width * slide.scale.mpp_x,
        slide.size.height * slide.scale.mpp_y,
    )
    mpp = max(OVERVIEW_MPP, *slide.scale, math.sqrt(width_um * height_um / _MAX_MASK_CELLS))
    if min(width_um, height_um) < 8 * mpp:
        raise InputError(
            f"at this scale it is only {width_um:.0f} × {height_um:.0f} µm, too small to hold "
            "tissue. Give its true scale with --mpp"
        )
    return Ruler(mpp), Size(round(width_um / mpp), round(height_um / mpp))


def _tile_in_slide_px(slide: Slide, geometry: Geometry) -> Size:
    sides = zip(geometry.tile, slide.scale, strict=True)
    return Size(*(round(side * geometry.mpp / mpp) for side, mpp in sides))


def _shows_focus(slide: Slide, geometry: Geometry) -> bool:
    return max(geometry.mpp, *slide.scale) <= OVERVIEW_MPP


def _inspect_tiles(
    slide: Slide,
    mask: Mask,
    glass: NDArray[np.uint8],
    ruler: Ruler,
    boxes: list[Box],
    geometry: Geometry,
    progress: Progress,
) -> dict[Box, Pixels]:
    """Adds to the mask what shows only up close: blur, burnt-in marks and corrupt tiles.

    It reads each tile as inference will, and so meets every stored tile that inference needs.
    It gives a sparse sample of each tile's pixels.
    """
    shrink = max(FOCUS_MPP, *slide.scale) / geometry.mpp
    samples: dict[Box, Pixels] = {}

    def inspect(box: Box) -> tuple[Box, Floats, Flags]:
        pixels, cells = slide.read(box, geometry.tile), mask.cell_box(box)
        samples[box] = _sample(pixels, len(boxes))
        return cells, measure_detail(pixels, shrink, cells), inked_cells(pixels, glass, cells)

    focus, inked = FocusMap(mask), np.zeros(mask.cells.shape, np.bool_)
    for cells, detail, ink in progress(map_ahead(inspect, boxes), "Checking tiles", len(boxes)):
        focus.add(cells, detail)
        inked[mask.clip(cells).slices()] |= ink[mask.clip(cells).slices(cells)]
    unmarked = mask.cells <= Cover.TISSUE
    mask.cells[blot_out(inked & unmarked, ruler) & unmarked] = Cover.PEN
    _mark_unreadable(slide, mask)
    if _shows_focus(slide, geometry):
        mask.cells[focus.blurred(ruler, int(glass[1]))] = Cover.BLUR
    return samples


def _sample(tile: Pixels, tile_count: int) -> Pixels:
    step = math.ceil(math.sqrt(tile.size / 3 * tile_count / _STAIN_PIXELS))
    step = min(step, *tile.shape[:2])
    return tile[step // 2 :: step, step // 2 :: step].copy()


def _stain_of(
    samples: list[tuple[Box, Pixels]], mask: Mask, glass: list[int]
) -> tiling_pb2.Stain | None:
    tissue = [np.empty((0, 3), np.uint8)]
    for box, sample in samples:
        size = sample.shape[1], sample.shape[0]
        cover = cv2.resize(mask.under(box), size, interpolation=cv2.INTER_NEAREST_EXACT)
        tissue.append(sample[cover == Cover.TISSUE])
    return fit_stain(np.concatenate(tissue), glass)


def _mark_unreadable(slide: Slide, mask: Mask) -> None:
    for tile in slide.corrupt_tiles:
        mask.cells[mask.clip(mask.cell_box(tile)).slices()] = Cover.UNREADABLE
    if not slide.corrupt_tiles:
        return
    counts = mask.counts(Box(0, 0, *slide.size))
    tissue, unreadable = counts[Cover.TISSUE], counts[Cover.UNREADABLE]
    too_much = unreadable > MAX_UNREADABLE_SHARE * (tissue + unreadable)
    if not tissue or (too_much and len(slide.corrupt_tiles) > 2):
        raise many_corrupt(len(slide.corrupt_tiles))


def _describe(slide: Slide) -> tiling_pb2.Tiling:
    return tiling_pb2.Tiling(
        format_version=TILING_FORMAT,
        sha256=slide.sha256,
        file_format=slide.description.file_format,
        width_px=slide.size.width,
        height_px=slide.size.height,
        mpp=slide.scale.mpp_x,
        mpp_y=slide.scale.mpp_y,
        scale_source=slide.scale_source,
        overridden_mpp=slide.overridden_mpp,
        synthetic=slide.description.synthetic,
    )


def _quality(
    mask: Mask, kept: list[Box], cell_mm2: float, lost_mm2: float, corrupt: int
) -> tiling_pb2.Quality:
    analysed = np.zeros(mask.cells.shape, np.bool_)
    for box in kept:
        analysed[mask.clip(mask.cell_box(box)).slices()] = True
    analysed_mm2 = np.count_nonzero(analysed & (mask.cells == Cover.TISSUE)) * cell_mm2
    quality = tiling_pb2.Quality(
        corrupt_tile_count=corrupt, analysed_mm2=analysed_mm2, lost_mm2=lost_mm2
    )
    counts = mask.counts(Box(0, 0, *mask.slide_size))
    if marked := counts[[Cover.TISSUE, *ARTEFACTS]].sum():
        for cover in ARTEFACTS:
            setattr(quality, f"{cover.name.lower()}_share", counts[cover] / marked)
    return quality
