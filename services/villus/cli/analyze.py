"""`villus analyze`"""

from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path

from villus.cases.analysis import REPORT, analyse_case
from villus.cases.batch import SUMMARY, analyse_cases
from villus.cli.console import progress_bar, warn, warn_of_overridden_scale
from villus.core.cohort import Case, SlideEntry, read_cases
from villus.core.errors import InputError
from villus.core.folders import prepare_folder
from villus.core.messages import ranked, to_json
from villus.core.model_files import Model, load_model
from villus.core.units import check_mpp
from villus.inference.devices import open_engine
from villus.reports.case_report import probability
from villus.v1 import result_pb2

_STATUS_WORDS = {
    result_pb2.STATUS_UNSPECIFIED: "refused",
    result_pb2.STATUS_CLASSIFIED: "classified",
    result_pb2.STATUS_INDETERMINATE: "indeterminate",
    result_pb2.STATUS_NO_TISSUE: "no tissue",
}


def run(arguments: Namespace) -> None:
    if bool(arguments.paths) == bool(arguments.cases):
        raise InputError("give either the slides of one case, or --cases with a table of many")
    if arguments.mpp is not None:
        check_mpp(arguments.mpp, "--mpp")
    (_run_table if arguments.cases else _run_case)(arguments, load_model(arguments.model))


def _run_case(arguments: Namespace, model: Model) -> None:
    case = case_from_paths(arguments.paths, arguments.mpp)
    prepare_folder(arguments.out)
    analysis = analyse_case(case, model, open_engine(model), progress_bar)
    analysis.write(arguments.out)
    for path, slide in zip(arguments.paths, analysis.result.slides, strict=True):
        warn_of_overridden_scale(path, slide.tiling)
        if slide.failure:
            warn(f"{path}: {slide.failure}.")
    if arguments.json:
        print(to_json(analysis.result), end="")
    else:
        print(*summary(analysis.result), f"Report: {arguments.out / REPORT}", sep="\n")


def case_from_paths(paths: list[Path], mpp: float | None) -> Case:
    for path in paths:
        if not path.exists():
            raise InputError("there is no such file. Check the path", path)
    if len(paths) == 1:
        return Case("", (SlideEntry(paths[0], mpp),))
    return Case("", tuple(SlideEntry(path, fallback_mpp=mpp) for path in paths))


def _run_table(arguments: Namespace, model: Model) -> None:
    cases = [
        replace(case, slides=tuple(replace(s, fallback_mpp=arguments.mpp) for s in case.slides))
        for case in read_cases(arguments.cases)
    ]
    prepare_folder(arguments.out)
    batch = analyse_cases(
        cases, model, open_engine(model), arguments.out, lambda e: warn(f"{e}."), progress_bar
    )
    if arguments.json:
        print(to_json(batch), end="")
    else:
        counts = Counter(_STATUS_WORDS[case.status] for case in batch.cases)
        print("Cases:", ", ".join(f"{count} {word}" for word, count in counts.most_common()))
        print(f"Summary: {arguments.out / SUMMARY}")
    if refused := sum(bool(case.failure) for case in batch.cases):
        raise InputError(
            f"{refused} of its {len(cases)} cases were refused, and the rest analysed",
            arguments.cases,
        )


def summary(result: result_pb2.CaseResult) -> list[str]:
    lines = [f"Result: {result.label or _STATUS_WORDS[result.status]}"]
    lines += [f"  {reason.message}" for reason in result.reasons]
    if result.probabilities:
        shares = (f"{name} {probability(value)}" for name, value in ranked(result.probabilities))
        lines.append(f"Probabilities: {', '.join(shares)}")
    return lines
