"""The one conversion from stored samples to 8-bit sRGB."""

import io
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from villus.core.errors import InputError
from villus.core.units import Pixels
from villus.tiling.sources import base


class Alpha(Enum):
    NONE = 0
    PREMULTIPLIED = 1
    STRAIGHT = 2


def white_level(colours: NDArray[Any]) -> float:
    """The sample value of white, in an image deeper than 8 bits of which these are some pixels.

    Cameras store 10 to 15 bits in 16 and seldom say so. A brightfield image always has bright
    pixels, so the least depth that holds them is the true one. A few hot pixels do not count.
    """
    brightest = np.nan_to_num(colours).max(axis=-1)
    lit = brightest[brightest > 0]
    peak = float(np.percentile(lit, 99.5, method="lower")) if lit.size else 0.0
    return 1.0 if colours.dtype.kind == "f" and peak < 4 else _full_scale(peak)


def opaque_level(peak_alpha: float) -> float:
    """Alpha often has another range than the colours."""
    if not peak_alpha > 0:
        raise base.transparent()
    return 1.0 if peak_alpha < 2 else _full_scale(peak_alpha)


def _full_scale(peak: float) -> float:
    depths = (8, 10, 12, 14, *range(15, 33))
    # Shading correction lifts glass a little past the sensor's range.
    return next((2.0**bits - 1 for bits in depths if peak < 1.02 * 2**bits), 2.0**32 - 1)


class SrgbConverter:
    """Converts one image's samples, of Pillow's mode RGB, YCbCr or CMYK.

    What is transparent becomes white.
    """

    def __init__(
        self,
        *,
        mode: str = "RGB",
        white_level: float = 255.0,
        alpha: Alpha = Alpha.NONE,
        opaque_level: float = 255.0,
        icc_profile: bytes | None = None,
    ) -> None:
        self._mode = mode
        self._white_level = white_level
        self._alpha = alpha
        self._opaque_level = opaque_level
        self._transform = None
        if icc_profile:
            self._transform = _icc_transform(icc_profile, "CMYK" if mode == "CMYK" else "RGB")

    def __call__(self, samples: NDArray[Any]) -> Pixels:
        """Takes (height, width, channels) of any depth, with any alpha after the colours."""
        channels = Image.getmodebands(self._mode)
        pixels = _to_bytes(samples[..., :channels], self._white_level)
        if self._transform or self._mode != "RGB":
            image = Image.frombytes(self._mode, pixels.shape[1::-1], pixels.tobytes())
            if not (self._transform and self._mode == "CMYK"):
                image = image.convert("RGB")
            pixels = np.array(self._transform.apply(image) if self._transform else image)
        if self._alpha is Alpha.NONE or samples[..., channels].min() >= self._opaque_level:
            return pixels
        opacity = _to_bytes(samples[..., channels, None], self._opaque_level) / np.float32(255)
        covered = pixels * opacity if self._alpha is Alpha.STRAIGHT else pixels
        composed: Pixels = (covered + 255 * (1 - opacity)).clip(0, 255).round().astype(np.uint8)
        return composed


def _to_bytes(samples: NDArray[Any], full: float) -> Pixels:
    if samples.dtype == np.uint8 and full == 255:
        return samples
    scaled = np.nan_to_num(samples * np.float32(255 / full), nan=255)
    return np.asarray(scaled.clip(0, 255).round(), np.uint8)


def _icc_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform to sRGB, or None for the common profile that is sRGB already."""
    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise InputError(
            "its ICC colour profile is damaged or does not fit its pixels, so its colours are "
            "unknown. Export it again as sRGB"
        ) from error
    if mode == "RGB":
        probe = np.mgrid[0:256:17, 0:256:17, 0:256:17].T.reshape(64, 64, 3)
        moved = np.asarray(transform.apply(Image.fromarray(probe.astype(np.uint8)))) - probe
        if np.abs(moved).max() <= 1:
            return None
    return transform
