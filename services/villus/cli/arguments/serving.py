"""The arguments of `serve` and `submit`."""

import argparse
from pathlib import Path

from villus.cli.arguments.options import add_json, add_mpp, add_store

SERVICES = ("cases", "tiling", "inference")


def serve(command: argparse.ArgumentParser) -> None:
    command.epilog = "All other settings are VILLUS_ environment variables: see docs/operating.md."
    command.add_argument("--listen", metavar="HOST:PORT", help="(default: 127.0.0.1:50051)")
    command.add_argument(
        "--model", type=Path, help="a model's folder, to be `default` in a store that has none"
    )
    command.add_argument("--service", choices=SERVICES, help="run only this one, on Kafka and S3")
    add_store(command)


def submit(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "paths", type=Path, nargs="+", metavar="PATH", help="one case's slides or photographs"
    )
    command.add_argument("--server", required=True, metavar="HOST:PORT")
    command.add_argument("--model", default="default", metavar="NAME", help="(default: default)")
    command.add_argument("--out", type=Path, metavar="DIR", help="download the outputs to here")
    add_mpp(command, "for all files; only a single file may record another")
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
    add_json(command)
