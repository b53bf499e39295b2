"""The arguments of `models`."""

import argparse
from pathlib import Path

from villus.cli.arguments.options import add_store


def models(command: argparse.ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", required=True)
    add_store(actions.add_parser("list", help="each name and its digest"))
    publish = actions.add_parser("publish", help="give new cases this model under a name")
    publish.add_argument("model", type=Path, metavar="MODEL", help="a folder from `villus train`")
    publish.add_argument("--name", default="default", help="(default: default)")
    add_store(publish)
