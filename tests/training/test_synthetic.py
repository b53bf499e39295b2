import csv
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import openslide
import pytest

from villus.core.errors import InputError
from villus.core.units import SYNTHETIC_MARK
from villus_training.synthetic.cohort import write_cohort, write_slide
from villus_training.synthetic.mucosa import MORPHOLOGIES, STAINS, draw_mucosa

SMALL_UM = (600, 500)


def draw(label="normal", site="site-a", *, seed=1, mpp=1.0, size_um=(1400, 1100), **truths):
    morphology = replace(MORPHOLOGIES[label], **truths)
    return draw_mucosa(morphology, STAINS[site], seed=seed, mpp=mpp, size_um=size_um)


def tissue(pixels):
    return (pixels[..., 1] < 220).astype(np.uint8)


def gaps_between_villi(pixels):
    wide_gaps = cv2.morphologyEx(1 - tissue(pixels), cv2.MORPH_OPEN, np.ones((5, 19)))
    return (wide_gaps - cv2.morphologyEx(wide_gaps, cv2.MORPH_OPEN, np.ones((1, 101)))).sum()


def darkest_nuclei(pixels):
    return (pixels[..., 0] < 72).sum()


def pale_mucin(pixels):
    red, green, _ = cv2.split(cv2.blur(pixels, (3, 3)).astype(np.int16))
    pale = (abs(green - 194) < 12) & (red - green < 25)
    return cv2.erode(pale.astype(np.uint8), np.ones((3, 3))).sum()


def likeness(first, second):
    greens = [
        cv2.resize(pixels[..., 1], (150, 125), interpolation=cv2.INTER_AREA).ravel()
        for pixels in (first, second)
    ]
    return np.corrcoef(*greens)[0, 1]


def test_the_seed_decides_the_pixels():
    assert np.array_equal(draw(seed=1), draw(seed=1))
    assert likeness(draw(seed=1), draw(seed=2)) < 0.9


@pytest.mark.parametrize(
    ("truth", "values", "measure"),
    [
        ("villus_height_um", (30, 190, 400), gaps_between_villi),
        ("lymphocytes_per_100", (6, 25, 65), darkest_nuclei),
        ("goblet_cells_per_100", (2, 10, 22), pale_mucin),
    ],
)
def test_each_truth_shows_in_the_pixels(truth, values, measure):
    low, middle, high = (measure(draw(**{truth: value})) for value in values)
    assert 1.5 * low < middle < high / 1.5


@pytest.mark.parametrize("mpp", [0.25, 0.5, 2.0])
def test_the_tissue_is_the_same_at_any_scale(mpp):
    usual, scaled = draw("ee", size_um=SMALL_UM), draw("ee", size_um=SMALL_UM, mpp=mpp)
    assert scaled.shape == (500 / mpp, 600 / mpp, 3)
    assert likeness(usual, scaled) > 0.98
    assert scaled.mean() == pytest.approx(usual.mean(), abs=3)


@pytest.mark.parametrize("site", ["site-b", "site-c"])
def test_a_stain_changes_the_colour_and_not_the_tissue(site):
    usual, other = draw(size_um=SMALL_UM), draw(site=site, size_um=SMALL_UM)
    assert likeness(usual, other) > 0.98
    shift = (other.astype(int) - usual)[tissue(usual) == 1].mean(axis=0)
    assert np.abs(shift).max() > 10


@pytest.mark.parametrize("label", MORPHOLOGIES)
def test_glass_surrounds_the_fragment(label):
    mask = tissue(draw(label))
    assert mask.mean() > 0.4
    assert mask[10:-10, 10:-10].sum() == mask.sum()


def test_openslide_reads_the_scale_the_mark_and_the_pixels(tmp_path):
    pixels = draw(mpp=0.5, size_um=SMALL_UM)
    write_slide(tmp_path / "slide.tiff", pixels, 0.5)
    with openslide.OpenSlide(tmp_path / "slide.tiff") as slide:
        assert slide.properties["openslide.vendor"] == "generic-tiff"
        assert float(slide.properties["openslide.mpp-x"]) == pytest.approx(0.5)
        assert slide.properties["tiff.ImageDescription"].startswith(SYNTHETIC_MARK)
        assert slide.level_dimensions == ((1200, 1000), (300, 250))
        read = np.asarray(slide.read_region((0, 0), 0, slide.dimensions).convert("RGB"), int)
    assert np.abs(read - pixels).mean() < 4


def test_a_cohort_balances_sites_and_leaves_one_patient_out(tmp_path):
    table = write_cohort(tmp_path, patients_per_class=3, mpp=2, size_um=SMALL_UM)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    pairs = Counter((row["label"], row["site"]) for row in rows)
    assert pairs == {(label, site): 1 for label in MORPHOLOGIES for site in STAINS}
    assert len({row["patient_id"] for row in rows}) == 9
    assert len({(row["lymphocytes_per_100"], row["goblet_cells_per_100"]) for row in rows}) == 9
    assert max(float(row["villus_height_um"]) for row in rows) == SMALL_UM[1] / 2
    slides = {path.name for path in tmp_path.glob("*.tiff")}
    assert slides ^ {row["path"] for row in rows} == {"unseen.tiff"}


@pytest.mark.parametrize("setting", [{"patients_per_class": 0}, {"seed": -1}, {"mpp": 0}])
def test_a_bad_setting_is_refused_before_anything_is_written(tmp_path, setting):
    with pytest.raises(InputError, match="must be"):
        write_cohort(tmp_path / "cohort", **setting)
    assert not (tmp_path / "cohort").exists()


def test_the_command_refuses_a_folder_that_is_not_empty(tmp_path):
    (tmp_path / "notes.txt").touch()
    command = [sys.executable, "-m", "villus_training.synthetic", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr == f"{tmp_path}: the folder is not empty. Name a new or empty one\n"
