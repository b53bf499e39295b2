"""Options that several commands take."""

import argparse
import re
from pathlib import Path


def add_store(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--data", type=Path, metavar="DIR", help="the store, unless on S3 (default: villus-data)"
    )
    command.add_argument("--tenant", default="local", help="who owns the model (default: local)")


def add_out(command: argparse.ArgumentParser, metavar: str, text: str) -> None:
    command.add_argument("--out", type=Path, required=True, metavar=metavar, help=text)


def add_mpp(command: argparse.ArgumentParser, text: str) -> None:
    command.add_argument("--mpp", type=_microns, metavar="M", help=f"microns per pixel, {text}")


def add_geometry(command: argparse.ArgumentParser, default_mpp: str, default_tile: str) -> None:
    command.add_argument(
        "--target-mpp",
        type=_microns,
        metavar="M",
        help=f"the tiles' microns per pixel (default: {default_mpp})",
    )
    command.add_argument(
        "--tile",
        type=_size,
        metavar="WxH",
        help=f"the tiles' size in pixels (default: {default_tile})",
    )


def _microns(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no number. Give one like 0.5") from None


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})(?:\s*[xX×]\s*(\d{1,9}))?", text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is no size. Give one like 1360x1024")
    return int(sides[1]), int(sides[2] or sides[1])


def add_json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print the result as JSON")


def add_cohort(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "cohort",
        type=Path,
        metavar="COHORT",
        help="a CSV, TSV or XLSX table with path, patient_id and label, "
        "and optionally case_id, site, age_months and mpp",
    )


def add_model(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--model", required=True, help="a folder from `villus train`, or a name in the store"
    )
    add_store(command)


def add_cache(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--cache",
        type=Path,
        metavar="DIR",
        help="for plans, features and checkpoints (default: $VILLUS_CACHE or ~/.cache/villus)",
    )
