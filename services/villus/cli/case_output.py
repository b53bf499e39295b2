"""What `analyze` and `submit` share: a case from paths, and its result on the console."""

from argparse import Namespace
from pathlib import Path

from villus.cli.console import warn, warn_of_overridden_scale
from villus.core.cohort import Case, SlideEntry
from villus.core.errors import InputError
from villus.core.messages import ranked, to_json
from villus.core.outputs import REPORT
from villus.core.units import check_mpp
from villus.reports.numbers import probability
from villus.v1 import result_pb2

STATUS_WORDS = {
    result_pb2.STATUS_UNSPECIFIED: "refused",
    result_pb2.STATUS_CLASSIFIED: "classified",
    result_pb2.STATUS_INDETERMINATE: "indeterminate",
    result_pb2.STATUS_NO_TISSUE: "no tissue",
}


def case_from_paths(paths: list[Path], mpp: float | None) -> Case:
    if mpp is not None:
        check_mpp(mpp, "--mpp")
    for path in paths:
        if not path.exists():
            raise InputError("there is no such file. Check the path", path)
    if len(paths) == 1:
        return Case("", (SlideEntry(paths[0], mpp),))
    return Case("", tuple(SlideEntry(path, fallback_mpp=mpp) for path in paths))


def warn_of_slides(paths: list[Path], result: result_pb2.CaseResult) -> None:
    for path, slide in zip(paths, result.slides, strict=True):
        warn_of_overridden_scale(path, slide.tiling)
        if slide.failure:
            warn(f"{path}: {slide.failure}.")


def print_result(result: result_pb2.CaseResult, arguments: Namespace) -> None:
    warn_of_slides(arguments.paths, result)
    if arguments.json:
        print(to_json(result), end="")
        return
    print(f"Result: {result.label or STATUS_WORDS[result.status]}")
    for reason in result.reasons:
        print(f"  {reason.message}")
    if result.probabilities:
        shares = (f"{name} {probability(value)}" for name, value in ranked(result.probabilities))
        print(f"Probabilities: {', '.join(shares)}")
    if arguments.out:
        print(f"Report: {arguments.out / REPORT}")
