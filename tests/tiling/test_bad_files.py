import os
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import pyvips
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import containers
from tests.support.commands import peak_megabytes
from tests.support.containers import CONTAINERS, corrupt_tiles
from tests.support.tiling import cut, refusal
from villus.core.cover import Cover
from villus.core.errors import InputError
from villus.core.units import Box


def test_an_empty_file(tmp_path):
    (tmp_path / "slide.svs").touch()
    assert "empty" in refusal(tmp_path / "slide.svs")


def test_an_unknown_file(tmp_path):
    (tmp_path / "slide.svs").write_text("BMI,height\n" * 40)
    assert "format is unknown" in refusal(tmp_path / "slide.svs")


def test_a_missing_file_and_a_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.svs")
    assert "folder" in refusal(tmp_path)


def test_a_mirax_preview_without_its_folder(mucosa, tmp_path):
    assert "is missing" in refusal(containers.jpeg(tmp_path / "slide.mrxs", mucosa))


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("share", [0.001, 0.5, 0.97])
def test_a_truncated_file(kind, share, mucosa, tmp_path):
    path = CONTAINERS[kind](tmp_path / "slide", mucosa)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    assert "truncated" in refusal(path, 1.0)


@pytest.mark.parametrize("write", [containers.jpeg_tiff, containers.aperio, containers.leica])
def test_one_corrupt_tile_is_skipped_and_counted(write, mucosa, tmp_path):
    sound = cut(write(tmp_path / "sound", mucosa))
    found = cut(corrupt_tiles(write(tmp_path / "corrupt", mucosa), [3 * 8 + 4]))

    assert found.tiling.quality.corrupt_tile_count == 1
    assert (found.tiled.mask.under(Box(512, 384, 128, 128)) == Cover.UNREADABLE).all()
    assert found.tiling.tissue_mm2 == pytest.approx(sound.tiling.tissue_mm2 - 0.128**2, abs=0.003)
    assert found.tiling.tile_count >= sound.tiling.tile_count - 1


@pytest.mark.parametrize("write", [containers.jpeg_tiff, containers.leica])
def test_many_corrupt_tiles_fail_the_slide(write, mucosa, tmp_path):
    path = corrupt_tiles(write(tmp_path / "slide", mucosa), range(16, 28))
    assert "12 of its stored tiles are corrupt" in refusal(path)


def test_a_corrupt_photograph_is_refused_not_half_read(mucosa, tmp_path):
    content = bytearray(containers.jpeg(tmp_path / "slide", mucosa).read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    (tmp_path / "slide").write_bytes(content)
    assert "damaged" in refusal(tmp_path / "slide")


@pytest.mark.parametrize("layout", [{}, {"tile": None}], ids=["tiles", "strips"])
def test_an_uncompressed_copy_that_ends_in_zeros(layout, mucosa, tmp_path):
    whole = containers.tiff(tmp_path / "slide", mucosa, **layout).read_bytes()
    (tmp_path / "slide").write_bytes(whole[: len(whole) // 4].ljust(len(whole), b"\0"))
    assert "truncated" in refusal(tmp_path / "slide")
    framed = np.pad(mucosa, ((256, 256), (256, 256), (0, 0)))
    assert cut(containers.tiff(tmp_path / "framed", framed, **layout)).tiling.tile_count


def test_a_lossless_jpeg_is_refused(mucosa, tmp_path):
    (tmp_path / "slide").write_bytes(imagecodecs.jpeg8_encode(mucosa, lossless=True))
    assert "lossless" in refusal(tmp_path / "slide", 1.0)


def test_one_lossless_tile_among_ordinary_ones_is_corrupt(mucosa, tmp_path):
    path = containers.jpeg_tiff(tmp_path / "slide", mucosa)
    with tifffile.TiffFile(path) as file:
        offset = file.pages.first.dataoffsets[3 * 8 + 4]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(imagecodecs.jpeg8_encode(np.zeros((128, 128, 3), np.uint8), lossless=True))
    assert cut(path).tiling.quality.corrupt_tile_count == 1


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_name_that_is_not_utf8(kind, mucosa, tmp_path):
    path = CONTAINERS[kind](tmp_path / "slide", mucosa)
    assert cut(path.rename(tmp_path / os.fsdecode(b"caf\xe9"))).tiling.tile_count


def test_a_header_past_the_size_limit_is_refused_before_decoding(mucosa, tmp_path):
    content = bytearray(containers.png(tmp_path / "slide", mucosa).read_bytes())
    content[16:24] = struct.pack(">II", 900_000, 900_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "slide").write_bytes(content)
    assert "past the limit" in refusal(tmp_path / "slide")


@pytest.mark.parametrize("kind", ["jpeg-tiff", "ome-tiff", "strip-tiff", "bmp", "png"])
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.integers(4, 330), value=st.integers(0, 255))
def test_a_damaged_header_is_read_or_refused(kind, place, value, mucosa, tmp_path):
    path = CONTAINERS[kind](tmp_path / "slide", mucosa[256:512, 256:512])
    content = bytearray(path.read_bytes())
    content[place] = value
    path.write_bytes(content)
    try:
        found = cut(path, 1.0)
    except InputError as error:
        named = error.path
    else:
        named = path
        assert len(found.tiles) == found.tiling.tile_count
    assert named == path


def _write_huge(path, mucosa):
    """18,000 x 15,000, the paper's largest image: 810 MB of pixels."""
    canvas = pyvips.Image.new_from_array(mucosa, interpretation="srgb").embed(
        16000, 13000, 18000, 15000, extend="background", background=mucosa[0, 0].tolist()
    )
    if path.suffix == ".bmp":
        header = struct.pack("<2sI4xIIiiHH24x", b"BM", 0, 54, 40, 18000, -15000, 1, 24)
        with path.open("wb") as file:
            file.write(header)
            for top in range(0, 15000, 1000):
                file.write(
                    np.ascontiguousarray(canvas.crop(0, top, 18000, 1000).numpy()[..., ::-1])
                )
    else:
        one_strip = {"compression": "deflate", "level": 1, "tile_height": 15000}
        options = {".png": {"compression": 1}, ".jpg": {"Q": 90}, ".tiff": one_strip}
        canvas.write_to_file(path, **options[path.suffix])


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tiff", ".bmp"])
def test_a_huge_image_with_no_pyramid_is_read_piecewise(suffix, mucosa, tmp_path):
    path = tmp_path / f"huge{suffix}"
    _write_huge(path, mucosa)
    peak = peak_megabytes("tile", path, "--mpp", 0.7, "--out", tmp_path)
    path.unlink()
    assert peak < 700
    assert '"TILE_FATE_KEPT"' in (tmp_path / "tiling.json").read_text()
