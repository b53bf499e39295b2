from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from villus.core.cohort import Case
from villus.core.settings import DEFAULTS
from villus.inference.pooling import pool
from villus.v1.model_pb2 import ModelCard
from villus_training.cache import Cache
from villus_training.calibration import calibrate
from villus_training.cohort_slides import CohortSlide
from villus_training.encoder_learner import EncoderLearner
from villus_training.learner import Outputs


def slide(number, label):
    return CohortSlide(
        Case(str(number), (), str(number), label), *[None] * 6, str(number), str(number)
    )


def bag(rng, diseased_tiles, shift):
    """Thirty tiles, each with its patient's own offset."""
    tiles = rng.normal(size=(30, 40)) + 0.5 * rng.normal(size=40)
    tiles[:diseased_tiles, :8] += shift
    return tiles.astype(np.float32)


def learned_head(diseased_tiles, shift):
    rng, learner = np.random.default_rng(0), EncoderLearner.__new__(EncoderLearner)
    learner.card, learner._run = (
        ModelCard(classes="01"),
        SimpleNamespace(settings=DEFAULTS["encoder"], cache=Cache(None)),
    )
    bags = {slide(n, str(n % 2)): bag(rng, n % 2 * diseased_tiles, shift) for n in range(60)}
    learner.samples = {key: (tiles[None], tiles) for key, tiles in bags.items()}
    head = learner.fit(list(bags), "", final=True).head
    return lambda count: [part.numpy() for part in head(torch.tensor(bag(rng, count, shift)))]


def test_case_labels_alone_teach_it_to_find_two_diseased_tiles_in_thirty():
    score = learned_head(2, shift=2.5)
    healthy, diseased = ([score(count) for _ in range(50)] for count in (0, 2))
    for truth, cases in enumerate([healthy, diseased]):
        called = [pool(softmax(z, 1), attention).probabilities.argmax() for z, attention in cases]
        assert np.mean(np.equal(called, truth)) >= 0.9
    assert np.mean([softmax(attention)[:2].sum() for _, attention in diseased]) > 0.7
    assert np.mean([logits.argmax(1) == (np.arange(30) < 2) for logits, _ in diseased]) > 0.9


def test_disease_that_is_everywhere_leaves_the_attention_even():
    score = learned_head(30, shift=0.8)
    assert min(pool(softmax(z, 1), a).tile_count for z, a in map(score, [0, 30] * 10)) > 27


@pytest.mark.parametrize("overconfidence", [0.4, 1, 3])
def test_the_temperature_undoes_overconfidence(overconfidence):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(3000, 1, 3))
    unseen = {
        slide(n, rng.choice([*"abc"], p=softmax(z[0]))): Outputs(softmax(overconfidence * z, 1), z)
        for n, z in enumerate(logits)
    }
    found = calibrate(unseen, "abc").calibration
    assert found.tile_temperature == pytest.approx(overconfidence, rel=0.1)
    assert found.case_temperature == found.tile_temperature


def test_a_few_patients_all_recognised_do_not_make_it_certain():
    sure = np.array([[0.999, 0.001]])
    unseen = {slide(n, "ab"[n % 2]): Outputs(np.roll(sure, n), sure) for n in range(4)}
    temperature = calibrate(unseen, "ab").calibration.tile_temperature
    assert softmax(np.log(sure) / temperature).max() == pytest.approx(4.5 / 5, abs=0.01)
