"""The arguments of the commands that take slides."""

import argparse
from pathlib import Path

from villus.cli.arguments.options import add_geometry, add_json, add_model, add_mpp, add_out


def tile(command: argparse.ArgumentParser) -> None:
    command.add_argument("slide", type=Path, metavar="SLIDE", help="a slide or photograph")
    add_out(command, "DIR", "the folder for the plan, the mask and a picture of both")
    add_mpp(command, "in place of the file's own")
    add_geometry(command, "0.5, or the image's own if that is from 0.75 to 2.5", "1360x1024")
    add_json(command)


def analyze(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "paths", type=Path, nargs="*", metavar="PATH", help="one case's slides or photographs"
    )
    command.add_argument(
        "--cases",
        type=Path,
        metavar="TABLE",
        help="many cases: a table with path, case_id or patient_id, and optionally mpp",
    )
    add_model(command)
    add_out(command, "DIR", "the folder for the result, the report and GeoJSON")
    add_mpp(command, "for all files; only a single file may record another")
    add_json(command)
