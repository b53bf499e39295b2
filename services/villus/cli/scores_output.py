"""What `train` and `evaluate` print of an evaluation."""

from villus.cli.console import warn
from villus.v1.model_pb2 import Audit, Evaluation, Interval


def warn_of_audit(audit: Audit) -> None:
    for finding in audit.findings:
        warn(f"the cohort is confounded. {finding}")
    for warning in audit.warnings:
        warn(warning)


def score_lines(evaluation: Evaluation) -> list[str]:
    lines = []
    for unit, scores in (("images", evaluation.image), ("cases", evaluation.case)):
        balanced = _share(scores.balanced_accuracy, scores.balanced_accuracy_interval)
        line = f"{scores.count} {unit}: accuracy {scores.accuracy:.1%}, balanced {balanced}"
        if scores.HasField("false_negative_rate"):
            line += f", false negatives {scores.false_negative_rate.value:.1%}"
        lines.append(line)
    tested = [scores for scores in evaluation.case.classes if scores.count]
    found = (f"{c.name} {_share(c.sensitivity.value, c.sensitivity.interval)}" for c in tested)
    lines.append(f"sensitivity by case: {', '.join(found)}")
    lines.append(f"{evaluation.answered_share:.1%} of the cases get a label")
    if evaluation.HasField("answered_accuracy"):
        lines[-1] += f", and {evaluation.answered_accuracy:.1%} of those are right"
    return [f"  {line}" for line in lines]


def _share(value: float, interval: Interval) -> str:
    return f"{value:.1%} ({interval.low:.0%} to {interval.high:.0%})"
