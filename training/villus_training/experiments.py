"""The splits that a way of training is put to: folds by patient, and whole sites."""

import itertools
from collections.abc import Sequence

from villus.core.errors import InputError
from villus.core.model_files import NOVELTY, Model, pack_model
from villus.inference.classify import slide_result
from villus.inference.engine import Prediction
from villus.v1.model_pb2 import Evaluation, ModelCard, SiteScores, Transfer
from villus_training.calibration import calibrate
from villus_training.cohort_slides import CohortSlide, with_tiles
from villus_training.learner import Fitted, Learner, Outputs, Predicted, Run, split
from villus_training.scope import learn_scope
from villus_training.validation import Trial, judge_again, score_site, try_cases


def finish(
    learner: Learner, fitted: Fitted, slides: Sequence[CohortSlide], unseen: Predicted
) -> tuple[ModelCard, dict[str, bytes]]:
    """Adds to a fit on `slides` what tells it when not to answer."""
    novelty, scope = learn_scope(slides, fitted.sample_features(slides), learner.novelty_power)
    card = ModelCard(scope=scope)
    card.MergeFrom(learner.card)
    if unseen:
        card.calibration.CopyFrom(calibrate(unseen, card.classes).calibration)
    return card, {NOVELTY: novelty.to_bytes()}


def cross_validate(
    learner: Learner, slides: Sequence[CohortSlide], run: Run
) -> tuple[list[Trial], Predicted]:
    trials: list[Trial] = []
    unseen: dict[CohortSlide, Outputs] = {}
    folds = _folds(slides, run)
    for fold, (others, own) in enumerate(run.progress(folds, "Folds", len(folds)), start=1):
        model, predicted = _fit_and_predict(learner, others, own, f"Fold {fold}")
        trials += _trials(model, own, predicted, fold)
        unseen |= predicted
    return trials, unseen


def leave_sites_out(
    learner: Learner, slides: Sequence[CohortSlide], validation: Evaluation, run: Run
) -> list[SiteScores]:
    found = []
    sites = sorted({slide.entry.site for slide in slides} - {""})
    for site in run.progress(sites, "Sites", len(sites)) if len(sites) > 1 else ():
        others, own = _without_site(slides, site), _at_site(slides, site)
        learned = _classes(others)
        scores = SiteScores(site=site, patient_count=len({s.case.patient_id for s in own}))
        if len(learned) > 1 and (known := [s for s in own if s.case.label in learned]):
            scores = _score_at(site, learner, others, known, validation)
        scores.unlearned_classes.extend(sorted(_classes(own) - learned))
        found.append(scores)
    return found


def transfer(
    learner: Learner,
    slides: Sequence[CohortSlide],
    sites: Sequence[str],
    validation: Evaluation,
    run: Run,
) -> list[Transfer]:
    """The paper's Table 2, both ways."""
    found = []
    for source, target in itertools.permutations(sites, 2):
        shared = _classes(_at_site(slides, source))
        tested = [slide for slide in _at_site(slides, target) if slide.case.label in shared]
        folds = _folds(_without_site(slides, target), run)
        models = [
            _score_at(target, learner, others, tested, validation, by_class=False)
            for others, _ in run.progress(folds, "Transfer", len(folds))
            if len(_classes(others)) > 1
        ]
        if models:
            found.append(Transfer(source_site=source, target_site=target, models=models))
    return found


def transfer_sites(slides: Sequence[CohortSlide], asked: Sequence[str] | None) -> Sequence[str]:
    """The two that were asked for, or else the two that share most patients of a class."""
    sites = {slide.entry.site.casefold(): slide.entry.site for slide in slides if slide.entry.site}

    def shared_patients(pair: Sequence[str]) -> int:
        own = [_at_site(slides, site) for site in pair]
        shared = _classes(own[0]) & _classes(own[1])
        return min(len({s.person for s in found if s.case.label in shared}) for found in own)

    if not asked:
        pair = max(
            itertools.combinations(sorted(sites.values()), 2), key=shared_patients, default=()
        )
        return pair if pair and shared_patients(pair) else ()
    named = [sites.get(name.strip().casefold(), "") for name in asked]
    if "" in named or named[0] == named[1] or not shared_patients(named):
        raise InputError(
            "--transfer takes two sites that share a class. The cohort's sites are: "
            + (", ".join(sorted(sites.values())) or "none")
        )
    return named


def _folds(
    slides: Sequence[CohortSlide], run: Run
) -> list[tuple[list[CohortSlide], list[CohortSlide]]]:
    return list(split(slides, run.settings.folds, run.settings.seed))


def _fit_and_predict(
    learner: Learner, training: Sequence[CohortSlide], test: Sequence[CohortSlide], stage: str
) -> tuple[Model, Predicted]:
    """Everything that is fitted or chosen, temperatures and limits too, sees `training` alone."""
    fitted = learner.fit(with_tiles(training), stage, final=False)
    model = pack_model(*finish(learner, fitted, with_tiles(training), fitted.unseen))
    return model, fitted.predict(with_tiles(test))


def _trials(
    model: Model, slides: Sequence[CohortSlide], predicted: Predicted, fold: int = 0
) -> list[Trial]:
    results = {}
    for slide in slides:
        parts = [part for part in predicted.get(slide, ()) if part is not None]
        predictions = list(itertools.starmap(Prediction, zip(*parts, strict=True)))
        results[slide] = slide_result(slide.tiling, predictions, model)
    return try_cases(results, model.card, fold)


def _score_at(
    site: str,
    learner: Learner,
    training: Sequence[CohortSlide],
    test: Sequence[CohortSlide],
    validation: Evaluation,
    *,
    by_class: bool = True,
) -> SiteScores:
    model, predicted = _fit_and_predict(learner, training, test, "Without a site")
    trials = judge_again(_trials(model, test, predicted), validation)
    return score_site(site, trials, by_class=by_class)


def _at_site(slides: Sequence[CohortSlide], site: str) -> list[CohortSlide]:
    return [slide for slide in slides if slide.entry.site == site]


def _without_site(slides: Sequence[CohortSlide], site: str) -> list[CohortSlide]:
    """A patient who has slides at two sites leaves with either."""
    people = {slide.person for slide in _at_site(slides, site)}
    return [slide for slide in slides if slide.person not in people]


def _classes(slides: Sequence[CohortSlide]) -> set[str]:
    return {slide.case.label for slide in with_tiles(slides)}
