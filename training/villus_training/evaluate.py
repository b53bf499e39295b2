"""Scores a finished model on an outside cohort, through the engine that serves it."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from villus.core.cohort import Cohort, spelled_alike
from villus.core.errors import InputError
from villus.core.model_files import PATIENTS, Model
from villus.core.outputs import EVALUATION_PAGE
from villus.core.progress import Progress, silent
from villus.core.tables import name_rows
from villus.inference.classify import slide_result
from villus.inference.devices import open_engine
from villus.v1.model_pb2 import Evaluation
from villus_training.audit import add_site_from_features, audit_slides, audit_table
from villus_training.cache import Cache
from villus_training.cohort_slides import survey_cohort
from villus_training.evidence import evidence_files, site_warnings
from villus_training.ranks import World
from villus_training.roster import refuse_known_images, refuse_known_patients
from villus_training.validation import score_answers, score_site, score_trials, try_cases


class Outcome(NamedTuple):
    evaluation: Evaluation
    files: dict[str, bytes]

    @property
    def report(self) -> bytes:
        return self.files[EVALUATION_PAGE]


def evaluate_model(
    model: Model,
    cohort: Cohort,
    cache: Path | None,
    progress: Progress = silent,
    *,
    as_bar: bool = False,
) -> Outcome:
    """`as_bar` admits a model with no record of its patients: having seen some only raises it."""
    recorded = PATIENTS in model.files or not as_bar
    cohort = _in_models_spelling(cohort, model)
    audit_table(cohort, {})  # A mistake among the ages is refused before the long work.
    if recorded:
        refuse_known_patients(model, cohort)
    slides = survey_cohort(cohort, model.geometry, Cache(cache), World(), progress)
    if recorded:
        refuse_known_images(model, slides, cohort)

    results, features = {}, {}
    # One stream, so that a cohort of single photographs keeps the engine as busy as a slide does.
    stream = open_engine(model).predict(t for slide in slides for t in slide.inputs(model.card))
    for slide in progress(slides, "Analysing slides", len(slides)):
        predictions = list(itertools.islice(stream, slide.tiling.tile_count))
        results[slide] = slide_result(slide.tiling, predictions, model)
        if predictions:
            features[slide] = np.mean([one.features for one in predictions], axis=0)[None]
    trials = try_cases(results, model.card)

    evaluation = score_trials(trials)
    evaluation.MergeFrom(score_answers(trials))
    evaluation.model_digest = model.digest
    for site in sorted({slide.entry.site for slide in slides} - {""}):
        own = [trial for trial in trials if any(s.entry.site == site for s in trial.slides)]
        evaluation.left_out_sites.append(score_site(site, own))
    evaluation.audit.CopyFrom(audit_slides(cohort, slides))
    evaluation.audit.warnings.extend(site_warnings(evaluation))
    add_site_from_features(evaluation.audit, features)
    return Outcome(evaluation, evidence_files(model, cohort, trials, evaluation, evaluation.audit))


def _in_models_spelling(cohort: Cohort, model: Model) -> Cohort:
    known = {spelled_alike(name): name for name in model.card.classes}
    if strange := [case for case in cohort.cases if spelled_alike(case.label) not in known]:
        rows = name_rows(sorted(entry.row for case in strange for entry in case.slides))
        raise InputError(
            f"{rows}, column label: the model has no class {strange[0].label!r}. It knows "
            f"{', '.join(model.card.classes)}. Rename the label, or remove the rows",
            cohort.path,
        )
    cases = tuple(replace(case, label=known[spelled_alike(case.label)]) for case in cohort.cases)
    return replace(cohort, cases=cases, classes=tuple(model.card.classes))
