"""Scores a model on patients that it was not fitted on, just as it would be served."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from villus.core.cohort import Case
from villus.core.intervals import Bootstrap
from villus.core.metrics import Labelled, chance_p_value, scores
from villus.inference.verdict import judge_case
from villus.v1.model_pb2 import Evaluation, ModelCard, SiteScores
from villus.v1.result_pb2 import CaseResult, ReasonCode, SlideResult, TileResult
from villus_training.cohort_slides import CohortSlide, by_case


@dataclass(frozen=True)
class Trial:
    """One case, as analysed by a model that never saw its patient."""

    slides: Sequence[CohortSlide]
    result: CaseResult
    card: ModelCard
    fold: int = 0

    @property
    def case(self) -> Case:
        return self.slides[0].case


def try_cases(
    results: Mapping[CohortSlide, SlideResult], card: ModelCard, fold: int = 0
) -> list[Trial]:
    return [
        Trial(slides, judge_case([results[slide] for slide in slides], card), card, fold)
        for slides in by_case(list(results))
    ]


def judge_again(trials: Sequence[Trial], validation: Evaluation) -> list[Trial]:
    """Whether a case gets a label depends on its model's validation, which comes last."""
    judged = []
    for trial in trials:
        trial.card.validation.CopyFrom(validation)
        result = judge_case(trial.result.slides, trial.card)
        judged.append(Trial(trial.slides, result, trial.card, trial.fold))
    return judged


def by_image(trials: Sequence[Trial]) -> Labelled:
    """Each tile. A slide that has none counts as one image that was missed."""
    return _labelled(
        [
            (trial, tile.probabilities)
            for trial in trials
            for slide in trial.result.slides
            for tile in slide.tiles or [TileResult()]
        ]
    )


def by_whole_case(trials: Sequence[Trial]) -> Labelled:
    return _labelled([(trial, trial.result.probabilities) for trial in trials])


def score_trials(trials: Sequence[Trial]) -> Evaluation:
    """All but what depends on which cases get a label."""
    card, cases = trials[0].card, by_whole_case(trials)
    patients = _by_patient(cases)
    evaluation = Evaluation(
        patient_count=len({trial.case.patient_id for trial in trials}),
        image=scores(by_image(trials), card.classes, card.healthy_class),
        case=scores(cases, card.classes, card.healthy_class),
        p_value=chance_p_value(patients.truth, patients.called),
    )
    for number in np.unique(patients.truth):
        recognised = patients.called[patients.truth == number] == number
        evaluation.sensitivities[card.classes[number]] = recognised.mean()
    return evaluation


def score_answers(trials: Sequence[Trial]) -> Evaluation:
    bootstrap = Bootstrap(np.array([trial.slides[0].person for trial in trials]))
    answered = np.array([bool(trial.result.label) for trial in trials])
    right = np.array([trial.result.label == trial.case.label for trial in trials])
    codes = (code for trial in trials for code in {r.code for r in trial.result.reasons})
    found = Evaluation(withheld=Counter(map(ReasonCode.Name, codes)))
    truth = np.array([trial.case.label for trial in trials])
    for name in set(truth.tolist()):
        found.mislabelled[name] = (answered & ~right)[truth == name].mean()
    if share := bootstrap.share(answered, np.ones_like(answered)):
        found.answered_share = share.value
        found.answered_share_interval.CopyFrom(share.interval)
    if accuracy := bootstrap.share(right, answered):
        found.answered_accuracy = accuracy.value
        found.answered_accuracy_interval.CopyFrom(accuracy.interval)
    return found


def score_site(site: str, trials: Sequence[Trial], *, by_class: bool = True) -> SiteScores:
    classes, answers = trials[0].card.classes if by_class else (), score_answers(trials)
    return SiteScores(
        site=site,
        patient_count=len({trial.case.patient_id for trial in trials}),
        image=scores(by_image(trials)),
        case=scores(by_whole_case(trials), classes),
        answered_share=answers.answered_share,
        answered_accuracy=answers.answered_accuracy if answers.answered_share else None,
    )


def _labelled(inputs: Sequence[tuple[Trial, Mapping[str, float]]]) -> Labelled:
    classes = list(inputs[0][0].card.classes)
    return Labelled(
        np.array([classes.index(trial.case.label) for trial, _ in inputs]),
        np.array([[found.get(name, 0.0) for name in classes] for _, found in inputs]),
        np.unique([trial.slides[0].person for trial, _ in inputs], return_inverse=True)[1],
    )


def _by_patient(cases: Labelled) -> Labelled:
    """The mean of each patient's cases of one class."""
    places = defaultdict(list)
    for place, key in enumerate(zip(cases.patients, cases.truth, strict=True)):
        places[key].append(place)
    patients, truth = np.array(list(places)).T
    means = [cases.probabilities[own].mean(axis=0) for own in places.values()]
    return Labelled(truth, np.array(means), patients)
