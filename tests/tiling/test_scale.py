import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support import containers
from tests.support.tiling import cut, difference, refusal
from villus.core.units import Geometry, Size
from villus.v1 import tiling_pb2


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "TIFF", "BMP"])
@pytest.mark.parametrize("dpi", [None, 25.4, 72, 96, 300, 1200])
def test_no_scale_or_a_print_setting_is_refused(file_format, dpi, mucosa, tmp_path):
    Image.fromarray(mucosa).save(
        tmp_path / "a", file_format, **({"dpi": (dpi, dpi)} if dpi else {})
    )
    assert "--mpp" in refusal(tmp_path / "a")


@pytest.mark.parametrize("write", [containers.aperio, containers.ome_tiff, containers.dicom])
def test_an_impossible_scale_in_metadata_is_refused(write, mucosa, tmp_path):
    problem = refusal(write(tmp_path / "slide", mucosa, 1000))
    assert "1000 µm per pixel" in problem
    assert "--mpp" in problem


@pytest.mark.parametrize("mpp", [0, -1, 1000, float("nan"), float("inf")])
def test_an_impossible_given_scale_is_refused(mpp, mucosa, tmp_path):
    assert "--mpp" in refusal(containers.png(tmp_path / "slide", mucosa), mpp)


@pytest.mark.parametrize(
    ("write", "given", "source"),
    [
        (containers.aperio, None, tiling_pb2.SCALE_SOURCE_SCANNER),
        (containers.dicom, None, tiling_pb2.SCALE_SOURCE_SCANNER),
        (containers.ome_tiff, None, tiling_pb2.SCALE_SOURCE_OME),
        (containers.jpeg, None, tiling_pb2.SCALE_SOURCE_RESOLUTION_TAG),
        (containers.jpeg, 1.0, tiling_pb2.SCALE_SOURCE_USER),
    ],
)
def test_the_result_records_where_the_scale_came_from(write, given, source, mucosa, tmp_path):
    tiling = cut(write(tmp_path / "slide", mucosa), given).tiling
    assert tiling.scale_source == source
    assert not tiling.HasField("overridden_mpp")


def test_a_given_scale_wins_and_the_files_own_is_kept(mucosa, tmp_path):
    tiling = cut(containers.aperio(tmp_path / "slide", mucosa), 0.5).tiling
    assert (tiling.mpp, tiling.overridden_mpp) == (0.5, 1.0)


@pytest.mark.parametrize("scale", [(0.263, 0.263), (0.5, 0.8), (0.9, 0.35)])
@pytest.mark.parametrize("compression", [None, "jpeg"])
def test_tiles_are_resampled_from_the_true_scale(scale, compression, mucosa, tmp_path):
    finer = cv2.resize(
        mucosa, None, fx=1 / scale[0], fy=1 / scale[1], interpolation=cv2.INTER_CUBIC
    )
    path = containers.tiff(
        tmp_path / "a", finer, compression=compression, **containers.per_cm(*scale)
    )
    found = cut(path)

    assert (found.tiling.mpp, found.tiling.mpp_y) == pytest.approx(scale)
    assert len(found.tiles) > 8
    for box, tile in zip(found.tiled.kept_boxes, found.tiles, strict=True):
        assert np.multiply(box[2:], scale) == pytest.approx((272, 224), abs=0.5)
        centre = box.x * scale[0] + 135.5, box.y * scale[1] + 111.5
        assert difference(tile, cv2.getRectSubPix(mucosa, (272, 224), centre)) < 6


def test_a_far_coarser_slide_is_refused_naming_both_scales(mucosa, tmp_path):
    problem = refusal(containers.png(tmp_path / "slide", mucosa, 2.0), geometry=Geometry())
    assert "at 2 µm per pixel it is too coarse for tiles at 0.5 µm per pixel" in problem


def test_a_real_dicom_overview_is_readable_but_too_coarse(data):
    path = data / "formats/overview_jpeg.dcm"
    assert "at 28.97 µm per pixel it is too coarse" in refusal(path)
    coarse = cut(path, geometry=Geometry(29.0, Size(224, 224))).tiling
    assert coarse.tissue_mm2 > 80
    assert not coarse.quality.HasField("blur_share")


@pytest.mark.parametrize("name", ["slides/celiac.tiff", "formats/aperio_jpeg2000_no_scale.svs"])
def test_real_slides_without_a_scale_are_refused(name, data):
    assert "records no scale" in refusal(data / name)
