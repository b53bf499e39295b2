import itertools

import cv2
import imagecodecs
import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image

from tests.support import containers
from tests.support.containers import photograph, strip_tiff, tiff
from tests.support.tiling import cut, difference, refusal
from villus.core.units import Box, Size
from villus.tiling.slide import open_slide


def deep(pixels, bits):
    return (pixels * ((2**bits - 1) / 255)).round().astype(np.uint16)


def as_mode(mode, file_format, **options):
    return lambda path, pixels: photograph(file_format, **options)(
        path, Image.fromarray(pixels).convert(mode, palette=Image.Palette.ADAPTIVE)
    )


def planar(write):
    return lambda path, pixels: write(path, pixels.transpose(2, 0, 1), planarconfig="separate")


def with_profile(write):
    return lambda path, pixels: write(containers.swapped_profile())(path, pixels[..., ::-1].copy())


def cmyk(pixels):
    return np.asarray(Image.fromarray(pixels).convert("CMYK"))


def with_hot_pixel(pixels, value):
    samples = deep(pixels, 12)
    samples[0, 0] = value
    return samples


def beside(colours, alpha):
    return np.dstack([colours, np.full(colours.shape[:2], alpha, colours.dtype)])


def ome_bgr(**channels):
    return lambda path, pixels: tifffile.imwrite(
        path,
        pixels[..., ::-1].transpose(2, 0, 1),
        ome=True,
        photometric="minisblack",
        metadata={"axes": "CYX", "Channel": channels},
    )


LOSSLESS_JPEG = {
    "compression": "jpeg",
    "compressionargs": {"lossless": True, "outcolorspace": "rgb"},
}

ENCODINGS = {
    "lossless JPEG tiles": (lambda path, pixels: tiff(path, pixels, **LOSSLESS_JPEG), 0),
    "lossless JPEG strips": (lambda path, pixels: strip_tiff(path, pixels, **LOSSLESS_JPEG), 0),
    "OME named BGR": (ome_bgr(Name=["Blue", "Green", "Red"]), 0),
    "OME coloured BGR": (ome_bgr(Color=[65535, 16711935, -16776961]), 0),
    "16-bit tiles": (lambda path, pixels: tiff(path, deep(pixels, 16)), 0),
    "16-bit strips": (lambda path, pixels: strip_tiff(path, deep(pixels, 16)), 0),
    "16-bit big-endian": (lambda path, pixels: tiff(path, deep(pixels, 16), byteorder=">"), 0),
    "12 bits in 16, tiles": (lambda path, pixels: tiff(path, deep(pixels, 12)), 0),
    "12 bits in 16, strips": (lambda path, pixels: strip_tiff(path, deep(pixels, 12)), 0),
    "16-bit PNG": (
        lambda path, pixels: path.write_bytes(imagecodecs.png_encode(deep(pixels, 16))),
        0,
    ),
    "float tiles": (lambda path, pixels: tiff(path, (pixels / 255).astype(np.float32)), 0),
    "float strips": (lambda path, pixels: strip_tiff(path, (pixels / 255).astype(np.float32)), 0),
    "planar tiles": (planar(tiff), 0),
    "planar strips": (planar(strip_tiff), 0),
    "RGBA PNG": (as_mode("RGBA", "PNG"), 0),
    "32-bit BMP": (as_mode("RGBA", "BMP"), 0),
    "palette PNG": (as_mode("P", "PNG"), 3),
    "palette TIFF": (as_mode("P", "TIFF"), 3),
    "palette BMP": (as_mode("P", "BMP"), 3),
    "CMYK JPEG": (as_mode("CMYK", "JPEG", quality=98), 2),
    "CMYK strips": (as_mode("CMYK", "TIFF"), 0),
    "CMYK tiles": (lambda path, pixels: tiff(path, cmyk(pixels), photometric="separated"), 0),
    "YCbCr TIFF": (as_mode("YCbCr", "TIFF"), 2),
    "progressive JPEG": (photograph("JPEG", quality=98, subsampling=0, progressive=True), 2),
    "Lab TIFF": (
        lambda path, pixels: (
            pyvips.Image.new_from_array(pixels, interpretation="srgb")
            .colourspace("labs")
            .tiffsave(path)
        ),
        1,
    ),
    "ICC PNG": (with_profile(lambda icc: photograph("PNG", icc_profile=icc)), 0.5),
    "ICC tiles": (with_profile(lambda icc: lambda *what: tiff(*what, iccprofile=icc)), 0.5),
    "ICC strips": (with_profile(lambda icc: lambda *what: strip_tiff(*what, iccprofile=icc)), 0.5),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_other_encodings_become_the_same_srgb(encoding, mucosa, tmp_path):
    write, tolerance = ENCODINGS[encoding]
    write(tmp_path / "slide", mucosa)
    with open_slide(tmp_path / "slide", 1.0) as slide:
        assert difference(slide.read(Box(0, 0, *slide.size), slide.size), mucosa) <= tolerance


DEEP_SAMPLES = {
    "a warm pixel": lambda pixels: with_hot_pixel(pixels, 4100),
    "a hot pixel": lambda pixels: with_hot_pixel(pixels, 65535),
    "15 bits": lambda pixels: deep(pixels, 15),
    "signed": lambda pixels: deep(pixels, 15).astype(np.int16),
    "24 bits in 32": lambda pixels: pixels * np.uint32(0x010101),
    "floats to 255, alpha to 1": lambda pixels: beside(pixels.astype(np.float32), 1),
    "16 bits, alpha to 255": lambda pixels: beside(deep(pixels, 16), 255),
    "12 bits, alpha of 16": lambda pixels: beside(deep(pixels, 12), 65535),
}


@pytest.mark.parametrize("kind", DEEP_SAMPLES)
@pytest.mark.parametrize("layout", [{}, {"tile": None}], ids=["tiles", "strips"])
def test_deep_samples_keep_their_brightness(kind, layout, mucosa, tmp_path):
    path = tiff(tmp_path / "slide", DEEP_SAMPLES[kind](mucosa), **layout)
    with open_slide(path) as slide:
        assert difference(slide.read(Box(0, 0, *slide.size), slide.size), mucosa) < 0.01


@pytest.mark.parametrize("write", [tiff, strip_tiff, containers.png])
def test_a_wholly_transparent_image_is_not_blank_glass(write, mucosa, tmp_path):
    assert "wholly transparent" in refusal(write(tmp_path / "slide", beside(mucosa, 0)))


def test_a_damaged_profile_is_refused(mucosa, tmp_path):
    assert "ICC" in refusal(tiff(tmp_path / "slide.tiff", mucosa, iccprofile=bytes(200)))


def _sparse(path, pixels):
    cells = Box(0, 0, *pixels.shape[1::-1]).grid_cells(Size(128, 128))
    tiles = (
        pixels[cell.slices()].copy() if pixels[cell.slices()].any() else None for cell in cells
    )
    # tifffile takes the type of all tiles from the first.
    tiles = itertools.chain([np.full((128, 128, 3), 255, np.uint8)], list(tiles)[1:])
    return tiff(path, tiles, shape=pixels.shape, dtype="uint8", compression="zlib")


def _with_alpha(pixels):
    return np.dstack([pixels, 255 * pixels.any(axis=2).astype(np.uint8)])


UNSCANNED = {
    "black": containers.jpeg_tiff,
    "missing tiles": _sparse,
    "transparent PNG": lambda path, pixels: containers.png(path, _with_alpha(pixels)),
    "transparent TIFF": lambda path, pixels: tiff(path, _with_alpha(pixels), extrasamples=[2]),
    "premultiplied": lambda path, pixels: tiff(path, _with_alpha(pixels), extrasamples=[1]),
}


@pytest.mark.parametrize("kind", UNSCANNED)
def test_unscanned_areas_are_background(kind, mucosa, tmp_path):
    padded = np.pad(mucosa, ((256, 256), (256, 256), (0, 0)))
    found = cut(UNSCANNED[kind](tmp_path / "padded", padded))
    expected = cut(containers.png(tmp_path / "plain", mucosa))

    assert found.tiling.tissue_mm2 == pytest.approx(expected.tiling.tissue_mm2, rel=0.02)
    assert found.tiling.quality.pen_share == found.tiling.quality.dust_share == 0
    assert found.tiles.max(axis=3).min() > 20


def test_an_eyepiece_photograph_keeps_its_field(mucosa, tmp_path):
    field = cv2.circle(np.zeros((768, 1024), np.uint8), (512, 384), 370, 1, -1)
    mucosa[field == 0] = 12
    found = cut(containers.jpeg(tmp_path / "photo.jpg", mucosa))
    assert 0.25 < found.tiling.tissue_mm2 < 0.43
    assert found.tiling.quality.pen_share == 0


@pytest.mark.parametrize("write", [containers.png, containers.jpeg, containers.bmp])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_greyscale_is_refused_even_if_saved_as_colour(write, mode, mucosa, tmp_path):
    grey = Image.fromarray(mucosa).convert("L").convert(mode)
    assert "greyscale, not H&E brightfield" in refusal(write(tmp_path / "slide", grey))


def test_a_greyscale_tiff_is_refused(mucosa, tmp_path):
    assert "greyscale" in refusal(tiff(tmp_path / "a", mucosa[..., 1], photometric="minisblack"))


@pytest.mark.parametrize("dyes", [(0, 0, 1), (0, 1, 0), (1, 0, 1), (0.2, 0.9, 0.1)])
def test_fluorescence_is_refused(dyes, mucosa, tmp_path):
    glow = (240 - mucosa[..., 1:2].astype(float)).clip(0) * dyes
    assert "not H&E brightfield" in refusal(containers.png(tmp_path / "a", glow.astype(np.uint8)))


def test_many_channels_are_refused(mucosa, tmp_path):
    planes = [mucosa[..., 0]] * 5
    tifffile.imwrite(tmp_path / "a", planes, ome=True, metadata={"axes": "CYX"})
    assert "fluorescence with 5 channels" in refusal(tmp_path / "a", 1.0)


def test_a_real_fluorescence_slide_is_refused(data):
    assert "fluorescence" in refusal(data / "formats/fluorescence.ndpi")
