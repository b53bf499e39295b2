"""The rules by which a candidate may replace the live model."""

from collections.abc import Iterable

from villus.core.cohort import spelled_alike
from villus.core.errors import InputError
from villus.inference.verdict import model_doubts
from villus.v1.model_pb2 import Evaluation, ModelCard
from villus.v1.registry_pb2 import ComparedFigure, Comparison

# So that a fall of exactly the margin holds, however the shares were rounded.
_ROUNDING = 1e-9


def check_margin(margin: float) -> None:
    if not 0 <= margin < 1:
        raise InputError("--margin is a share from 0 to below 1. For two points, give 0.02")


def check_successor(live: ModelCard, candidate: ModelCard) -> None:
    """Refuses what no figures could justify. A live model that gives no label has none to lose."""
    if any(model_doubts(live)):
        return
    if set(candidate.classes) != set(live.classes):
        raise InputError(
            f"the candidate's classes ({', '.join(candidate.classes)}) are not the live model's "
            f"({', '.join(live.classes)}). Train it on the same, or publish it under another --name"
        )
    if doubt := next(model_doubts(candidate), None):
        raise InputError(
            f"the candidate would give no label. {doubt.message} Train one that validates"
        )
    if candidate.training.synthetic and not live.training.synthetic:
        raise InputError(
            "the candidate learned from synthetic slides, so it would give real ones no label. "
            "Train it on real slides alone"
        )


def check_classes(card: ModelCard, labels: Iterable[str]) -> None:
    """A class without cases could be lost unseen."""
    found = {spelled_alike(label): label for label in labels}
    if lacking := [name for name in card.classes if found.pop(spelled_alike(name), None) is None]:
        raise InputError(
            f"the held-out cohort has no case of {' or '.join(lacking)}. Add cases of every class"
        )
    if found:
        raise InputError(
            f"the held-out cohort has cases of {' and '.join(found.values())}, which is no class "
            f"of the model ({', '.join(card.classes)}). Correct their label or leave them out"
        )


def compare(live: Evaluation, candidate: Evaluation, margin: float) -> Comparison:
    """A figure that either model lacks does not hold."""
    comparison = Comparison(margin=margin, live=live, candidate=candidate)
    before, after = _figures(live), _figures(candidate)
    for name in before | after:
        old, new = before.get(name), after.get(name)
        holds = old is not None and new is not None and old - new <= margin + _ROUNDING
        comparison.figures.append(ComparedFigure(name=name, live=old, candidate=new, holds=holds))
    return comparison


def _figures(evaluation: Evaluation) -> dict[str, float | None]:
    figures = {
        f"sensitivity for {one.name}": one.sensitivity.value
        if one.HasField("sensitivity")
        else None
        for one in evaluation.case.classes
    }
    # Turning doubts into wrong labels would otherwise raise the answered share, and cost nothing.
    for name, share in sorted(evaluation.mislabelled.items()):
        figures[f"share of {name} without a wrong label"] = 1 - share
    answered = evaluation.answered_share if evaluation.HasField("answered_share") else None
    return (figures or {"sensitivity": None}) | {"answered share": answered}
