import csv

import cv2
import numpy as np
import pytest

from tests.support import containers
from tests.support.tiling import cut, difference
from villus.core.cover import ARTEFACTS, Cover
from villus.core.units import Box, Geometry, Size
from villus.tiling.slide import open_slide
from villus.tiling.survey import tile_slide
from villus.v1 import tiling_pb2


@pytest.fixture(params=["synthetic", "real"])
def section(request, mucosa):
    """1024 x 768 µm of duodenum with glass at its top left, and tissue around (600, 400)."""
    if request.param == "synthetic":
        return mucosa
    with open_slide(request.getfixturevalue("data") / "slides/celiac.tiff", 0.5) as slide:
        return slide.read(Box(1500, 200, 2048, 1536), Size(1024, 768))


@pytest.fixture
def tile(tmp_path):
    return lambda pixels, **options: cut(
        containers.jpeg(tmp_path / "slide", pixels.clip(0, 255).astype(np.uint8)), **options
    )


def cover_of(found):
    size = found.tiling.width_px, found.tiling.height_px
    return cv2.resize(found.tiled.mask.cells, size, interpolation=cv2.INTER_NEAREST_EXACT)


def stroke(thickness, start=(100, -20), end=(900, 790)):
    return cv2.line(np.zeros((768, 1024), np.uint8), start, end, 1, thickness) > 0


def restained(pixels, strength):
    return 244 * (pixels / 244) ** strength


def vignetted(pixels):
    y, x = np.ogrid[-1:1:768j, -1:1:1024j]
    return pixels * (1 - 0.2 * (x**2 + y**2))[..., None]


LIGHTING = {
    "pale": lambda pixels: restained(pixels, 0.2),
    "dark": lambda pixels: restained(pixels, 1.8),
    "dim": lambda pixels: pixels * 0.4,
    "yellow": lambda pixels: pixels * (0.9, 0.85, 0.55),
    "blue": lambda pixels: pixels * (0.65, 0.85, 1.0),
    "pink": lambda pixels: pixels * (1.0, 0.8, 0.9),
    "overexposed": lambda pixels: pixels * 1.15,
    "vignetted": vignetted,
    "noisy": lambda pixels: pixels * 0.7 + np.random.default_rng(0).normal(0, 5, pixels.shape),
}


@pytest.mark.parametrize("lighting", LIGHTING)
def test_tissue_is_found_under_any_stain_and_light(lighting, section, tile):
    expected = tile(section).tiling
    found = tile(LIGHTING[lighting](section)).tiling
    assert found.tissue_mm2 == pytest.approx(expected.tissue_mm2, rel=0.05)
    assert found.quality.pen_share < 0.01


@pytest.mark.parametrize("lighting", LIGHTING)
def test_a_photograph_that_is_all_tissue(lighting, section, tile):
    found = tile(LIGHTING[lighting](section)[380:604, 480:752]).tiling
    assert found.tile_count == 1
    assert found.tissue_mm2 > 0.93 * 0.272 * 0.224


@pytest.mark.parametrize("lighting", LIGHTING)
def test_blank_glass_has_no_tissue(lighting, tile):
    glass = np.random.default_rng(0).normal(242, 1.5, (768, 1024, 3))
    found = tile(LIGHTING[lighting](glass)).tiling
    assert (found.tissue_mm2, found.tile_count) == (0, 0)


@pytest.mark.parametrize("centre", [(680, 512), (1020, 760), (200, 1300)])
def test_a_small_fragment_beside_a_large_one_gets_a_tile(centre, section, tile):
    canvas = np.full((2400, 3000, 3), section[0, 0])
    canvas[1600:2368, 1950:2974] = section
    disc = cv2.circle(np.zeros((360, 360), np.uint8), (180, 180), 178, 1, -1) > 0
    spot = Box(centre[0] - 180, centre[1] - 180, 360, 360)
    canvas[spot.slices()][disc] = section[300:660, 440:800][disc]
    found = tile(canvas, geometry=Geometry(1.0, Size(680, 512)))

    assert (cover_of(found)[spot.slices()] == Cover.TISSUE).sum() / 1e6 == pytest.approx(0.1, 0.15)
    assert sum(box.intersection(spot).area for box in found.tiled.kept_boxes) > 0.5 * spot.area


INKS = {
    "black": (25, 25, 30),
    "blue": (35, 70, 170),
    "green": (40, 140, 90),
    "red": (215, 35, 45),
    "violet": (110, 45, 160),
}


@pytest.mark.parametrize("ink", INKS)
@pytest.mark.parametrize("opaque", [True, False])
def test_pen_is_left_out(ink, opaque, section, tile):
    clean, line = cover_of(tile(section)), stroke(130)
    section[line] = INKS[ink] if opaque else section[line] * (np.divide(INKS[ink], 255))
    found = tile(section)
    cover = cover_of(found)

    assert (cover[line] == Cover.TISSUE).mean() < 0.03
    assert (cover[(clean == Cover.TISSUE) & ~stroke(220)] == Cover.TISSUE).mean() > 0.97
    assert found.tiling.quality.pen_share > 0.1
    assert tiling_pb2.TILE_FATE_SPOILED in {tile.fate for tile in found.tiling.tiles}


def test_dust_is_left_out_and_painted_over_in_kept_tiles(section, tile):
    speck = cv2.circle(np.zeros((768, 1024), np.float32), (600, 450), 30, 1, -1)
    found = tile(section * (1 - 0.9 * cv2.GaussianBlur(speck, (0, 0), 4))[..., None])

    assert cover_of(found)[450, 600] == Cover.DUST
    assert 0.003 < found.tiling.quality.dust_share < 0.03
    boxes = found.tiled.kept_boxes
    place = next(i for i, box in enumerate(boxes) if box.intersection(Box(600, 450, 1, 1)).area)
    pixel = found.tiles[place][450 - boxes[place].y, 600 - boxes[place].x]
    assert pixel.tolist() == list(found.tiling.glass_rgb)


def test_a_fold_is_left_out(section, tile):
    line = stroke(60, (420, 600), (850, 380))
    layers = section * (np.roll(section, 40, 1) / 244) * (np.roll(section, -40, 1) / 244)
    found = tile(np.where(line[..., None], layers, section))
    assert (cover_of(found)[line] == Cover.FOLD).mean() > 0.8
    assert 0.03 < found.tiling.quality.fold_share < 0.15


@pytest.mark.parametrize("sigma_um", [3, 6, 15])
def test_blur_is_left_out(sigma_um, section, tile):
    clean = cover_of(tile(section)) == Cover.TISSUE
    noise = np.random.default_rng(0).normal(0, 1.5, section.shape)
    blurred = cv2.GaussianBlur(section, (0, 0), sigma_um) + noise
    found = tile(np.hstack([section[:, :600], blurred[:, 600:]]))
    cover = cover_of(found)

    assert (cover[:, 650:][clean[:, 650:]] == Cover.TISSUE).mean() < 0.1
    assert (cover[:, :550][clean[:, :550]] == Cover.TISSUE).mean() > 0.97
    assert found.tiling.quality.blur_share > 0.3


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 0), (255, 0, 0), (0, 255, 0)])
@pytest.mark.parametrize("corner", [(480, 480), (10, 30)], ids=["on tissue", "on glass"])
def test_burnt_in_text_leaves_no_trace(colour, corner, section, tile):
    lettering = cv2.putText(np.zeros((768, 1024), np.uint8), "JANE DOE", corner, 0, 0.8, 255, 2)
    found = tile(cv2.putText(section, "JANE DOE", corner, 0, 0.8, colour, 2))
    view = found.tiling.view
    shown = np.full_like(section, found.tiling.glass_rgb)
    shown[view.y : view.y + view.height, view.x : view.x + view.width] = found.tiled.overview
    under_letters = shown[lettering > 128]
    assert difference(under_letters, np.full_like(under_letters, found.tiling.glass_rgb)) < 1


def test_the_real_celiac_slide_has_its_area_and_its_fold(data):
    with open_slide(data / "slides/celiac.tiff", 0.5) as slide:
        tiled = tile_slide(slide, Geometry())
    assert tiled.tiling.tissue_mm2 == pytest.approx(20, rel=0.1)
    assert tiled.tiling.quality.analysed_mm2 > 0.95 * tiled.tiling.tissue_mm2
    folded = tiled.mask.counts(Box(8600, 5700, 3000, 1400))[Cover.FOLD]
    assert folded == tiled.mask.counts(Box(0, 0, *slide.size))[ARTEFACTS].sum() > 0


def test_the_real_dark_speck_is_dust(data):
    found = cut(data / "slides/lymphangiectasia.tiff", geometry=Geometry())
    assert found.tiling.tissue_mm2 == pytest.approx(2.6, rel=0.2)
    assert (found.tiled.mask.under(Box(13400, 3500, 150, 150)) == Cover.DUST).all()


def test_every_real_colon_photograph_gives_its_tile(data):
    with (data / "colon/cohort.csv").open() as table:
        paths = [data / "colon" / row["path"] for row in csv.DictReader(table)]
    tilings = [cut(path, 1.25, Geometry(1.25, Size(224, 224))).tiling for path in paths]
    assert [tiling.tile_count for tiling in tilings] == [1] * 1070
    assert np.mean([tiling.tissue_mm2 for tiling in tilings]) > 0.95 * 0.28**2
