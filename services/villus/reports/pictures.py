"""Draws what tiling kept and dropped."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from villus.core.cover import Cover, TiledSlide
from villus.core.messages import box_of
from villus.core.units import Box, Pixels
from villus.v1 import tiling_pb2

Colour = tuple[int, int, int]

COVER_COLOURS: dict[Cover, Colour] = {
    Cover.PEN: (0, 114, 178),
    Cover.DUST: (90, 90, 90),
    Cover.FOLD: (240, 200, 0),
    Cover.BLUR: (86, 200, 233),
    Cover.UNREADABLE: (20, 20, 20),
}
FATE_STYLES: dict[tiling_pb2.TileFate, tuple[str, Colour]] = {
    tiling_pb2.TILE_FATE_SPARSE: ("too little tissue", (165, 165, 165)),
    tiling_pb2.TILE_FATE_SPOILED: ("spoiled", (213, 70, 0)),
    tiling_pb2.TILE_FATE_KEPT: ("kept", (0, 140, 70)),
}
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_CLASS_COLOURS = (213, 94, 0), (0, 114, 178), (0, 158, 115), (230, 159, 0), (86, 180, 233), (0,) * 3
_SHORTEST_LONG_SIDE_PX = 900
_LEGEND_PX = 34


def class_colours(classes: Sequence[str]) -> dict[str, Colour]:
    return dict(zip(classes, itertools.cycle(_CLASS_COLOURS)))


def jpeg(pixels: Pixels) -> bytes:
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality=88))


def png(pixels: NDArray[np.uint8]) -> bytes:
    ordered = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", ordered)[1].tobytes()


def draw_tiling(tiled: TiledSlide) -> Pixels:
    """The overview with the tissue's outline, the artefacts and each tile's fate."""
    enlargement = max(_SHORTEST_LONG_SIDE_PX / max(tiled.overview.shape), 1)
    picture = np.asarray(cv2.resize(tiled.overview, None, fx=enlargement, fy=enlargement), np.uint8)
    height, width = picture.shape[:2]
    view = box_of(tiled.tiling.view)
    cover = cv2.resize(
        tiled.mask.under(view), (width, height), interpolation=cv2.INTER_NEAREST_EXACT
    )
    _shade_artefacts(picture, np.asarray(cover))
    tissue = (cover == Cover.TISSUE).view(np.uint8)
    outlines, _ = cv2.findContours(tissue, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, (40, 40, 40), 1, cv2.LINE_AA)
    for fate, (_, colour) in FATE_STYLES.items():
        for box in (box_of(tile.box) for tile in tiled.tiling.tiles if tile.fate == fate):
            moved = Box(box.x - view.x, box.y - view.y, box.width, box.height)
            x, y, w, h = moved.scaled(width / view.width, height / view.height)
            thickness = 1 if fate == tiling_pb2.TILE_FATE_SPARSE or w < 30 else 2
            cv2.rectangle(picture, (x + 1, y + 1), (x + w - 2, y + h - 2), colour, thickness)
    return picture


def with_legend(picture: Pixels) -> Pixels:
    """Adds a key below a picture from `draw_tiling`."""
    spare = max(_SHORTEST_LONG_SIDE_PX - picture.shape[1], 0)
    picture = np.pad(picture, ((0, _LEGEND_PX), (0, spare), (0, 0)), constant_values=255)
    entries = [(name, colour, 2) for name, colour in reversed(FATE_STYLES.values())]
    entries += [(cover.name.lower(), colour, cv2.FILLED) for cover, colour in COVER_COLOURS.items()]
    x, y = 10, picture.shape[0] - 11
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.5
    for name, colour, thickness in entries:
        cv2.rectangle(picture, (x, y - 13), (x + 14, y + 1), colour, thickness)
        cv2.putText(picture, name, (x + 21, y), *font, (0, 0, 0), 1, cv2.LINE_AA)
        x += 40 + cv2.getTextSize(name, *font, 1)[0][0]
    return picture


def _shade_artefacts(picture: Pixels, cover: NDArray[np.uint8]) -> None:
    for kind, colour in COVER_COLOURS.items():
        where = cover == kind
        if kind in (Cover.PEN, Cover.DUST):
            where = _hulls(where) & (cover != Cover.TISSUE)
        picture[where] = picture[where] * 0.4 + np.multiply(colour, 0.6)


def _hulls(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Each mark's convex hull, from which no letter can be read."""
    hulls = np.zeros(marks.shape, np.uint8)
    outlines, _ = cv2.findContours(marks.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for outline in outlines:
        cv2.fillConvexPoly(hulls, cv2.convexHull(outline), (1,))
    return hulls.view(np.bool_)
