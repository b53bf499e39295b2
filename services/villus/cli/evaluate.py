"""`villus evaluate`"""

from argparse import Namespace

from villus.cli.console import progress_bar, warn
from villus.cli.model_source import open_model
from villus.cli.scores_output import score_lines, warn_of_audit
from villus.core.cohort import read_cohort
from villus.core.folders import prepare_folder, write_folder
from villus.core.messages import to_json
from villus.core.outputs import EVALUATION, EVALUATION_PAGE
from villus.inference.verdict import model_doubts
from villus_training.evaluate import evaluate_model


def run(arguments: Namespace) -> None:
    cohort, model = read_cohort(arguments.cohort, least_classes=1), open_model(arguments)
    if arguments.out:
        prepare_folder(arguments.out)
    evaluation, files = evaluate_model(model, cohort, arguments.cache, progress_bar)
    if arguments.out:
        write_folder(arguments.out, {**files, EVALUATION: to_json(evaluation).encode()})
    warn_of_audit(evaluation.audit)
    for doubt in model_doubts(model.card):
        warn(f"this model gives no label, for what its training showed. {doubt.message}")
    if arguments.json:
        print(to_json(evaluation), end="")
        return
    print(f"On {evaluation.patient_count} patients, with 95% intervals:")
    print(*score_lines(evaluation), sep="\n")
    if arguments.out:
        print(f"Report: {arguments.out / EVALUATION_PAGE}")
