"""Writes a synthetic cohort and prints the path of its table."""

import argparse
from pathlib import Path

from villus.core.errors import InputError
from villus_training.synthetic.cohort import write_cohort


def main() -> None:
    parser = argparse.ArgumentParser("python -m villus_training.synthetic", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--patients-per-class", type=int, default=9, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument("--mpp", type=float, default=1.0, metavar="M", help="microns per pixel")
    try:
        print(write_cohort(**vars(parser.parse_args())))
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
