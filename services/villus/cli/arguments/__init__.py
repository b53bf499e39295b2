"""The command line. It imports nothing heavy, so that --help answers at once."""

import argparse

from villus import __version__
from villus.cli.arguments import cohorts, models, serving, slides, training

_COMMANDS = (
    ("tile", "find a slide's tissue and plan its tiles", slides.tile),
    ("cohort", "check a cohort table and describe its patients", cohorts.cohort),
    ("growth", "add WHO growth z-scores to a table of children", cohorts.growth),
    ("train", "train and validate a model on a cohort table", training.train),
    ("evaluate", "score a model on an outside cohort", training.evaluate),
    ("analyze", "classify a case and write its report", slides.analyze),
    ("serve", "serve the gRPC API", serving.serve),
    ("submit", "have a server classify a case", serving.submit),
    ("models", "publish, promote and roll back a server's models", models.models),
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="villus",
        description="Finds celiac disease and environmental enteropathy in duodenal biopsies.",
    )
    parser.add_argument("--version", action="version", version=f"villus {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments in _COMMANDS:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_arguments(command)
    return parser
