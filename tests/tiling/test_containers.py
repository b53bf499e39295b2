import json

import numpy as np
import openslide
import pytest
import tifffile

from tests.support import containers
from tests.support.containers import CONTAINERS
from tests.support.tiling import cut, difference, refusal
from villus.core.units import Box, Size
from villus.reports.geojson import plan_geojson
from villus.tiling.slide import open_slide

LOSSY = {"jpeg-tiff", "aperio", "leica", "jpeg"}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_the_same_tissue_gives_the_same_tiles_in_any_container(kind, mucosa, tmp_path):
    found = cut(CONTAINERS[kind](tmp_path / "slide [1].any", mucosa))
    expected = cut(containers.png(tmp_path / "plain.png", mucosa))

    assert found.tiling.mpp == pytest.approx(1.0, abs=1e-4)
    assert found.tiled.kept_boxes == expected.tiled.kept_boxes
    assert len(found.tiles) > 8
    assert difference(found.tiles, expected.tiles) <= (4 if kind in LOSSY else 0)
    assert found.tiling.tissue_mm2 == pytest.approx(expected.tiling.tissue_mm2, rel=0.01)


def test_tiles_are_the_pixels_of_their_boxes(mucosa, tmp_path):
    found = cut(containers.tiff(tmp_path / "slide.tiff", mucosa))
    assert np.array_equal(found.tiles, [mucosa[box.slices()] for box in found.tiled.kept_boxes])


def test_geojson_counts_from_the_bounds_as_qupath_does(mucosa, tmp_path):
    path = containers.leica(tmp_path / "slide.scn", mucosa, offset=(3000, 5000))
    found = cut(path)
    features = json.loads(plan_geojson(found.tiling))["features"]
    kept = [one for one in features if one["properties"]["classification"]["name"] == "kept"]

    with openslide.OpenSlide(path) as slide:
        assert slide.properties["openslide.bounds-x"] == "3000"
        for feature, tile in zip(kept, found.tiles, strict=True):
            x, y = feature["geometry"]["coordinates"][0][0]
            shown = slide.read_region((3000 + x, 5000 + y), 0, (272, 224)).convert("RGB")
            assert difference(np.asarray(shown), tile) < 0.1


def test_a_large_box_is_read_in_pieces_without_seams(mucosa, tmp_path):
    wide = np.tile(mucosa, (1, 5, 1))
    with open_slide(containers.tiff(tmp_path / "wide.tiff", wide)) as slide:
        shrunk = slide.read(Box(0, 0, 5120, 768), Size(1280, 192))
    assert difference(shrunk, wide.reshape(192, 4, 1280, 4, 3).mean((1, 3))) < 0.3


@pytest.mark.parametrize("ome", [False, True])
def test_a_file_of_several_sections_is_refused_not_read_in_part(ome, mucosa, tmp_path):
    with tifffile.TiffWriter(tmp_path / "two.tiff", ome=ome) as writer:
        writer.write(mucosa)
        writer.write(mucosa[:700, :800])
    assert "holds 2 images" in refusal(tmp_path / "two.tiff", 1.0)


def test_a_stack_of_focal_planes_is_refused(mucosa, tmp_path):
    tifffile.imwrite(
        tmp_path / "z.tiff", np.stack([mucosa] * 3), ome=True, metadata={"axes": "ZYXS"}
    )
    assert "holds 3 images" in refusal(tmp_path / "z.tiff", 1.0)


@pytest.mark.parametrize(
    "name",
    ["formats/aperio_jpeg.svs", "formats/aperio_jpeg2000_no_scale.svs", "slides/celiac.tiff"],
)
def test_real_slides_read_as_openslide_reads_them(name, data):
    box = Box(700, 1500, 1360, 1024)
    with open_slide(data / name, 0.5) as slide, openslide.OpenSlide(data / name) as reference:
        expected = np.asarray(reference.read_region(box[:2], 0, box[2:]).convert("RGB"))
        assert np.array_equal(slide.read(box, Size(*box[2:])), expected)


def test_a_real_ome_tiff_reads_as_tifffile_reads_it(data):
    path = data / "formats/detail.ome.tif"
    with open_slide(path) as slide:
        assert slide.scale == pytest.approx((0.2271, 0.2271), abs=1e-4)
        assert np.array_equal(slide.read(Box(0, 0, *slide.size), slide.size), tifffile.imread(path))
