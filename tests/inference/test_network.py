import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from tests.support.plain_method import plain_network, plain_prediction
from tests.support.tiling import cut
from villus.core.model_files import load_model
from villus.core.units import Box, Size
from villus.inference import devices, networks, torch_engine
from villus.inference.fifteen_crops import FifteenCrops
from villus.inference.networks import load_network
from villus.inference.onnx_engine import OnnxEngine
from villus.inference.paper_cnn import PaperCnn
from villus.tiling.slide import open_slide
from villus_training.export import export_network


def lively_network(crop_px):
    """Random weights large enough that one wrong edge cell moves the probabilities."""
    torch.manual_seed(0)
    network = PaperCnn(3, crop_px).eval()
    for layer in (*network.convolutions, network.hidden):
        nn.init.kaiming_normal_(layer.weight)
    return network


def test_it_has_the_papers_parameter_count():
    assert sum(weights.numel() for weights in PaperCnn(3, 1000).parameters()) == 872_227


@settings(max_examples=25)
@given(st.integers(200, 270), st.integers(200, 270))
def test_the_shared_prediction_is_the_plain_one_for_any_tile_size(width, height):
    network = lively_network(200)
    tiles = np.random.default_rng(0).integers(0, 256, (2, height, width, 3), np.uint8)
    with torch.no_grad():
        shared, _ = FifteenCrops(network, Size(width, height))(torch.from_numpy(tiles))
    plain = [plain_prediction(plain_network(network), tile, 200) for tile in tiles]
    assert shared.numpy() == pytest.approx(np.array(plain), abs=5e-6)


def test_the_cpu_path_is_the_plain_method_at_the_papers_geometry(data):
    network = lively_network(1000)
    engine = OnnxEngine(export_network(network, Size(1360, 1024)))
    with open_slide(data / "slides/celiac.tiff", 0.5) as slide:
        tile = slide.read(Box(2000, 1200, 1360, 1024), Size(1360, 1024))
    (prediction,) = engine.predict([tile])
    plain = plain_prediction(plain_network(network), tile, 1000)
    assert prediction.probabilities == pytest.approx(plain, abs=1e-5)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_both_engines_agree_on_trained_weights(device, model, cohort, monkeypatch):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    monkeypatch.setitem(torch_engine._BATCH_PIXELS, device, 7 * 272 * 224)
    model, tiles = load_model(model), cut(cohort.with_name("unseen.tiff")).tiles
    network = load_network(model).network
    plain = [plain_prediction(plain_network(network), tile, 200) for tile in tiles]
    batched = list(networks.torch_engine(model, device).predict(tiles))
    exported = list(OnnxEngine(model.files).predict(tiles))

    assert len(tiles) > 14
    for by_torch, by_onnx, expected in zip(batched, exported, plain, strict=True):
        assert by_torch.probabilities == pytest.approx(expected, abs=1e-4)
        assert by_onnx.probabilities == pytest.approx(expected, abs=1e-4)
        assert by_torch.features == pytest.approx(by_onnx.features, abs=1e-3)


def test_cuda_is_chosen_where_there_is_a_device(model, monkeypatch):
    monkeypatch.setattr(devices, "has_cuda", lambda: True)
    monkeypatch.setattr(FifteenCrops, "to", lambda self, device: self)
    assert devices.open_engine(load_model(model)).device == "cuda"
