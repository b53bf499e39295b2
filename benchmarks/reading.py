"""Reading a slide's planned tiles on one thread, beside OpenSlide."""

import cv2
import numpy as np
import openslide

from benchmarks.common import CELIAC, DATA, LYMPHANGIECTASIA, median_seconds, verdict
from villus.core.units import Geometry, Size
from villus.tiling.slide import open_slide
from villus.tiling.survey import tile_slide

JPEG_SLIDES = {CELIAC: 0.5, LYMPHANGIECTASIA: None, DATA / "formats/aperio_jpeg.svs": None}


def run():
    cv2.setNumThreads(1)
    for tile in Size(1360, 1024), Size(224, 224):
        for path, mpp in JPEG_SLIDES.items():
            _compare(path, mpp, Geometry(0.5, tile))
    cv2.setNumThreads(-1)


def _compare(path, mpp, geometry):
    with open_slide(path, mpp) as slide:
        boxes = tile_slide(slide, geometry).kept_boxes[:500]

    def with_villus():
        with open_slide(path, mpp) as slide:
            for box in boxes:
                slide.read(box, geometry.tile)

    def with_openslide():
        with openslide.OpenSlide(path) as slide:
            for box in boxes:
                pixels = np.asarray(slide.read_region(box[:2], 0, box[2:]).convert("RGB"))
                if box[2:] != geometry.tile:
                    cv2.resize(pixels, geometry.tile, interpolation=cv2.INTER_AREA)

    seconds = median_seconds({"Villus": with_villus, "OpenSlide": with_openslide}, rounds=5)
    each = ", ".join(
        f"{name} {1000 * total / len(boxes):.2f} ms" for name, total in seconds.items()
    )
    ratio = seconds["OpenSlide"] / seconds["Villus"]
    size = "x".join(map(str, geometry.tile))
    print(f"{path.name}, {size}: {each}: {ratio:.1f}x (3x: {verdict(ratio >= 3)})")
