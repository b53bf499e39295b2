"""The arguments of `train` and `evaluate`."""

import argparse
from pathlib import Path

from villus.cli.arguments.options import add_geometry, add_json, add_out


def train(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "cohort",
        type=Path,
        metavar="COHORT",
        help="a CSV, TSV or XLSX table with path, patient_id and label, "
        "and optionally case_id, site and mpp",
    )
    add_out(command, "MODEL", "the folder for the model")
    command.add_argument("--arch", choices=["paper-cnn"], default="paper-cnn", help="the network")
    add_geometry(command, "0.5")
    for flag, name, text in (
        ("--crop", "crop_px", "the side of a crop in pixels, a multiple of 200 (default: 1000)"),
        ("--crops-per-tile", "crops_per_tile", "random crops of a tile in an epoch (default: 10)"),
        ("--epochs", "epochs", "passes over the tiles (default: 20)"),
        ("--folds", "folds", "set 1 patient in N aside to validate on; 0 for none (default: 10)"),
        ("--seed", "seed", "the seed of the split, weights and crops (default: 0)"),
    ):
        command.add_argument(flag, dest=name, type=int, metavar="N", help=text)
    add_json(command)
