"""`villus train`"""

from argparse import Namespace
from dataclasses import replace

from villus.cli.console import geometry_from, progress_bar, warn
from villus.cli.scores_output import score_lines, warn_of_audit
from villus.core.cohort import read_cohort
from villus.core.folders import prepare_folder
from villus.core.messages import to_json
from villus.core.model_files import ENCODER, PAPER_CNN, save_model
from villus.core.outputs import VALIDATION_PAGE
from villus.core.progress import silent
from villus.core.settings import DEFAULTS, TrainingSettings
from villus.inference.verdict import model_doubts
from villus.v1.model_pb2 import ModelCard
from villus_training.cache import Cache
from villus_training.cohort_slides import cohort_scales, encoder_scale
from villus_training.learner import Run
from villus_training.ranks import join_world

_SETTINGS = (
    *("encoder", "views", "crop_px", "crops_per_tile", "epochs", "augmentations"),
    *("normalise_stain", "folds", "seed", "healthy", "transfer"),
)
_OTHER_ARCHITECTURES_FLAGS = {
    ENCODER: {"crop_px": "--crop"},
    PAPER_CNN: {"encoder": "--encoder", "views": "--views"},
}


def run(arguments: Namespace) -> None:
    settings = _settings(arguments)
    cohort = read_cohort(arguments.cohort)
    if settings.architecture == ENCODER and arguments.target_mpp is None:
        mpp = encoder_scale(cohort_scales(cohort))
        settings = replace(settings, geometry=replace(settings.geometry, mpp=mpp))
    prepare_folder(arguments.out)
    cache = Cache(arguments.cache)
    # PyTorch takes seconds to import, and a mistake above should not wait for it.
    from villus_training.train import train_model

    with join_world() as world:
        progress = silent if world.rank else progress_bar
        trained = train_model(cohort, Run(settings, cache, world, progress))
    if not trained:
        return
    save_model(trained.model, arguments.out, trained.reports)
    _warn(card := trained.model.card)
    if arguments.json:
        print(to_json(card), end="")
        return
    print(*_summary(card), f"Model: {arguments.out}", sep="\n")
    print(f"Report: {arguments.out / VALIDATION_PAGE}", f"Cache: {cache.folder.parent}", sep="\n")


def _settings(arguments: Namespace) -> TrainingSettings:
    given = {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}
    for name, flag in _OTHER_ARCHITECTURES_FLAGS[arguments.arch].items():
        if given.pop(name, None) is not None:
            warn(f"{flag} has no effect with --arch {arguments.arch}.")
    defaults = DEFAULTS[arguments.arch]
    return replace(defaults, geometry=geometry_from(arguments, defaults.geometry), **given)


def _warn(card: ModelCard) -> None:
    if empty := card.training.empty_slide_count:
        warn(f"{empty} of the cohort's slides had no usable tile and were left out.")
    if overridden := card.training.overridden_scale_count:
        warn(f"the table's mpp replaced another scale in {overridden} of the cohort's files.")
    warn_of_audit(card.audit)
    if doubts := [doubt.message for doubt in model_doubts(card)]:
        untold = [doubt for doubt in doubts if doubt not in card.audit.findings]
        warn(" ".join(["this model will give no label.", *untold]))


def _summary(card: ModelCard) -> list[str]:
    training, validation = card.training, card.validation
    lines = [
        f"Trained on {training.tile_count} tiles of {training.patient_count} "
        f"{'synthetic ' if training.synthetic else ''}patients: {', '.join(card.classes)}"
    ]
    if card.HasField("validation"):
        lines.append(f"In {validation.fold_count} folds by patient, with 95% intervals:")
        lines += score_lines(validation)
    return lines
