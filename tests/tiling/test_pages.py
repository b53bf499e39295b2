"""Which pages of a TIFF are its image, its pyramid, or something else."""

import cv2
import numpy as np
import pytest
import tifffile

from tests.support import containers
from tests.support.tiling import cut, difference, refusal
from villus.core.units import Box, Size
from villus.tiling.slide import open_slide

TILED = {"tile": (128, 128)}


def pages(path, main, other, main_options=TILED, **options):
    with tifffile.TiffWriter(path) as writer:
        writer.write(main, metadata=None, **main_options)
        writer.write(other, metadata=None, **options)
    return path


def shrunk(pixels, factor):
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def downsamples(path):
    with open_slide(path, 1.0) as slide:
        return [level.downsample for level in slide.description.levels]


@pytest.mark.parametrize("description", ["label", "Macro image", ""])
@pytest.mark.parametrize("factor", [4, 8])
def test_a_label_of_the_same_shape_is_no_level(description, factor, mucosa, tmp_path):
    label = cv2.putText(np.full_like(mucosa, 245), "JANE DOE", (50, 400), 0, 5, (30, 30, 30), 20)
    options = {"subfiletype": 1, "description": description, **TILED}
    path = pages(tmp_path / "slide", mucosa, shrunk(label, factor), **options)
    with open_slide(path, 1.0) as slide:
        assert difference(slide.read(Box(0, 0, 1024, 768), Size(128, 96)), shrunk(mucosa, 8)) < 1


@pytest.mark.parametrize("flag", [0, 1])
def test_a_true_level_is_used_however_it_was_made(flag, mucosa, tmp_path):
    options = {"subfiletype": flag, "compression": "jpeg", "compressionargs": {"level": 30}}
    path = pages(tmp_path / "slide", mucosa, mucosa[::4, ::4], **options, **TILED)
    assert downsamples(path)[:2] == [1, 4]


def test_a_main_description_may_mention_a_label(mucosa, tmp_path):
    assert cut(containers.aperio(tmp_path / "slide", mucosa, note="label 7")).tiling.tile_count


@pytest.mark.parametrize("shape", [(300, 350), (60, 200), (384, 512)])
@pytest.mark.parametrize("layout", [{}, TILED])
def test_a_small_second_section_is_refused(shape, layout, mucosa, tmp_path):
    second = mucosa[300 : 300 + shape[0], 400 : 400 + shape[1]]
    path = pages(tmp_path / "slide", mucosa, second, layout, **layout)
    assert "holds 2 images" in refusal(path, 1.0)


def test_a_preview_and_a_label_are_no_sections(mucosa, tmp_path):
    assert downsamples(pages(tmp_path / "a", mucosa, shrunk(mucosa, 5), {})) == [1]
    assert downsamples(pages(tmp_path / "b", mucosa, mucosa[:90], description="label")) == [1]
