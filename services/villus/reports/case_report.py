"""A case's report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from villus.core.cover import TiledSlide
from villus.core.messages import ranked
from villus.reports import pictures
from villus.reports.pages import render
from villus.v1 import result_pb2, tiling_pb2
from villus.v1.result_pb2 import CaseResult, SlideResult

_STRONGEST_PER_CLASS = 3
_SCALE_SOURCES = {
    tiling_pb2.SCALE_SOURCE_USER: "given by the user",
    tiling_pb2.SCALE_SOURCE_SCANNER: "from the scanner's metadata",
    tiling_pb2.SCALE_SOURCE_OME: "from the OME metadata",
    tiling_pb2.SCALE_SOURCE_RESOLUTION_TAG: "from the file's resolution tag",
}


@dataclass(frozen=True)
class SlidePictures:
    """JPEGs. A slide that failed has none."""

    overview: bytes = b""
    tiling: bytes = b""
    tiles: Mapping[int, bytes] = field(default_factory=dict)
    """Those of `strongest_tiles`, by their place in the slide's result."""

    @classmethod
    def of(cls, tiled: TiledSlide, tiles: Mapping[int, bytes]) -> "SlidePictures":
        return cls(pictures.jpeg(tiled.overview), pictures.jpeg(pictures.draw_tiling(tiled)), tiles)


def strongest_tiles(slide: SlideResult) -> dict[str, list[int]]:
    """For each class, most probable first, the places of the tiles that favour it most."""
    leading = [ranked(tile.probabilities)[0] for tile in slide.tiles]
    by_strength = sorted(range(len(leading)), key=lambda place: -leading[place][1])
    return {
        name: [place for place in by_strength if leading[place][0] == name][:_STRONGEST_PER_CLASS]
        for name, _ in ranked(slide.probabilities)
    }


def strongest_places(slide: SlideResult) -> list[int]:
    return [place for places in strongest_tiles(slide).values() for place in places]


def case_report(result: CaseResult, slide_pictures: Sequence[SlidePictures]) -> bytes:
    card = result.provenance.model
    return render(
        "case.html",
        result=result,
        card=card,
        slides=list(zip(result.slides, slide_pictures, strict=True)),
        colours=pictures.class_colours(card.classes),
        pb=result_pb2,
        strongest_tiles=strongest_tiles,
        scale_bar_um=_scale_bar_um,
        scale_sources=_SCALE_SOURCES,
        cover_colours=pictures.COVER_COLOURS,
        fate_styles=pictures.FATE_STYLES,
    )


def _scale_bar_um(width_um: float) -> int:
    lengths = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000)
    return max((length for length in lengths if length <= width_um / 5), default=5)
