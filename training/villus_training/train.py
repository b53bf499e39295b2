"""From a cohort to a model, and the evidence for it."""

from collections.abc import Sequence
from typing import NamedTuple

from villus import __version__
from villus.core.cohort import Cohort
from villus.core.errors import InputError
from villus.core.messages import geometry_message
from villus.core.model_files import ENCODER, PATIENTS, PREPROCESSING, Model, pack_model
from villus.core.settings import TrainingSettings
from villus.v1.model_pb2 import ModelCard, Training
from villus_training import experiments
from villus_training.audit import add_site_from_features, audit_slides, audit_table
from villus_training.cnn_learner import CnnLearner
from villus_training.cohort_slides import CohortSlide, data_digest, survey_cohort, with_tiles
from villus_training.encoder_learner import EncoderLearner
from villus_training.evidence import evidence_files, site_warnings
from villus_training.learner import Learner, Predicted, Run, split
from villus_training.roster import roster_file
from villus_training.validation import Trial, judge_again, score_answers, score_trials

_HEALTHY_NAMES = ("normal", "healthy", "no disease", "control", "controls", "negative", "benign")


class Trained(NamedTuple):
    model: Model
    reports: dict[str, bytes]


def train_model(cohort: Cohort, run: Run) -> Trained | None:
    """The folds validate the way of training, and the model then learns from every patient.

    Under torchrun, only the first process gets the model.
    """
    settings = run.settings
    card = _blank_card(cohort, settings)
    audit_table(cohort, {})  # A mistake among the ages is refused before the long work.
    learner = (EncoderLearner if settings.architecture == ENCODER else CnnLearner)(card, run)
    slides = survey_cohort(cohort, settings.geometry, run.cache, run.world, run.progress)
    used = with_tiles(slides)
    _check_classes(slides, cohort, settings)
    # Table 2 triples the fits, which for the paper's network are the whole cost.
    compared = settings.transfer or settings.architecture == ENCODER
    sites = experiments.transfer_sites(slides, settings.transfer) if compared else ()
    card.training.MergeFrom(_training(slides, settings))
    card.audit.CopyFrom(audit_slides(cohort, slides))
    learner.prepare(used)
    if run.world.rank and settings.architecture == ENCODER:
        return None

    trials, unseen = _validate(learner, slides, sites, run) if settings.folds else ([], {})
    fitted = learner.fit(used, "Final model", final=True)
    add_site_from_features(card.audit, dict(zip(used, fitted.sample_features(used), strict=True)))
    card, files = experiments.finish(learner, fitted, used, fitted.unseen or unseen)
    if run.world.rank:
        return None
    files |= {**fitted.export(), PATIENTS: roster_file(slides, card.training.data_digest)}
    model = pack_model(card, files)
    return Trained(model, evidence_files(model, cohort, trials, card.validation, card.audit))


def _validate(
    learner: Learner, slides: Sequence[CohortSlide], sites: Sequence[str], run: Run
) -> tuple[list[Trial], Predicted]:
    trials, unseen = experiments.cross_validate(learner, slides, run)
    validation = score_trials(trials)
    trials = judge_again(trials, validation)
    left_out = experiments.leave_sites_out(learner, slides, validation, run)
    transfers = experiments.transfer(learner, slides, sites, validation, run)
    validation.MergeFrom(score_answers(trials))
    validation.fold_count = max(trial.fold for trial in trials)
    validation.left_out_sites.extend(left_out)
    validation.transfers.extend(transfers)
    learner.card.validation.CopyFrom(validation)
    learner.card.audit.warnings.extend(site_warnings(validation))
    return trials, unseen


def _blank_card(cohort: Cohort, settings: TrainingSettings) -> ModelCard:
    classes = {name.casefold(): name for name in cohort.classes}
    wanted = _HEALTHY_NAMES if settings.healthy is None else [settings.healthy.strip().casefold()]
    healthy = next((classes[name] for name in wanted if name in classes), "")
    if settings.healthy is not None and not healthy:
        raise InputError(f"--healthy must be one of {', '.join(cohort.classes)}", cohort.path)
    return ModelCard(
        villus_version=__version__,
        architecture=settings.architecture,
        classes=cohort.classes,
        healthy_class=healthy,
        geometry=geometry_message(settings.geometry),
        crop_px=settings.crop_px,
        preprocessing=PREPROCESSING,
        normalises_stain=settings.normalise_stain,
    )


def _check_classes(
    slides: Sequence[CohortSlide], cohort: Cohort, settings: TrainingSettings
) -> None:
    def missing(some: Sequence[CohortSlide]) -> list[str]:
        learnable = {slide.case.label for slide in with_tiles(some)}
        return [name for name in cohort.classes if name not in learnable]

    if absent := missing(slides):
        raise InputError(
            f"no slide of class {absent[0]!r} has a usable tile. "
            "Look at one with `villus tile`, and check its scale",
            cohort.path,
        )
    if not settings.folds:
        return
    parts = [others for others, _ in split(slides, settings.folds, settings.seed)] or [[]]
    if absent := [name for others in parts for name in missing(others)]:
        raise InputError(
            f"class {absent[0]!r} has too few patients of its own to train on some and set others "
            "aside. Add patients, or give --folds 0 for a model that gives no label",
            cohort.path,
        )


def _training(slides: Sequence[CohortSlide], settings: TrainingSettings) -> Training:
    used = with_tiles(slides)
    return Training(
        data_digest=data_digest(slides),
        synthetic=any(slide.tiling.synthetic for slide in slides),
        patient_count=len({slide.case.patient_id for slide in used}),
        slide_count=len(used),
        tile_count=sum(slide.tiling.tile_count for slide in used),
        epochs=settings.epochs,
        crops_per_tile=settings.crops_per_tile,
        augmentations=settings.augmentations,
        seed=settings.seed,
        empty_slide_count=len(slides) - len(used),
        overridden_scale_count=sum(s.tiling.HasField("overridden_mpp") for s in slides),
    )
