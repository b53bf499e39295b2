"""Lays tiles over the tissue and decides which to keep."""

import math

import cv2
import numpy as np

from villus.core.cover import ARTEFACTS, Cover, Mask
from villus.core.errors import InputError
from villus.core.messages import box_message
from villus.core.units import Box, Size
from villus.tiling.shapes import pieces
from villus.v1 import tiling_pb2

MIN_TISSUE_SHARE = 0.15
# A fragment that the grid misses gets a tile of its own, however much glass that holds.
MIN_FRAGMENT_SHARE = 0.05
MAX_ARTEFACT_SHARE = 1 / 3
MAX_TILES = 200_000
# A last row or column that would add less than this share of a tile is not worth one.
_SLIVER = 0.1

Candidate = tuple[Box, float]
"""A tile, and the least share of tissue with which it is kept."""


def lay_tiles(mask: Mask, tile: Size) -> list[Candidate]:
    """Every tile that touches tissue. `tile` is in slide pixels.

    The grid is centred on the tissue, so the margin of glass around it changes nothing.
    """
    tissue = (mask.cells == Cover.TISSUE) | (mask.cells == Cover.FOLD)
    if not tissue.any():
        return []
    extent = mask.slide_box(Box(*cv2.boundingRect(tissue.view(np.uint8))))
    grid = [
        (box, MIN_TISSUE_SHARE)
        for box in _grid(extent, tile, mask.slide_size)
        if tissue[mask.clip(mask.cell_box(box)).slices()].any()
    ]
    return grid + _fragment_tiles(mask, tile, grid)


def judge_tile(mask: Mask, candidate: Candidate) -> tiling_pb2.PlannedTile:
    box, least_share = candidate
    counts = mask.counts(box)
    tissue, artefacts = counts[Cover.TISSUE], counts[ARTEFACTS].sum()
    fate = tiling_pb2.TILE_FATE_KEPT
    if tissue + artefacts < least_share * counts.sum():
        fate = tiling_pb2.TILE_FATE_SPARSE
    elif artefacts > MAX_ARTEFACT_SHARE * (tissue + artefacts):
        fate = tiling_pb2.TILE_FATE_SPOILED
    share = float(tissue / counts.sum())
    return tiling_pb2.PlannedTile(box=box_message(box), fate=fate, tissue_share=share)


def _grid(extent: Box, tile: Size, slide: Size) -> list[Box]:
    lefts = _starts(extent.x, extent.width, tile.width, slide.width)
    tops = _starts(extent.y, extent.height, tile.height, slide.height)
    if len(lefts) * len(tops) > MAX_TILES:
        raise InputError(
            f"its tissue spans {len(lefts) * len(tops):,} tiles, past the limit of {MAX_TILES:,}. "
            "Check its scale, or use larger tiles"
        )
    return [Box(x, y, *tile) for y in tops for x in lefts]


def _starts(start: int, length: int, tile: int, slide: int) -> list[int]:
    """Tiles abut where the slide has room, and overlap where they would leave it."""
    if slide <= tile:
        return [(slide - tile) // 2]
    count = max(math.ceil(length / tile - _SLIVER), 1)
    span = min(count * tile, slide)
    first = min(max(start + (length - span) // 2, 0), slide - span)
    return [round(place) for place in np.linspace(first, first + span - tile, count)]


def _fragment_tiles(mask: Mask, tile: Size, grid: list[Candidate]) -> list[Candidate]:
    covered = np.zeros(mask.cells.shape, np.bool_)

    def cover_with(candidate: Candidate) -> bool:
        kept = judge_tile(mask, candidate).fate == tiling_pb2.TILE_FATE_KEPT
        covered[mask.clip(mask.cell_box(candidate[0])).slices()] |= kept
        return kept

    for candidate in grid:
        cover_with(candidate)
    labels, stats = pieces(mask.cells == Cover.TISSUE)
    areas = stats[:, cv2.CC_STAT_AREA]
    smallest = MIN_FRAGMENT_SHARE * mask.cell_box(Box(0, 0, *tile)).area
    added: list[Candidate] = []
    for label in np.argsort(-areas, kind="stable"):
        if areas[label] < smallest:
            break
        cells = Box(*(int(value) for value in stats[label, :4]))
        if label == 0 or covered[cells.slices()][labels[cells.slices()] == label].mean() >= 0.5:
            continue
        for box in _grid(mask.slide_box(cells), tile, mask.slide_size):
            fresh = not covered[mask.clip(mask.cell_box(box)).slices()].mean() > 0.5
            if fresh and cover_with((box, MIN_FRAGMENT_SHARE)):
                added.append((box, MIN_FRAGMENT_SHARE))
    return added
