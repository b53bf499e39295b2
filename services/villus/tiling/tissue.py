"""Tells tissue from glass, pen, dust and folds in an overview.

All tests are on optical density relative to the slide's own glass, so a dim or tinted
photograph and a pale stain need no setting. Both dyes of H&E absorb green most, and tissue
has texture; what is dark and lacks either is foreign.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from villus.core.cover import Cover
from villus.core.units import Box, Flags, Floats, Pixels
from villus.tiling.shapes import Ruler, pieces, touching
from villus.tiling.sources.base import not_brightfield

OVERVIEW_MPP = 4.0

_BLACK = 30
_FAINTEST_TISSUE = 0.035
_FAINTEST_TEXTURE = 0.006
_FAINTEST_ARTEFACT = 0.25
# Texture over density. Nine tenths of real tissue is above 0.08, and ink is near 0.
_SMOOTH = 0.035
_SMALLEST_FRAGMENT_MM2 = 0.002
_LARGEST_DUST_MM2 = 0.1
_SHORTEST_FOLD_UM = 300


class Covering(NamedTuple):
    mask: NDArray[np.uint8]
    """A `Cover` for each pixel of the overview."""
    glass: NDArray[np.uint8]
    """The colour of bare glass."""
    under_ink: Flags
    """Tissue that shows through translucent ink."""
    other_colours: bool = False
    """It is neither H&E nor glass, and the mask is empty."""


class _Densities(NamedTuple):
    red: Floats
    green: Floats
    blue: Floats
    texture: Floats
    unsmoothed_green: Floats

    @property
    def darkest(self) -> Floats:
        return np.maximum(np.maximum(self.red, self.green), self.blue)


def find_cover(overview: Pixels, mpp: float) -> Covering:
    """Raises an InputError if the picture is not colour brightfield."""
    ruler = Ruler(mpp)
    brightest, dimmest = _channel_range(overview)
    _check_brightfield(brightest, dimmest)
    unscanned = _unscanned(brightest, ruler)
    glass = glass_colour(overview, ~unscanned)
    density = _densities(np.where(unscanned[..., None], glass, overview), glass, ruler)

    textured = density.texture > _FAINTEST_TEXTURE
    stained = _has_stain_hue(density) & (textured | (density.green > _FAINTEST_ARTEFACT))
    stained &= density.green > _FAINTEST_TISSUE
    smooth = density.texture < _SMOOTH * min(OVERVIEW_MPP / mpp, 1) * density.green
    foreign = _foreign(density, stained, smooth, ruler)
    tissue = _tidy(stained & ~foreign, density, ruler) & ~foreign
    on_tissue = _ink_on_tissue(density, tissue, foreign, ruler)
    under_ink = _under_ink(density, foreign | on_tissue, smooth, ruler)
    detail = ~stained & textured & ~smooth & ~unscanned & ~under_ink
    mask = np.zeros(overview.shape[:2], np.uint8)
    if _has_other_colours(tissue, detail, density, ruler):
        return Covering(mask, glass, np.zeros_like(tissue), other_colours=True)

    foreign |= on_tissue
    tissue &= ~foreign
    mask[tissue] = Cover.TISSUE
    mask[_folds(_overdense(density, tissue, ruler), ruler) & tissue] = Cover.FOLD
    mask[foreign] = Cover.DUST
    mask[ruler.larger_than(foreign, _LARGEST_DUST_MM2)] = Cover.PEN
    mask[unscanned] = Cover.UNSCANNED
    return Covering(mask, glass, under_ink)


def _channel_range(overview: Pixels) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    red, green, blue = (overview[..., channel] for channel in range(3))
    return np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)


def _check_brightfield(brightest: NDArray[np.uint8], dimmest: NDArray[np.uint8]) -> None:
    """Brightfield is lit by white light. Fluorescence is single colours on black."""
    lit = brightest > _BLACK
    if not lit.any():
        raise not_brightfield("black or nearly so")
    whiteness = dimmest[lit] / brightest[lit].astype(np.float32)
    on_black = lit.mean() < 0.75
    if np.percentile(whiteness, 99) < 0.3 or (on_black and np.median(whiteness) < 0.3):
        raise not_brightfield("fluorescence or otherwise dark-field")


def _unscanned(brightest: NDArray[np.uint8], ruler: Ruler) -> Flags:
    """Black that fills a corner, as around an eyepiece's field, or that is pure, as padding is."""
    black = ruler.opened(brightest <= _BLACK, 20)
    if not black.any():
        return black
    labels, stats = pieces(black & (brightest <= 2))
    left, top, width, height, area = stats.T
    rows, columns = black.shape
    at_edge = (left == 0) | (top == 0) | (left + width == columns) | (top + height == rows)
    seeds = (at_edge | (area > 0.9 * width * height))[labels] & (labels > 0)
    seeds[:: rows - 1, :: columns - 1] = True
    return ruler.grown(touching(black, seeds), 8)


def glass_colour(overview: Pixels, scanned: Flags) -> NDArray[np.uint8]:
    """The usual colour of the brightest parts. Without glass, that is the palest tissue."""
    step = max(int(np.sqrt(scanned.size / 250_000)), 1)
    colours = overview[::step, ::step][scanned[::step, ::step]]
    if not len(colours):
        raise not_brightfield("black or nearly so")
    light = colours.sum(axis=1)
    # Pure white is padding, unless the glass itself is that bright.
    padding = light == 3 * 255
    if (~padding).any():
        commonest = int(np.bincount(light[~padding] // 6).argmax())
        plateau = ~padding & (np.abs(light // 6 - commonest) <= 1)
        if padding.any() and plateau.sum() > 0.3 * (~padding).sum() and commonest * 2 > 150:
            colours, light = colours[~padding], light[~padding]
    bright = colours[light >= 0.97 * np.percentile(light, 99)]
    return np.asarray(np.median(bright, axis=0), np.uint8)


def _densities(overview: Pixels, glass: NDArray[np.uint8], ruler: Ruler) -> _Densities:
    # The offset keeps a clipped channel's noise from passing for texture.
    logs = np.log(np.arange(256, dtype=np.float32) + 4)
    red, green, blue = (
        np.asarray(cv2.LUT(channel, logs[white] - logs), np.float32)
        for channel, white in zip(cv2.split(overview), glass, strict=True)
    )
    texture = ruler.mean(np.abs(green - ruler.mean(green, 20)), 12)
    return _Densities(
        ruler.mean(red, 12), ruler.mean(green, 12), ruler.mean(blue, 12), texture, green
    )


def _has_stain_hue(density: _Densities) -> Flags:
    red, green, blue = density[:3]
    return (np.minimum(red, blue) < 0.85 * green - 0.008) & (np.maximum(red, blue) < 1.15 * green)


def _foreign(density: _Densities, stained: Flags, smooth: Flags, ruler: Ruler) -> Flags:
    """Pen and dust."""
    darkest = density.darkest
    marks = ruler.opened((darkest > _FAINTEST_ARTEFACT) & ~stained, 20)
    # A wide, faint, grey shade is only the lamp falling off towards the corners.
    lightest = np.minimum(np.minimum(density.red, density.green), density.blue)
    distinct = (darkest > 0.7) | (darkest - lightest > _FAINTEST_ARTEFACT)
    marks &= touching(marks, distinct) | ~ruler.larger_than(marks, _LARGEST_DUST_MM2 / 10)
    # Red and violet ink have the hue of H&E. Paler smooth areas are left to the focus check.
    ink = ruler.opened(stained & smooth & (density.green > 1.0), 40)
    return ruler.grown(marks, 8) | ruler.grown(ink, 24)


def _ink_on_tissue(density: _Densities, tissue: Flags, foreign: Flags, ruler: Ruler) -> Flags:
    """A stroke that runs from glass over tissue takes on its hue and texture, but stays dense."""
    strokes = ruler.larger_than(foreign, _LARGEST_DUST_MM2 / 10)
    if not (strokes.any() and tissue.any()):
        return np.zeros_like(tissue)
    darkest = density.darkest
    least = max(1.6 * np.median(darkest[tissue]), 0.8 * np.median(darkest[strokes]))
    dense = ruler.opened(ruler.closed(darkest > least, 20), 40)
    return ruler.grown(touching(dense, strokes), 8)


def _under_ink(density: _Densities, foreign: Flags, smooth: Flags, ruler: Ruler) -> Flags:
    """What has texture and the hue of H&E, less the density that its stroke has on bare glass."""
    found = np.zeros_like(foreign)
    if not foreign.any():
        return found
    labels, stats = pieces(foreign)
    is_stroke = stats[:, cv2.CC_STAT_AREA] * (ruler.mpp / 1000) ** 2 > _LARGEST_DUST_MM2 / 2
    for label in np.flatnonzero(is_stroke[1:]) + 1:
        near = Box(*stats[label, :4]).slices()
        stroke, local = labels[near] == label, _Densities(*(band[near] for band in density))
        bare = ruler.opened(stroke & smooth[near], 40)
        if not bare.any():
            continue
        bare &= local.green <= np.percentile(local.green[bare], 20)
        rest = _Densities(*(band - np.median(band[bare]) for band in local))
        stained = _has_stain_hue(rest) & (rest.green > 0.1) & (rest.texture > _FAINTEST_TEXTURE)
        found[near] |= ruler.opened(ruler.majority(stained & stroke, 60), 60)
    return found


def _tidy(stained: Flags, density: _Densities, ruler: Ruler) -> Flags:
    """Gland lumens and goblet cells count as tissue, and stray cells do not."""
    if not stained.any():
        return stained
    # Smoothing spreads the stain past the tissue's edge.
    within_edge = density.unsmoothed_green > 0.2 * np.median(density.green[stained])
    solid = ruler.opened(ruler.closed(stained & within_edge, 12), 12)
    filled = ~ruler.larger_than(~solid, 2 * _SMALLEST_FRAGMENT_MM2)
    return ruler.larger_than(filled, _SMALLEST_FRAGMENT_MM2)


def _has_other_colours(tissue: Flags, other: Flags, density: _Densities, ruler: Ruler) -> bool:
    """Such a picture would pass for blank glass. A grey one is refused."""
    other = ruler.opened(ruler.majority(other & (density.green > 0.1), 28), 60)
    area, tissue_area = ruler.area_mm2(other), ruler.area_mm2(tissue)
    if (area > 0.05 and area > 50 * tissue_area) or (other.mean() > 0.2 and area > tissue_area):
        spread = np.abs(density.red - density.green) + np.abs(density.blue - density.green)
        if np.median(spread[other] / density.green[other]) < 0.15:
            raise not_brightfield("greyscale")
        return True
    return False


def _overdense(density: _Densities, tissue: Flags, ruler: Ruler) -> Flags:
    """Where two layers of this slide's tissue would explain the density."""
    if not tissue.any():
        return np.zeros_like(tissue)
    median, upper = np.percentile(density.green[tissue], [50, 75])
    dense = ruler.mean(density.green, 20) > max(1.9 * median, 1.55 * upper)
    return ruler.opened(ruler.closed(dense & tissue, 20), 20)


def _folds(overdense: Flags, ruler: Ruler) -> Flags:
    """The long, thin dense pieces. Round ones are lymphoid aggregates, which are findings."""
    labels, stats = pieces(overdense)
    _, _, width, height, area = stats.T
    diagonal = np.hypot(width, height)
    is_fold = (diagonal * ruler.mpp >= _SHORTEST_FOLD_UM) & (area < 0.2 * diagonal**2)
    return ruler.grown(is_fold[labels] & overdense, 8)
