"""What the commands share: progress bars, warnings and geometry flags."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from tqdm import tqdm

from villus.core.progress import Item
from villus.core.units import Geometry, Size
from villus.v1.tiling_pb2 import Tiling


def progress_bar(items: Iterable[Item], stage: str, total: int) -> Iterable[Item]:
    """Short work shows none. In a log, only long work shows one, and seldom."""
    delay_s, interval_s = (0.5, 0.1) if sys.stderr.isatty() else (5, 10)
    return tqdm(items, stage, total, leave=None, delay=delay_s, mininterval=interval_s, unit="")


def warn(message: str) -> None:
    tqdm.write(f"villus: {message}", file=sys.stderr)


def warn_of_overridden_scale(name: object, tiling: Tiling) -> None:
    if tiling.HasField("overridden_mpp"):
        warn(
            f"{name}: using {tiling.mpp:g} µm per pixel as told, though the file records "
            f"{tiling.overridden_mpp:.4g}."
        )


def geometry_from(arguments: Namespace, default: Geometry) -> Geometry:
    mpp = default.mpp if arguments.target_mpp is None else arguments.target_mpp
    return Geometry(mpp, Size(*(arguments.tile or default.tile)))
