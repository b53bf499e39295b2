"""Writes synthetic slides, and the table of their truths, as files."""

import csv
from dataclasses import asdict, astuple
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.random import Generator
from tqdm import tqdm

from villus.core.errors import InputError
from villus.core.units import SYNTHETIC_MARK, Pixels
from villus_training.synthetic.mucosa import MORPHOLOGIES, STAINS, Morphology, Stain, draw_mucosa

TIFF_TILE_PX = 256
MPP_RANGE = (0.2, 4.0)


def write_slide(path: Path, pixels: Pixels, mpp: float) -> None:
    """Writes a tiled JPEG pyramid that OpenSlide opens as generic-tiff."""
    levels = [pixels]
    while min(levels[-1].shape[:2]) > 2 * TIFF_TILE_PX:
        smaller = cv2.resize(levels[-1], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        levels.append(np.asarray(smaller, np.uint8))
    with tifffile.TiffWriter(path) as tiff:
        for index, level in enumerate(levels):
            pixels_per_cm = 10_000 / (mpp * 4**index)
            tiff.write(
                level,
                photometric="rgb",
                tile=(TIFF_TILE_PX, TIFF_TILE_PX),
                compression="jpeg",
                compressionargs={"level": 90},
                subfiletype=1 if index else 0,
                resolution=(pixels_per_cm, pixels_per_cm),
                resolutionunit="centimeter",
                description=f"{SYNTHETIC_MARK}, not from a patient",
                metadata=None,
            )


def write_cohort(
    folder: Path,
    *,
    patients_per_class: int = 9,
    seed: int = 0,
    mpp: float = 1.0,
    size_um: tuple[float, float] = (1400, 1100),
) -> Path:
    """Writes a slide for each patient and returns the path of their table, cohort.csv.

    Beside it is unseen.tiff, from a celiac patient who is not in the table.
    """
    _check_settings(patients_per_class, seed, mpp)
    _make_empty_folder(folder)
    rng = np.random.default_rng(seed)

    def write_patient(name: str, label: str, site: str) -> Morphology:
        morphology = _vary_morphology(MORPHOLOGIES[label], rng).fitted(size_um)
        stain, tissue_seed = _vary_stain(STAINS[site], rng), int(rng.integers(2**63))
        pixels = draw_mucosa(morphology, stain, seed=tissue_seed, mpp=mpp, size_um=size_um)
        write_slide(folder / name, pixels, mpp)
        return morphology

    sites = list(STAINS)
    plan = [(k, sites[i % len(sites)]) for i in range(patients_per_class) for k in MORPHOLOGIES]
    rows = []
    for number, (label, site) in enumerate(tqdm(plan, "Drawing", unit="slide", disable=None), 1):
        name = f"slide-{number:03}.tiff"
        serial = f"{seed or ''}{number:03}"  # Another seed draws other patients.
        row = {"path": name, "patient_id": f"patient-{serial}", "case_id": f"case-{serial}"}
        rows.append(row | {"label": label, "site": site} | asdict(write_patient(name, label, site)))
    write_patient("unseen.tiff", "celiac", sites[0])
    return _write_table(folder / "cohort.csv", rows)


def _check_settings(patients_per_class: int, seed: int, mpp: float) -> None:
    if patients_per_class < 1:
        raise InputError("--patients-per-class must be 1 or more")
    if seed < 0:
        raise InputError("--seed must be 0 or more")
    if not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:
        raise InputError(f"--mpp must be from {MPP_RANGE[0]:g} to {MPP_RANGE[1]:g}")


def _make_empty_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError("the folder is not empty. Name a new or empty one", folder)
    except OSError as error:
        raise InputError(f"this cannot be used as a folder: {error.strerror}", folder) from error


def _vary_morphology(typical: Morphology, rng: Generator) -> Morphology:
    return Morphology(*(round(truth * rng.uniform(0.85, 1.15), 1) for truth in astuple(typical)))


def _vary_stain(usual: Stain, rng: Generator) -> Stain:
    dyes = np.array([usual.haematoxylin, usual.eosin]) * rng.uniform(0.93, 1.07, (2, 1))
    return Stain(tuple(dyes[0]), tuple(dyes[1]), usual.glass)


def _write_table(path: Path, rows: list[dict[str, str]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(rows)
    return path
