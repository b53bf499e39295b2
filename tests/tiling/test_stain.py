import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support.tiling import cut, difference
from villus.tiling.stain import REFERENCE, dyes_of, fit_stain, normaliser, restainer
from villus.tiling.survey import survey_colours
from villus.v1.tiling_pb2 import Stain
from villus_training.synthetic.cohort import write_slide
from villus_training.synthetic.mucosa import MORPHOLOGIES, STAINS, draw_mucosa

GLASS = 235, 240, 245
BLUISH = Stain(haematoxylin=(1.2, 1.1, 0.4), eosin=(0.15, 1.0, 0.3))


def drawn_in(stain):
    amounts = np.random.default_rng(0).random((200, 200, 2))
    amounts[:20, :, 0] = amounts[20:40, :, 1] = 0
    return (np.add(GLASS, 1) * np.exp(-amounts @ dyes_of(stain)) - 1).round().astype(np.uint8)


def normalised(tiles, tiling):
    return np.array([*map(normaliser(tiling.stain, tiling.glass_rgb), tiles)])


def test_the_fit_finds_the_dyes_that_drew_the_pixels():
    assert dyes_of(fit_stain(drawn_in(BLUISH), GLASS)) == pytest.approx(dyes_of(BLUISH), abs=0.04)


def test_restaining_gives_the_same_amounts_of_the_other_dyes():
    restained = restainer(BLUISH, GLASS, REFERENCE, GLASS)(drawn_in(BLUISH))
    assert difference(restained, drawn_in(REFERENCE)) < 1


def test_one_tissue_from_two_laboratories_comes_out_alike(tmp_path):
    slides = []
    for site in "site-a", "site-c":
        pixels = draw_mucosa(MORPHOLOGIES["ee"], STAINS[site], seed=3, size_um=(544, 448))
        write_slide(tmp_path / f"{site}.tiff", pixels, 1.0)
        slides.append(cut(tmp_path / f"{site}.tiff"))
    before = difference(*(slide.tiles for slide in slides))
    assert difference(*(normalised(slide.tiles, slide.tiling) for slide in slides)) < before / 3


def test_loose_tiles_are_normalised_much_as_their_slide_is(data):
    slide = cut(data / "formats/aperio_jpeg.svs")
    loose = normalised(slide.tiles, survey_colours(slide.tiles))
    assert difference(loose, normalised(slide.tiles, slide.tiling)) < 6


def test_a_nearly_blank_tile_stays_nearly_blank():
    tile = np.clip(np.random.default_rng(0).normal(GLASS, 2, (224, 224, 3)), 0, 255).astype("uint8")
    tile[:3, :3] = 90, 40, 130
    found = survey_colours([tile])
    assert not found.HasField("stain")
    assert np.percentile(normalised([tile], found), 1) > 225


@given(arrays(np.uint8, (20, 24, 3)), st.integers(0, 60))
def test_any_pixels_are_normalised_without_a_numerical_fault(tile, noise):
    tile = tile + np.random.default_rng(0).integers(0, noise + 1, tile.shape, np.uint8)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        found = survey_colours([tile])
        assert np.isfinite(dyes_of(found.stain)).all()
        assert normalised([tile], found).shape == (1, *tile.shape)
