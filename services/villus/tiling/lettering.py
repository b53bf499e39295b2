"""Finds writing on the glass in the colours of H&E, whose edges pass for texture in an overview.

Up close it is one tone on another, or only thin lines. Tissue has many tones, and bulk.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.cover import Cover, Mask
from villus.core.units import Box, Flags, Pixels, Size
from villus.tiling.shapes import Ruler, pieces
from villus.tiling.slide import Slide

_CLOSE_UP_MPP = 1.0
_CLOSE_UP_PX = 768
_MARGIN_CELLS = 4
# The share of a piece in its commonest tone. Sharp tissue has 0.1 to 0.3, or 0.45 if overstained.
_FLAT_SHARE = 0.55
# Thin strokes are mostly edge, yet they have more than a wisp of cells.
_THIN_FLAT_SHARE = 0.17
_TONE_TOLERANCE = 0.04
_THIN_UM = 9


def mark_lettering(slide: Slide, mask: Mask, coarse: Pixels, ruler: Ruler, glass: Pixels) -> None:
    """Turns the pieces of tissue that are drawn into pen, each under a solid box."""
    labels, stats = pieces((mask.cells == Cover.TISSUE) | (mask.cells == Cover.FOLD))
    drawn = np.zeros(len(stats), np.bool_)
    for label, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
        margin = _MARGIN_CELLS
        cells = mask.clip(Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin))
        grey, close_ruler = _close_up(slide, mask, coarse, cells, ruler)
        piece = _resized(labels[cells.slices()] == label, grey)
        bare = _resized(mask.cells[cells.slices()] == Cover.GLASS, grey)
        grounds = {int(_grey(glass[None, None]).item())}
        if bare.mean() > 0.1:
            # On a label the ground is not the colour of glass.
            grounds.add(int(np.median(grey[bare])))
        drawn[label] = any(_is_drawn(grey, ground, piece, close_ruler) for ground in grounds)
    _blot(mask, labels, stats, drawn)


def _blot(mask: Mask, labels: NDArray[np.int32], stats: NDArray[np.int32], drawn: Flags) -> None:
    for label in np.flatnonzero(drawn):
        near = Box(*stats[label, :4]).slices()
        # The box around a ring or an arrow may hold sound tissue.
        holds_tissue = ((labels[near] > 0) & ~drawn[labels[near]]).any()
        mask.cells[near][(labels[near] == label) | (not holds_tissue)] = Cover.PEN


def _close_up(
    slide: Slide, mask: Mask, coarse: Pixels, cells: Box, ruler: Ruler
) -> tuple[NDArray[np.uint8], Ruler]:
    side_um = max(cells.width, cells.height) * ruler.mpp
    mpp = max(_CLOSE_UP_MPP, *slide.scale, side_um / _CLOSE_UP_PX)
    if mpp >= ruler.mpp:
        step = int(mpp / ruler.mpp)
        return _grey(coarse[cells.slices()][::step, ::step]), Ruler(step * ruler.mpp)
    size = Size(*(round(side * ruler.mpp / mpp) for side in cells[2:]))
    return _grey(slide.read(mask.slide_box(cells), size)), Ruler(mpp)


def _grey(pixels: Pixels) -> NDArray[np.uint8]:
    """JPEG smears the colour of a letter, but keeps its brightness."""
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def _resized(flags: Flags, like: NDArray[np.uint8]) -> Flags:
    size = like.shape[1], like.shape[0]
    return np.asarray(cv2.resize(flags.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0)


def _is_drawn(grey: NDArray[np.uint8], ground: int, piece: Flags, ruler: Ruler) -> bool:
    contrast = np.asarray(cv2.absdiff(grey, np.full_like(grey, ground)), np.uint8)
    ink = float(np.percentile(contrast[piece], 95)) if piece.any() else 0
    if ink < 12:
        return False
    # Tissue far out of focus is flat too, but it has no sharp edge and must count as lost.
    steps = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    if np.percentile(steps[piece], 99) < 0.5 * ink:
        return False
    flat_share = _commonest_tone_share(contrast[piece & (contrast > ink / 4)])
    if not _THIN_FLAT_SHARE < flat_share < _FLAT_SHARE:
        return flat_share >= _FLAT_SHARE
    marked = piece & (contrast > ink / 6)
    is_thin = ruler.opened(marked, _THIN_UM).sum() < 0.3 * marked.sum()
    # Between nuclei lies cytoplasm, and between strokes nothing.
    return bool(is_thin and (contrast[piece] < ink / 25).mean() > 0.25)


def _commonest_tone_share(tones: NDArray[np.uint8]) -> float:
    below = np.concatenate([[0], np.bincount(tones, minlength=300).cumsum()])
    centres = np.arange(1, 256)
    spread = np.maximum(np.round(centres * _TONE_TOLERANCE), 1).astype(int)
    return float((below[centres + spread + 1] - below[centres - spread]).max() / len(tones))
