"""The arguments of `models`."""

import argparse
from pathlib import Path

from villus.cli.arguments.options import add_cache, add_cohort, add_json, add_out, add_store

DEFAULT_MARGIN = 0.02


def models(command: argparse.ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add(name: str, summary: str, *, named: bool = True) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if named:
            action.add_argument("--name", default="default", help="(default: default)")
        add_store(action)
        add_json(action)
        return action

    add("list", "each name, with its live model and its candidate", named=False)
    add("show", "a name's models, held-out cohort and history")
    publish = add("publish", "make a model a name's candidate; a name's first goes live")
    publish.add_argument("model", type=Path, metavar="MODEL", help="a folder from `villus train`")
    hold_out = add("hold-out", "pin the cohort that candidates are compared on and exports omit")
    add_cohort(hold_out)
    hold_out.add_argument("--replace", action="store_true", help="even if another is pinned")
    _promote(add("promote", "make the candidate live, unless it does worse than the live model"))
    add("rollback", "return to the model that the live one replaced")
    export = add("export", "write the reviewed cases as a cohort to train on", named=False)
    add_out(export, "DIR", "a new folder for cohort.xlsx and the slides")


def _promote(action: argparse.ArgumentParser) -> None:
    basis = action.add_mutually_exclusive_group(required=True)
    basis.add_argument(
        "--cohort", type=Path, help="the held-out cohort's table; it is pinned if none is yet"
    )
    basis.add_argument(
        "--uncompared",
        action="store_true",
        help="compare nothing, which only a name without a held-out cohort allows",
    )
    action.add_argument(
        "--margin",
        type=float,
        default=DEFAULT_MARGIN,
        metavar="SHARE",
        help="how far a class's sensitivity or the answered share may fall (default: %(default)s)",
    )
    action.add_argument("--out", type=Path, metavar="DIR", help="write both models' reports here")
    add_cache(action)
