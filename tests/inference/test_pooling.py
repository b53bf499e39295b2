import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from villus.inference.pooling import pooled_probabilities
from villus.v1.model_pb2 import ModelCard
from villus.v1.result_pb2 import TileResult

LOGITS = st.lists(st.tuples(*[st.floats(-8, 8)] * 4), min_size=1, max_size=12).map(np.array)


def pooled(logits, attention, tile_temperature=1, case_temperature=1):
    temperatures = {"tile_temperature": tile_temperature, "case_temperature": case_temperature}
    tiles = [
        TileResult(probabilities=dict(zip("abc", shares, strict=True)), attention=weight)
        for shares, weight in zip(softmax(logits / tile_temperature, 1), attention, strict=True)
    ]
    return [
        *pooled_probabilities(tiles, ModelCard(classes="abc", calibration=temperatures)).values()
    ]


@given(LOGITS)
def test_attention_pools_the_logits(values):
    logits, attention = values[:, :3], values[:, 3]
    assert pooled(logits, attention) == pytest.approx(softmax(softmax(attention) @ logits))


@given(LOGITS, st.floats(0.3, 5), st.floats(0.3, 5))
def test_calibration_never_changes_the_order_of_the_papers_mean(values, tile, case):
    mean = softmax(values[:, :3], 1).mean(axis=0)
    found = pooled(values[:, :3], [None] * len(values), tile, case)
    assert sum(found) == pytest.approx(1)
    assert mean[np.argmax(found)] == pytest.approx(mean.max())


def test_a_case_of_one_tile_is_no_surer_than_that_tile_and_many_are_surer():
    logits = np.array([[2.0, 0, 0]])
    assert pooled(logits, [0], 2, 0.5) == pytest.approx(softmax(logits[0] / 2))
    many = pooled(logits.repeat(1000, 0), [0] * 1000, 2, 0.5)
    assert many == pytest.approx(softmax(logits[0] / 0.5), abs=1e-3)
