import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.support import containers
from tests.support.tiling import cut
from villus.core.cover import Cover
from villus.core.units import Box

HEADING = Box(0, 0, 1024, 240)
WRITING = {
    "blue": ((0, 0, 255), None),
    "navy": ((20, 20, 110), None),
    "magenta": ((255, 0, 255), None),
    "purple": ((110, 40, 140), None),
    "lilac": ((200, 150, 210), None),
    "crimson": ((200, 40, 60), None),
    "dark on a pink label": ((50, 50, 50), (250, 190, 215)),
    "purple on a pink label": ((120, 20, 120), (250, 200, 220)),
}


def under_heading(section):
    return cv2.copyMakeBorder(section, 300, 0, 0, 0, 0, value=section[0, 0].tolist())


@pytest.mark.parametrize("writing", WRITING)
@pytest.mark.parametrize("size", [18, 28, 45, 70, 130])
@pytest.mark.parametrize("write", [containers.png, containers.jpeg], ids=["png", "jpeg"])
def test_writing_beside_the_tissue_is_neither_tiled_nor_shown(
    writing, size, write, mucosa, tmp_path
):
    colour, label = WRITING[writing]
    image = Image.fromarray(under_heading(mucosa))
    draw = ImageDraw.Draw(image)
    if label:
        draw.rectangle((20, 20, 1000, 220), label)
    draw.text((50, 50), "JANE Doe 2019", colour, ImageFont.load_default(size))
    found = cut(write(tmp_path / "slide", image))

    shown = [Cover.TISSUE, Cover.FOLD, Cover.BLUR]
    assert found.tiled.mask.counts(HEADING)[shown].sum() == 0
    assert found.tiling.quality.lost_mm2 < 0.01


@pytest.mark.parametrize("strength", [0.2, 1, 1.8])
def test_crumbs_of_tissue_are_not_writing(strength, mucosa, tmp_path):
    slide = under_heading(mucosa)
    crumbs = [Box(60 + 160 * place, 80, 80, 80) for place in range(6)]
    for place, crumb in enumerate(crumbs):
        slide[crumb.slices()] = mucosa[Box(480 + 40 * place, 420, 80, 80).slices()]
    found = cut(containers.png(tmp_path / "a", (244 * (slide / 244) ** strength).astype(np.uint8)))
    assert all((found.tiled.mask.under(crumb) == Cover.TISSUE).mean() > 0.7 for crumb in crumbs)
