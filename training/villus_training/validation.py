"""Scores a model on patients that it was not fitted on, just as it would be served."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from villus.core.messages import ranked
from villus.core.metrics import chance_p_value, scores
from villus.core.model_files import Model
from villus.core.progress import Progress
from villus.inference.classify import mean_probabilities, slide_result
from villus.inference.engine import Engine
from villus.inference.verdict import judge_case
from villus.v1.model_pb2 import Evaluation, ModelCard
from villus.v1.result_pb2 import SlideResult, TileResult
from villus_training.tile_store import StoredSlide, TileStore

Labelled = Sequence[tuple[str, Mapping[str, float]]]
"""True classes, each with its probabilities."""


def validate(
    model: Model,
    engine: Engine,
    store: TileStore,
    slides: Sequence[StoredSlide],
    progress: Progress,
) -> Evaluation:
    places = [place for slide in slides for place in slide.places]
    predicted = engine.predict(store.tiles[place] for place in places)
    predictions = iter(list(progress(predicted, "Validating", len(places))))
    cases: dict[tuple[str, str], list[SlideResult]] = defaultdict(list)
    patients: dict[tuple[str, str], list[TileResult]] = defaultdict(list)
    for slide in slides:
        found = list(itertools.islice(predictions, len(slide.places)))
        result = slide_result(slide.tiling, found, model)
        cases[slide.case.case_id, slide.case.label].append(result)
        patients[slide.case.patient_id, slide.case.label] += result.tiles

    def numbered(labelled: Labelled) -> tuple[list[int], list[int]]:
        number = list(model.card.classes).index
        guesses = [number(ranked(found)[0][0]) if found else -1 for _, found in labelled]
        return [number(label) for label, _ in labelled], guesses

    by_tile = [(key[1], tile.probabilities) for key, tiles in patients.items() for tile in tiles]
    by_patient = [(key[1], mean_probabilities(tiles)) for key, tiles in patients.items()]
    evaluation = Evaluation(
        patient_count=len({patient for patient, _ in patients}),
        image=scores(*numbered(by_tile)),
        p_value=chance_p_value(*numbered(by_patient)),
    )
    for name in model.card.classes:
        own = [pair for pair in by_patient if pair[0] == name]
        evaluation.sensitivities[name] = scores(*numbered(own)).accuracy
    # Whether a case gets a label depends on those figures.
    card = ModelCard(validation=evaluation)
    card.MergeFrom(model.card)
    verdicts = [(key[1], judge_case(results, card)) for key, results in cases.items()]
    by_case = [(label, verdict.probabilities) for label, verdict in verdicts]
    evaluation.case.CopyFrom(scores(*numbered(by_case)))
    answers = [verdict.label == label for label, verdict in verdicts if verdict.label]
    evaluation.answered_share = len(answers) / len(verdicts)
    if answers:
        evaluation.answered_accuracy = sum(answers) / len(answers)
    return evaluation
