"""The arguments of the commands that describe a cohort."""

import argparse
from pathlib import Path

from villus.cli.arguments.options import add_cohort, add_json


def cohort(command: argparse.ArgumentParser) -> None:
    add_cohort(command)
    command.add_argument(
        "--out", type=Path, metavar="DIR", help="a folder for Table 1 as CSV and HTML"
    )
    add_json(command)


def growth(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "table",
        type=Path,
        metavar="TABLE",
        help="a CSV, TSV or XLSX table with sex, age_days or age_months, weight_kg and height_cm",
    )
