"""Tiles as GeoJSON for QuPath, in pixels from the corner of the scanned area."""

import json
from collections.abc import Mapping, Sequence

from villus.core.messages import box_of, ranked
from villus.reports.pictures import FATE_STYLES, Colour, class_colours
from villus.v1 import tiling_pb2
from villus.v1.result_pb2 import SlideResult


def plan_geojson(tiling: tiling_pb2.Tiling) -> bytes:
    return _collection(
        [
            _tile(tile.box, *FATE_STYLES[tile.fate], {"Tissue share": tile.tissue_share})
            for tile in tiling.tiles
        ]
    )


def result_geojson(slide: SlideResult, classes: Sequence[str], labelled: bool) -> bytes:
    """Tiles name their class only if the case has a label, since they travel without it."""
    colours = class_colours(classes)
    features = []
    for tile in slide.tiles:
        leading = ranked(tile.probabilities)[0][0]
        name, colour = (leading, colours[leading]) if labelled else ("Indeterminate", (128,) * 3)
        measurements = {f"Probability of {name}": tile.probabilities[name] for name in classes}
        features.append(_tile(tile.box, name, colour, measurements))
    return _collection(features)


def _tile(
    message: tiling_pb2.Box, name: str, colour: Colour, measurements: Mapping[str, float]
) -> dict[str, object]:
    box = box_of(message)
    ring = [(box.x, box.y), (box.right, box.y), (box.right, box.bottom), (box.x, box.bottom)]
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]]]},
        "properties": {
            "objectType": "tile",
            "classification": {"name": name, "color": colour},
            "measurements": measurements,
        },
    }


def _collection(features: list[dict[str, object]]) -> bytes:
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()
