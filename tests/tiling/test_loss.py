import cv2
import numpy as np
import pytest

from tests.support import containers
from tests.support.tiling import cut

INKS = [(25, 25, 25), (20, 120, 60), (20, 40, 160)]


@pytest.fixture
def survey(tmp_path):
    return lambda pixels, mpp=1.0: cut(containers.png(tmp_path / "slide", pixels, mpp)).tiling


def on_glass(section, margin):
    glass = section[0, 0].tolist()
    return cv2.copyMakeBorder(section, *[margin] * 4, cv2.BORDER_CONSTANT, value=glass)


def is_mostly_lost(tiling):
    return tiling.quality.lost_mm2 > tiling.tissue_mm2


def test_clean_tissue_has_no_loss(mucosa, survey):
    quality = survey(mucosa).quality
    assert quality.HasField("lost_mm2")
    assert quality.lost_mm2 == 0


def test_blur_is_lost(mucosa, survey):
    whole = survey(mucosa).tissue_mm2
    mucosa[:, 600:] = cv2.GaussianBlur(mucosa, (0, 0), 6)[:, 600:]
    found = survey(mucosa)
    assert found.tissue_mm2 + found.quality.lost_mm2 == pytest.approx(whole, rel=0.1)


@pytest.mark.parametrize("ink", INKS)
def test_ink_over_most_of_a_section_is_lost(ink, mucosa, survey):
    slide = on_glass(mucosa, 200)
    slide[150:1020, 150:950] = ink
    assert is_mostly_lost(survey(slide))


@pytest.mark.parametrize("ink", INKS)
def test_a_blot_that_could_hide_a_whole_section_is_not_blank_glass(ink, mucosa, survey):
    slide = on_glass(mucosa, 400)
    slide[150:1400, 300:1550] = ink
    assert survey(slide).quality.lost_mm2 > 1


@pytest.mark.parametrize("right", [950, 1300], ids=["most", "all"])
def test_a_translucent_stroke_over_a_small_biopsy_is_pen(right, mucosa, survey):
    slide = on_glass(mucosa, 150)
    whole = survey(slide).tissue_mm2
    slide[50:-50, 100:right] = slide[50:-50, 100:right] * (0.2, 0.5, 0.3)
    found = survey(slide)
    assert found.quality.pen_share > 0.7
    assert found.quality.lost_mm2 > 0.8 * (whole - found.tissue_mm2) > found.tissue_mm2


@pytest.mark.parametrize("ink", INKS)
def test_a_circle_and_dots_around_a_biopsy_hide_nothing(ink, mucosa, survey):
    slide = on_glass(mucosa, 1300)
    cv2.circle(slide, (1812, 1684), 950, ink, 400)
    cv2.circle(slide, (3000, 700), 600, ink, -1)
    assert survey(slide).quality.lost_mm2 == 0


@pytest.mark.parametrize("ink", INKS)
def test_a_pen_mark_on_blank_glass_hides_nothing(ink, survey):
    slide = cv2.line(np.full((1500, 1500, 3), 242, np.uint8), (400, 400), (1100, 900), ink, 600)
    found = survey(slide)
    assert (found.tissue_mm2, found.quality.lost_mm2) == (0, 0)


def test_an_eyepiece_and_padding_hide_nothing(mucosa, survey):
    padded = np.pad(mucosa[380:604, 480:752], ((300, 300), (300, 300), (0, 0)))
    assert survey(padded).quality.lost_mm2 < 0.003
    mucosa[cv2.circle(np.zeros((768, 1024), np.uint8), (512, 384), 300, 1, -1) == 0] = 12
    assert survey(mucosa).quality.lost_mm2 < 0.01


def test_black_that_cuts_through_a_section_is_lost(mucosa, survey):
    mucosa[300:] = 0
    assert is_mostly_lost(survey(mucosa))
