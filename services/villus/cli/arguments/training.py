"""The arguments of `train` and `evaluate`."""

import argparse
import re
from pathlib import Path

from villus.cli.arguments import options


def train(command: argparse.ArgumentParser) -> None:
    command.epilog = "A second default, after a slash, is that of --arch paper-cnn."
    options.add_cohort(command)
    options.add_out(command, "MODEL", "the folder for the model and its validation report")
    command.add_argument(
        "--arch", choices=["encoder", "paper-cnn"], default="encoder", help="(default: encoder)"
    )
    command.add_argument(
        "--encoder",
        metavar="NAME",
        help="a timm or Hugging Face name, or a folder (default: facebook/dinov2-small)",
    )
    options.add_geometry(command, "1, or the cohort's own if coarser / 0.5", "224x224 / 1360x1024")
    for flag, name, text in (
        ("--views", "views", "turns of a tile that an encoder averages (default: 1 to 4, by need)"),
        ("--crop", "crop_px", "the side of the paper's crops, a multiple of 200 (default: 1000)"),
        ("--crops-per-tile", "crops_per_tile", "augmented copies of a tile (default: 2 / 10)"),
        ("--epochs", "epochs", "passes over the tiles (default: 50 / 20)"),
        ("--folds", "folds", "folds by patient; 0 skips validation (default: 10)"),
        ("--seed", "seed", "the seed of the folds, weights and augmentation (default: 0)"),
    ):
        command.add_argument(flag, dest=name, type=int, metavar="N", help=text)
    command.add_argument(
        "--augment",
        dest="augmentations",
        type=_names,
        metavar="LIST",
        help="none, or any of gamma,clahe,stain (default: stain / gamma)",
    )
    command.add_argument(
        "--normalise-stain",
        action=argparse.BooleanOptionalAction,
        help="redraw each slide in the same dyes (default: yes / no)",
    )
    command.add_argument(
        "--healthy",
        metavar="CLASS",
        help="the class without disease, for the false-negative rate (default: one named so)",
    )
    command.add_argument(
        "--transfer",
        nargs=2,
        metavar="SITE",
        help="the sites of the paper's Table 2 (default: the two most alike in classes / none)",
    )
    options.add_cache(command)
    options.add_json(command)


def evaluate(command: argparse.ArgumentParser) -> None:
    options.add_cohort(command)
    options.add_model(command)
    command.add_argument("--out", type=Path, metavar="DIR", help="the folder for the report")
    options.add_cache(command)
    options.add_json(command)


def _names(text: str) -> tuple[str, ...]:
    return tuple(sorted(set(re.split(r"[\s,+]+", text.casefold())) - {"", "none"}))
