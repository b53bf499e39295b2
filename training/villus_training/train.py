"""From a cohort to a model."""

from collections.abc import Sequence
from pathlib import Path

from villus import __version__
from villus.core.cohort import Cohort
from villus.core.folds import assign_folds
from villus.core.messages import geometry_message
from villus.core.model_files import NOVELTY, PAPER_CNN, PREPROCESSING, Model, pack_model
from villus.core.progress import Progress, silent
from villus.core.settings import TrainingSettings
from villus.inference.devices import open_engine
from villus.v1.model_pb2 import ModelCard, Training
from villus_training.audit import audit_cohort
from villus_training.export import export_network
from villus_training.fit import fit_network
from villus_training.scope import learn_scope
from villus_training.tile_store import StoredSlide, TileStore, check_every_class, store_tiles
from villus_training.validation import validate


def train_model(
    cohort: Cohort, settings: TrainingSettings, scratch: Path, progress: Progress = silent
) -> Model:
    """The model is the very one that was validated: it never sees the patients set aside."""
    folds = assign_folds(cohort, settings.folds, settings.seed) if settings.folds else {}
    with store_tiles(cohort, settings.geometry, scratch, progress) as store:
        held = [slide for slide in store.slides if folds.get(slide.case.patient_id) == 0]
        fitted = [s for s in store.slides if s.places and folds.get(s.case.patient_id) != 0]
        check_every_class(fitted, cohort, "patients to train on")
        if folds:
            check_every_class(held, cohort, "patients set aside")

        classes = {
            place: cohort.classes.index(slide.case.label)
            for slide in fitted
            for place in slide.places
        }
        network = fit_network(store.tiles, classes, settings, progress)
        files = export_network(network, settings.geometry.tile)
        card = _card(cohort, settings, store, fitted)
        engine = open_engine(pack_model(card, files))
        novelty, scope = learn_scope(store, fitted, engine, progress)
        files[NOVELTY] = novelty.to_bytes()
        card.scope.CopyFrom(scope)
        if held:
            evaluation = validate(pack_model(card, files), engine, store, held, progress)
            card.validation.CopyFrom(evaluation)
    return pack_model(card, files)


def _card(
    cohort: Cohort, settings: TrainingSettings, store: TileStore, fitted: Sequence[StoredSlide]
) -> ModelCard:
    return ModelCard(
        villus_version=__version__,
        architecture=PAPER_CNN,
        classes=cohort.classes,
        geometry=geometry_message(settings.geometry),
        crop_px=settings.crop_px,
        preprocessing=PREPROCESSING,
        audit=audit_cohort(fitted, cohort.classes),
        training=Training(
            data_digest=store.digest(),
            synthetic=any(slide.tiling.synthetic for slide in store.slides),
            patient_count=len({slide.case.patient_id for slide in fitted}),
            slide_count=len(fitted),
            tile_count=sum(len(slide.places) for slide in fitted),
            epochs=settings.epochs,
            crops_per_tile=settings.crops_per_tile,
            seed=settings.seed,
            empty_slide_count=sum(not slide.places for slide in store.slides),
            overridden_scale_count=sum(s.tiling.HasField("overridden_mpp") for s in store.slides),
        ),
    )
