"""`villus analyze`"""

from argparse import Namespace
from collections import Counter
from dataclasses import replace

from villus.cases.analysis import analyse_case
from villus.cases.batch import SUMMARY, analyse_cases, prepare_batch_folder
from villus.cli.case_output import STATUS_WORDS, case_from_paths, print_result, warn_of_slides
from villus.cli.console import progress_bar, warn
from villus.cli.model_source import open_model
from villus.core.cohort import Case, read_cases
from villus.core.errors import InputError
from villus.core.folders import prepare_folder
from villus.core.messages import to_json
from villus.core.outputs import CASE_PATTERNS
from villus.core.units import check_mpp
from villus.inference.devices import open_engine
from villus.v1.result_pb2 import CaseResult


def run(arguments: Namespace) -> None:
    if bool(arguments.paths) == bool(arguments.cases):
        raise InputError("give either the slides of one case, or --cases with a table of many")
    (_run_table if arguments.cases else _run_case)(arguments)


def _run_case(arguments: Namespace) -> None:
    prepare_folder(arguments.out, stale=CASE_PATTERNS)
    case, model = case_from_paths(arguments.paths, arguments.mpp), open_model(arguments)
    analysis = analyse_case(case, model, open_engine(model), progress_bar)
    analysis.write(arguments.out)
    print_result(analysis.result, arguments)


def _run_table(arguments: Namespace) -> None:
    if arguments.mpp is not None:
        check_mpp(arguments.mpp, "--mpp")
    model = open_model(arguments)
    cases = [
        replace(case, slides=tuple(replace(s, fallback_mpp=arguments.mpp) for s in case.slides))
        for case in read_cases(arguments.cases)
    ]
    inputs = [arguments.cases, *(slide.path for case in cases for slide in case.slides)]
    prepare_batch_folder(arguments.out, inputs)
    batch = analyse_cases(cases, model, open_engine(model), arguments.out, _tell, progress_bar)
    if arguments.json:
        print(to_json(batch), end="")
    else:
        counts = Counter(STATUS_WORDS[case.status] for case in batch.cases)
        print("Cases:", ", ".join(f"{count} {word}" for word, count in counts.most_common()))
        print(f"Summary: {arguments.out / SUMMARY}")
    if refused := sum(bool(case.failure) for case in batch.cases):
        raise InputError(
            f"{refused} of its {len(cases)} cases were refused, and the rest analysed",
            arguments.cases,
        )


def _tell(case: Case, outcome: CaseResult | InputError) -> None:
    if isinstance(outcome, InputError):
        warn(f"{outcome.path or case.slides[0].path}: {outcome.problem}.")
    else:
        warn_of_slides([slide.path for slide in case.slides], outcome)
