"""The command line. It imports nothing heavy, so that --help answers at once."""

import argparse
import re
from pathlib import Path

from villus import __version__

SERVICES = ("cases", "tiling", "inference")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="villus",
        description="Finds celiac disease and environmental enteropathy in duodenal biopsies.",
    )
    parser.add_argument("--version", action="version", version=f"villus {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments in (
        ("tile", "find a slide's tissue and plan its tiles", _tile),
        ("train", "train a model on a cohort table", _train),
        ("analyze", "classify a case and write its report", _analyze),
        ("serve", "serve the gRPC API", _serve),
        ("submit", "have a server classify a case", _submit),
        ("models", "publish and list a server's models", _models),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_arguments(command)
        if name not in ("serve", "models"):
            command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _tile(command: argparse.ArgumentParser) -> None:
    command.add_argument("slide", type=Path, metavar="SLIDE", help="a slide or photograph")
    _out(command, "DIR", "the folder for the plan, the mask and a picture of both")
    _mpp(command, "in place of the file's own")
    _geometry(command, "0.5, or the image's own if that is from 0.75 to 2.5")


def _train(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "cohort",
        type=Path,
        metavar="COHORT",
        help="a CSV, TSV or XLSX table with path, patient_id and label, "
        "and optionally case_id, site and mpp",
    )
    _out(command, "MODEL", "the folder for the model")
    command.add_argument("--arch", choices=["paper-cnn"], default="paper-cnn", help="the network")
    _geometry(command, "0.5")
    for flag, name, text in (
        ("--crop", "crop_px", "the side of a crop in pixels, a multiple of 200 (default: 1000)"),
        ("--crops-per-tile", "crops_per_tile", "random crops of a tile in an epoch (default: 10)"),
        ("--epochs", "epochs", "passes over the tiles (default: 20)"),
        ("--folds", "folds", "set 1 patient in N aside to validate on; 0 for none (default: 10)"),
        ("--seed", "seed", "the seed of the split, weights and crops (default: 0)"),
    ):
        command.add_argument(flag, dest=name, type=int, metavar="N", help=text)


def _analyze(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "paths", type=Path, nargs="*", metavar="PATH", help="one case's slides or photographs"
    )
    command.add_argument(
        "--cases",
        type=Path,
        metavar="TABLE",
        help="many cases: a table with path, case_id or patient_id, and optionally mpp",
    )
    command.add_argument("--model", type=Path, required=True, help="a folder from `villus train`")
    _out(command, "DIR", "the folder for the result, the report and GeoJSON")
    _mpp(command, "for all files; only a single file may record another")


def _serve(command: argparse.ArgumentParser) -> None:
    command.epilog = "All other settings are VILLUS_ environment variables: see docs/operating.md."
    command.add_argument("--listen", metavar="HOST:PORT", help="(default: 127.0.0.1:50051)")
    command.add_argument("--model", type=Path, help="a model's folder, to publish as `default`")
    command.add_argument("--service", choices=SERVICES, help="run only this one, on Kafka and S3")
    _store(command)


def _submit(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "paths", type=Path, nargs="+", metavar="PATH", help="one case's slides or photographs"
    )
    command.add_argument("--server", required=True, metavar="HOST:PORT")
    command.add_argument("--model", default="default", metavar="NAME", help="(default: default)")
    command.add_argument("--out", type=Path, metavar="DIR", help="download the outputs to here")
    _mpp(command, "for all files; only a single file may record another")
    for flag, text in (
        ("--request-id", "repeat it to resume an upload or fetch the same result"),
        ("--patient-ref", "the hospital's reference to the patient, kept with the case"),
        ("--accession-ref", "the accession number, kept with the case"),
    ):
        command.add_argument(flag, default="", metavar="TEXT", help=text)
    for flag, text in (
        ("--ca-file", "the authority behind the server's certificate"),
        ("--cert-file", "a client certificate"),
        ("--key-file", "its key"),
        ("--token-file", "an OIDC bearer token"),
    ):
        command.add_argument(flag, type=Path, metavar="FILE", help=text)


def _models(command: argparse.ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", required=True)
    _store(actions.add_parser("list", help="each name and its digest"))
    publish = actions.add_parser("publish", help="give new cases this model under a name")
    publish.add_argument("model", type=Path, metavar="MODEL", help="a folder from `villus train`")
    publish.add_argument("--name", default="default", help="(default: default)")
    _store(publish)


def _store(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--data", type=Path, metavar="DIR", help="the store, unless on S3 (default: villus-data)"
    )
    command.add_argument("--tenant", default="local", help="who owns the model (default: local)")


def _out(command: argparse.ArgumentParser, metavar: str, text: str) -> None:
    command.add_argument("--out", type=Path, required=True, metavar=metavar, help=text)


def _mpp(command: argparse.ArgumentParser, text: str) -> None:
    command.add_argument("--mpp", type=_microns, metavar="M", help=f"microns per pixel, {text}")


def _geometry(command: argparse.ArgumentParser, default_mpp: str) -> None:
    command.add_argument(
        "--target-mpp",
        type=_microns,
        metavar="M",
        help=f"the tiles' microns per pixel (default: {default_mpp})",
    )
    command.add_argument(
        "--tile", type=_size, metavar="WxH", help="the tiles' size in pixels (default: 1360x1024)"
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
