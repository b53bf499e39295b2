"""The 15-crop prediction of real tiles, beside PyTorch eager and ONNX Runtime crop by crop."""

import numpy as np
import onnxruntime
import torch

from benchmarks.common import CELIAC, median_seconds, paper_model, verdict
from tests.support.plain_method import fifteen_crops, plain_network, plain_prediction
from villus.core.model_files import load_model
from villus.core.parallel import core_count
from villus.inference.networks import load_network, torch_engine
from villus.inference.onnx_engine import OnnxEngine
from villus.tiling.slide import open_slide
from villus.tiling.survey import tile_slide
from villus.tiling.tiles import read_tile
from villus_training.export import export_graph


def run():
    model = load_model(paper_model())
    with open_slide(CELIAC, 0.5) as slide:
        tiled = tile_slide(slide, model.geometry)
        tiles = [read_tile(slide, tiled, box) for box in tiled.kept_boxes[7::20]]
    network = load_network(model).network
    plain = plain_network(network)
    expected = [plain_prediction(plain, tile, 1000) for tile in tiles]
    _report_error("CPU", OnnxEngine(model.files), tiles, expected)
    crop_graph = export_graph(plain, torch.zeros(1, 3, 1000, 1000))
    for cores in sorted({1, core_count()}):
        _on_cpu(cores, tiles, plain, crop_graph, model.files)
    if torch.cuda.is_available():
        engine = torch_engine(model, "cuda")
        _report_error("CUDA", engine, tiles, expected)
        _on_cuda(tiles * 16, plain.cuda(), engine)


def _report_error(device, engine, tiles, expected):
    found = [prediction.probabilities for prediction in engine.predict(tiles)]
    error = np.abs(np.subtract(found, expected)).max()
    print(f"{device}: within {error:.1e} of the plain method (1e-4: {verdict(error < 1e-4)})")


def _on_cpu(cores, tiles, plain, crop_graph, files):
    torch.set_num_threads(cores)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    session = onnxruntime.InferenceSession(crop_graph, options)
    engine = OnnxEngine(files, cores)
    # Cutting the crops is not charged to ONNX Runtime.
    crops = [crop for tile in tiles for crop in fifteen_crops(tile, 1000)]
    contenders = {
        "PyTorch eager": lambda: [plain_prediction(plain, tile, 1000) for tile in tiles],
        "ONNX Runtime": lambda: [session.run(None, {"tiles": crop}) for crop in crops],
        "Villus": lambda: list(engine.predict(tiles)),
    }
    seconds = median_seconds(contenders, rounds=3)
    print(f"{cores} core(s): Villus {seconds['Villus'] / len(tiles):.3f} s a tile")
    for name, target in ("PyTorch eager", 8), ("ONNX Runtime", 2):
        ratio = seconds[name] / seconds["Villus"]
        each = seconds[name] / len(tiles)
        print(f"  {name} {each:.3f} s: {ratio:.1f}x ({target}x: {verdict(ratio >= target)})")


def _on_cuda(tiles, plain, engine):
    batches = [torch.from_numpy(np.concatenate(list(fifteen_crops(t, 1000)))) for t in tiles[:4]]

    def eager():
        with torch.inference_mode():
            return [plain(batch.cuda()).mean(0).cpu() for batch in batches * (len(tiles) // 4)]

    seconds = median_seconds({"eager": eager, "Villus": lambda: list(engine.predict(tiles))}, 5)
    each, ratio = seconds["Villus"] / len(tiles), seconds["eager"] / seconds["Villus"]
    print(f"CUDA: Villus {each * 1000:.1f} ms a tile, {ratio:.1f}x PyTorch eager")
