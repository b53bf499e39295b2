"""Pools a case's slides, and gives a label only when nothing speaks against it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from villus import __version__
from villus.core.messages import RESULT_FORMAT, ranked
from villus.core.model_files import Model
from villus.inference.pooling import pooled_probabilities
from villus.v1 import result_pb2 as pb
from villus.v1.model_pb2 import ModelCard
from villus.v1.result_pb2 import CaseResult, Reason, SlideResult

MAX_P_VALUE = 0.05
MIN_SENSITIVITY = 0.5
MIN_LEAD = 0.4
"""How far the most probable class must be ahead of the next."""
# The lead with which a slide that favours another class costs the case its label. Disease may
# show in one biopsy alone, so little is needed against a call of health.
_DISSENT_FROM_HEALTH, _DISSENT_FROM_DISEASE = 0.3, 0.8
MAX_LOST_SHARE = 0.5


def conclude(
    slides: Sequence[SlideResult], model: Model, device: str, case_id: str, ended: datetime
) -> CaseResult:
    result = judge_case(slides, model.card)
    result.case_id = case_id
    result.provenance.CopyFrom(
        pb.Provenance(
            villus_version=__version__,
            model_digest=model.digest,
            model=model.card,
            device=device,
            created=ended.astimezone(UTC).isoformat(timespec="seconds"),
        )
    )
    return result


def judge_case(slides: Sequence[SlideResult], card: ModelCard) -> CaseResult:
    probabilities = pooled_probabilities([tile for slide in slides for tile in slide.tiles], card)
    result = CaseResult(format_version=RESULT_FORMAT, slides=slides, probabilities=probabilities)
    if all(_is_blank(slide) for slide in slides):
        result.status = pb.STATUS_NO_TISSUE
        return result
    result.reasons.extend(model_doubts(card))
    result.reasons.extend(_case_doubts(slides, probabilities, card))
    for number, slide in enumerate(slides, start=1):
        result.reasons.extend(_slide_doubts(f"Slide {number}", slide, card))
    result.status = pb.STATUS_INDETERMINATE if result.reasons else pb.STATUS_CLASSIFIED
    if not result.reasons:
        result.label = ranked(probabilities)[0][0]
    return result


def model_doubts(card: ModelCard) -> Iterator[Reason]:
    """Why this model gives no label to any case."""
    if not card.validation.HasField("p_value"):
        yield Reason(
            code=pb.REASON_CODE_MODEL_UNVALIDATED,
            message="The model was not tested on patients set aside from its training.",
        )
    elif card.validation.p_value > MAX_P_VALUE:
        yield Reason(
            code=pb.REASON_CODE_MODEL_UNVALIDATED,
            message=f"The model did not clearly beat chance on the {card.validation.patient_count}"
            f" patients set aside from its training (p = {card.validation.p_value:.2f}).",
        )
    elif missed := _missed_classes(card):
        yield Reason(
            code=pb.REASON_CODE_MODEL_UNVALIDATED,
            message=f"Among the patients set aside, the model missed {' and '.join(missed)} too"
            " often, so any other label might hide it.",
        )
    for finding in card.audit.findings:
        yield Reason(code=pb.REASON_CODE_MODEL_CONFOUNDED, message=finding)


def _missed_classes(card: ModelCard) -> list[str]:
    """One easy class is enough to beat chance overall, so each must do so by itself."""
    found, chance = card.validation.sensitivities, 1 / len(card.classes)
    shares = {name: found.get(name, 0) for name in card.classes}
    return [name for name, share in shares.items() if share < MIN_SENSITIVITY or share <= chance]


def _case_doubts(
    slides: Sequence[SlideResult], probabilities: Mapping[str, float], card: ModelCard
) -> Iterator[Reason]:
    read = [slide for slide in slides if not slide.failure]
    if card.training.synthetic and not all(slide.tiling.synthetic for slide in read):
        yield Reason(
            code=pb.REASON_CODE_MODEL_SYNTHETIC,
            message="The model learned from synthetic slides, so it knows nothing of real tissue.",
        )
    analysed_mm2 = sum(slide.tiling.quality.analysed_mm2 for slide in read)
    if not probabilities or analysed_mm2 < card.scope.min_tissue_mm2:
        yield Reason(
            code=pb.REASON_CODE_TOO_LITTLE_TISSUE,
            message=f"Only {analysed_mm2:.2g} mm² of tissue could be analysed, which is too little"
            " for this model.",
        )
    if len(favoured := _favoured_classes(read, probabilities, card)) > 1:
        yield Reason(
            code=pb.REASON_CODE_SLIDES_DISAGREE,
            message=f"The slides clearly favour different classes: {', '.join(favoured)}.",
        )
    if probabilities and _lead(probabilities) < MIN_LEAD:
        (first, _), (second, _) = ranked(probabilities)[:2]
        yield Reason(
            code=pb.REASON_CODE_TOO_CLOSE, message=f"{first} and {second} are too close to call."
        )


def _favoured_classes(
    slides: Sequence[SlideResult], probabilities: Mapping[str, float], card: ModelCard
) -> list[str]:
    """By the case as a whole, or clearly by one of its slides."""
    if not probabilities:
        return []
    called = ranked(probabilities)[0][0]
    is_disease = card.healthy_class not in ("", called)
    least = _DISSENT_FROM_DISEASE if is_disease else _DISSENT_FROM_HEALTH
    clear = (slide.probabilities for slide in slides if _lead(slide.probabilities) >= least)
    return sorted({called, *(ranked(found)[0][0] for found in clear)})


def _slide_doubts(name: str, slide: SlideResult, card: ModelCard) -> Iterator[Reason]:
    if slide.failure:
        yield Reason(code=pb.REASON_CODE_SLIDE_FAILED, message=f"{name} failed: {slide.failure}.")
        return
    if (lost := _lost_share(slide)) > MAX_LOST_SHARE:
        yield Reason(
            code=pb.REASON_CODE_POOR_QUALITY,
            message=f"{name} had {lost:.0%} of its tissue left out, for artefacts or as scraps.",
        )
    if slide.tiling.other_colours:
        yield Reason(
            code=pb.REASON_CODE_UNFAMILIAR, message=f"{name} does not have the colours of H&E."
        )
    if slide.novelty > card.scope.max_novelty:
        yield Reason(
            code=pb.REASON_CODE_UNFAMILIAR,
            message=f"{name} is unlike the model's training data (novelty {slide.novelty:.1f},"
            f" limit {card.scope.max_novelty:.1f}).",
        )


def _lead(probabilities: Mapping[str, float]) -> float:
    first, second, *_ = *sorted(probabilities.values(), reverse=True), 0.0, 0.0
    return first - second


def _is_blank(slide: SlideResult) -> bool:
    """Tissue that is all blurred, inked over or unreadable is no blank glass."""
    tiling = slide.tiling
    return not (
        slide.failure or tiling.other_colours or tiling.tissue_mm2 or tiling.quality.lost_mm2
    )


def _lost_share(slide: SlideResult) -> float:
    """The share of the slide's tissue, sound or not, that was not analysed."""
    quality = slide.tiling.quality
    total_mm2 = slide.tiling.tissue_mm2 + quality.lost_mm2
    return 1 - quality.analysed_mm2 / total_mm2 if total_mm2 else 0.0
