"""Draws one fragment of duodenal mucosa as it looks in H&E."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from villus.core.units import Flags, Floats, Pixels

Array: TypeAlias = NDArray[Any]
Rgb: TypeAlias = tuple[float, float, float]


@dataclass(frozen=True)
class Morphology:
    """The truth about a fragment. Counts are per 100 epithelial cells."""

    villus_height_um: float
    lymphocytes_per_100: float
    goblet_cells_per_100: float

    def fitted(self, size_um: tuple[float, float]) -> "Morphology":
        """What a picture of this size shows: villi take up half of its height at most."""
        return replace(self, villus_height_um=min(self.villus_height_um, size_um[1] / 2))


@dataclass(frozen=True)
class Stain:
    """Each dye's optical density (base e) at full uptake, and the colour of bare glass."""

    haematoxylin: Rgb
    eosin: Rgb
    glass: Rgb


MORPHOLOGIES = {
    "normal": Morphology(400, 6, 22),
    "celiac": Morphology(30, 65, 10),
    "ee": Morphology(190, 25, 2),
}
STAINS = {
    "site-a": Stain((1.35, 2.0, 0.95), (0.2, 1.25, 0.5), (243, 242, 244)),
    "site-b": Stain((1.6, 1.95, 0.8), (0.28, 1.0, 0.35), (238, 240, 245)),
    "site-c": Stain((1.15, 1.85, 0.95), (0.12, 1.4, 0.7), (247, 244, 241)),
}

PLAN_MPP = 2.0  # Anatomy is planned on one grid, so that it does not depend on the output's.
MARGIN_UM = 60
EPITHELIUM_UM = 25
MUSCULARIS_UM = 55
CELL_PITCH_UM = 6.5


class Uptake(NamedTuple):
    """How much of each dye a structure holds, from 0 to 255."""

    haematoxylin: int
    eosin: int


class Anatomy(NamedTuple):
    epithelium: Flags
    lamina_propria: Flags
    muscularis: Flags
    lumen_distance_um: Floats


class Cells(NamedTuple):
    """Ellipses of one kind. Centres and unit long axes are complex numbers, x + iy."""

    centres_um: Array
    axes: Array
    radii_um: tuple[float, float]
    uptake: Uptake


def draw_mucosa(
    morphology: Morphology,
    stain: Stain,
    *,
    seed: int,
    mpp: float = 1.0,
    size_um: tuple[float, float] = (1400, 1100),
) -> Pixels:
    """A fragment on glass. One seed gives the same tissue at any scale and under any stain."""
    rng = np.random.default_rng(seed)
    size_px = round(size_um[0] / mpp), round(size_um[1] / mpp)
    anatomy = _plan_anatomy(morphology.fitted(size_um).villus_height_um, size_um, rng)
    uptake = cv2.resize(_cytoplasm(anatomy, rng), size_px)
    for cells in _stromal_cells(anatomy, morphology, rng) + _lining_cells(anatomy, morphology, rng):
        _paint(uptake, cells, mpp, rng)
    return _photograph(uptake, stain, size_um, rng)


def _plan_anatomy(villus_um: float, size_um: tuple[float, float], rng: Generator) -> Anatomy:
    """Lays the layers out flat with the villi up, then bends them."""
    width, height = (round(side / PLAN_MPP) for side in size_um)
    y, x = np.indices((height, width), np.float32)
    margin = min(MARGIN_UM / PLAN_MPP, min(width, height) / 8)
    villus = villus_um / PLAN_MPP
    surface, floor = margin + villus, height - 2 * margin
    across = np.abs(x[:1] - width / 2) / (width / 2 - margin)
    base = floor - (floor - surface) * 0.6 * across**6
    body = (across < 1) & (y < base)
    muscle = y > base - MUSCULARIS_UM / PLAN_MPP
    lumen = _lumen(x.shape, margin, surface, villus, rng)
    _cut_crypts(lumen, surface + _crypt_depth_um(villus_um) / PLAN_MPP, base[0], rng)

    x += _noise(x.shape, 90, rng) * margin / 7 + _noise(x.shape, 14, rng) * 0.9
    y += _noise(x.shape, 90, rng) * margin / 7 - rng.uniform(0.4, 1) * margin * across**2
    flat = np.dstack([lumen, body * np.uint8(255), muscle * np.uint8(255)])
    bent = cv2.remap(flat, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return _layers(*np.moveaxis(cv2.flip(bent, int(rng.integers(-1, 2))) > 127, 2, 0))


def _layers(lumen: Flags, body: Flags, muscle: Flags) -> Anatomy:
    """Epithelium is whatever tissue lies near a lumen."""
    distance_px = cv2.distanceTransform((~lumen).astype(np.uint8), cv2.DIST_L2, 5)
    distance_um = np.asarray(PLAN_MPP * distance_px, np.float32)
    tissue = body & ~lumen
    lining = tissue & (distance_um < EPITHELIUM_UM)
    stroma = tissue & ~lining
    return Anatomy(lining, stroma & ~muscle, stroma & muscle, distance_um)


def _crypt_depth_um(villus_um: float) -> float:
    """Crypts lengthen as villi are lost."""
    return max(340 - 0.6 * villus_um, 80)


def _lumen(
    shape: tuple[int, ...], margin: float, surface: float, villus: float, rng: Generator
) -> Array:
    """The space above and between the villi, and the crypts that open into it."""
    lumen: Array = np.zeros(shape, np.uint8)
    lumen[: round(surface)] = 255
    count = max(round((shape[1] - 2 * margin) * PLAN_MPP / 135), 1)
    edges, pitch = np.linspace(margin, shape[1] - margin, count + 1, retstep=True)
    for middle in edges[:-1] + pitch / 2:
        radius = pitch * rng.uniform(0.33, 0.41)
        tip = surface - villus * rng.uniform(0.8, 1) + radius
        ends = np.rint([(middle, surface + radius), (middle + rng.uniform(-4, 4), tip)])
        cv2.polylines(lumen, [ends.astype(np.int32)], False, 0, round(2 * radius))
    lumen = np.uint8(255) * (cv2.blur(lumen, (15, 31)) > 127)  # Rounds the feet of the villi.
    for edge in edges[1:-1]:
        depth = _crypt_depth_um(villus * PLAN_MPP) / PLAN_MPP * rng.uniform(0.7, 0.9)
        bottom = min(surface + depth, shape[0] - 2 * margin - 50)
        cv2.line(lumen, (round(edge), round(surface) - 15), (round(edge), round(bottom)), 255, 4)
    return lumen


def _cut_crypts(lumen: Array, top: float, base: Array, rng: Generator) -> None:
    """Fills the depth of the fragment with crypts cut across, as an oblique section shows."""
    pitch = 88 / PLAN_MPP
    for row, row_y in enumerate(np.arange(top + pitch / 3, base.max(), pitch * 0.92)):
        for column_x in np.arange(pitch * (1 + row % 2 / 2), len(base) - pitch, pitch):
            x, y = np.rint(rng.normal((column_x, row_y), 3)).astype(int).tolist()
            if y < base[int(column_x)] - (MUSCULARIS_UM + EPITHELIUM_UM) / PLAN_MPP:
                radii = int(rng.integers(2, 5)), int(rng.integers(3, 11))
                cv2.ellipse(lumen, (x, y), radii, rng.normal(0, 35), 0, 360, 255, -1)


def _noise(shape: tuple[int, ...], grain_px: float, rng: Generator) -> Array:
    coarse = rng.standard_normal([int(side / grain_px) + 2 for side in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _cytoplasm(anatomy: Anatomy, rng: Generator) -> Array:
    height, width = shape = anatomy.epithelium.shape
    uptake = np.zeros((height, width, 2), np.uint8)
    fibres = cv2.resize(_noise((height, width // 8), 1.5, rng), (width, height))
    loose = _noise(shape, 2, rng)
    uptake[..., 0] = 45 * anatomy.epithelium + 16 * (anatomy.lamina_propria | anatomy.muscularis)
    uptake[..., 1] = (
        anatomy.epithelium * (115 + 35 * (anatomy.lumen_distance_um < 3))  # The brush border.
        + anatomy.lamina_propria * (70 + 32 * loose)
        + anatomy.muscularis * (135 + 35 * fibres)
    ).clip(0, 255)
    return cv2.GaussianBlur(uptake, (3, 3), 0.6)


def _stromal_cells(anatomy: Anatomy, morphology: Morphology, rng: Generator) -> list[Cells]:
    def scatter(region: Flags, per_mm2: float, spread_rad: float) -> tuple[Array, Array]:
        y, x = np.nonzero(region & (rng.random(region.shape) < per_mm2 * (PLAN_MPP / 1000) ** 2))
        return (x + 1j * y) * PLAN_MPP, np.exp(1j * rng.normal(0, spread_rad, len(x)))

    infiltrate_per_mm2 = 170 * morphology.lymphocytes_per_100
    return [
        Cells(*scatter(anatomy.muscularis, 1300, 0.2), (7, 1.5), Uptake(150, 70)),
        Cells(*scatter(anatomy.lamina_propria, 300, 3), (5, 2.5), Uptake(5, 230)),  # Capillaries.
        Cells(*scatter(anatomy.lamina_propria, 2800, 3), (3.8, 2), Uptake(140, 60)),
        Cells(*scatter(anatomy.lamina_propria, infiltrate_per_mm2, 3), (2.8, 2.5), Uptake(240, 60)),
    ]


def _lining_cells(anatomy: Anatomy, morphology: Morphology, rng: Generator) -> list[Cells]:
    nuclei, inward = _nuclear_row(anatomy)

    def among(per_100: float, lift_um: float, spread_um: float) -> tuple[Array, Array]:
        chosen = rng.random(len(nuclei)) < per_100 / 100
        return (nuclei - inward * rng.normal(lift_um, spread_um, len(nuclei)))[chosen], inward[
            chosen
        ]

    return [
        Cells(*among(100, 0, 1), (4.8, 2.2), Uptake(145, 70)),
        Cells(*among(morphology.lymphocytes_per_100, 6, 3.5), (2.7, 2.5), Uptake(245, 60)),
        Cells(*among(morphology.goblet_cells_per_100, 9.5, 1), (7, 5.2), Uptake(24, 8)),
    ]


def _nuclear_row(anatomy: Anatomy) -> tuple[Array, Array]:
    """Evenly spaced places near the base of the epithelium, and the way from the lumen at each."""
    distance_um = cv2.GaussianBlur(anatomy.lumen_distance_um, (5, 5), 0)
    apical = (distance_um < 0.75 * EPITHELIUM_UM).astype(np.uint8)
    places = []
    for contour in cv2.findContours(apical, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        path = contour[:, 0, 0] + 1j * contour[:, 0, 1]
        along_um = np.abs(np.diff(path, prepend=path[0])).cumsum() * PLAN_MPP
        places.append(np.interp(np.arange(0, along_um[-1], CELL_PITCH_UM), along_um, path))
    row = np.concatenate(places)
    y, x = np.rint([row.imag, row.real]).astype(int)
    slope_y, slope_x = np.gradient(distance_um)
    inward = np.exp(1j * np.arctan2(slope_y[y, x], slope_x[y, x]))
    in_tissue = anatomy.epithelium[y, x]
    return (row[in_tissue] + 0.5 + 0.5j) * PLAN_MPP, inward[in_tissue]


def _paint(uptake: Array, cells: Cells, mpp: float, rng: Generator) -> None:
    sizes, depths = rng.uniform(0.82, 1.18, (2, len(cells.centres_um), 1))
    # OpenCV fills past an outline, which would swell the cells at coarse scales.
    long_px, short_px = (np.maximum(sizes * radius / mpp - 0.6, 0.1) for radius in cells.radii_um)
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    rims = cells.axes[:, None] * (long_px * np.cos(turn) + 1j * short_px * np.sin(turn))
    rims += cells.centres_um[:, None] / mpp - (0.5 + 0.5j)
    sixteenths = np.rint(16 * np.dstack([rims.real, rims.imag])).astype(np.int32)
    for outline, dyes in zip(sixteenths, (depths * cells.uptake).tolist(), strict=True):
        cv2.fillConvexPoly(uptake, outline, dyes, cv2.LINE_8, 4)


def _photograph(
    uptake: Array, stain: Stain, size_um: tuple[float, float], rng: Generator
) -> Pixels:
    """Beer-Lambert's law, with grain in the dyes and noise in the sensor."""
    height, width = uptake.shape[:2]
    granules = rng.standard_normal((round(size_um[1] / 1.5), round(size_um[0] / 1.5)), np.float32)
    speckle = rng.standard_normal((height, width), np.float32)
    grain = 1 + 0.12 * cv2.resize(granules, (width, height)) + 0.05 * speckle
    dyes = cv2.GaussianBlur(uptake, (3, 3), 0.55) * grain[..., None]
    absorption = np.array([stain.haematoxylin, stain.eosin]).T / -255
    light: Array = cv2.exp(cv2.transform(dyes, np.column_stack([absorption, np.log(stain.glass)])))
    light += speckle[::-1, :, None]
    return np.asarray(light.clip(0, 255, out=light), np.uint8)
