import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from tests.support.encoders import RESNET, tiny_transformer
from tests.support.tiling import cut
from villus.core.errors import InputError
from villus.core.model_files import GRAPH, load_model
from villus.core.units import Size
from villus.inference.attention_head import AttentionHead
from villus.inference.encoder import Embedder, EncoderNetwork
from villus.inference.networks import torch_engine
from villus.inference.onnx_engine import OnnxEngine
from villus_training.export import export_encoder
from villus_training.pretrained import open_encoder

SQUARE = Size(224, 224)
DINO = "facebook/dinov2-small"


@pytest.fixture
def tile(mucosa):
    return torch.from_numpy(mucosa[None, 250:474, 400:624].copy())


def scaled(tile, mean=(0, 0, 0), std=(1, 1, 1)):
    return ((tile / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(0, 3, 1, 2)


def test_a_folder_like_virchows_computes_what_its_publisher_does(tiny_encoder, tile):
    published = tiny_transformer()[0].forward_features(
        scaled(tile, (0.7, 0.6, 0.7), (0.2, 0.25, 0.2))
    )
    layers = open_encoder(str(tiny_encoder), SQUARE)[1](scaled(tile))
    assert torch.allclose(layers.last, published, atol=1e-5)
    assert [found.shape[1] for found in layers.maps] == [49, 49]


def test_the_default_encoder_is_the_published_one_and_exports_without_a_copy_of_it(tile):
    checkpoint, backbone = open_encoder(DINO, SQUARE)
    imagenet = scaled(tile, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    published = transformers.AutoModel.from_pretrained(DINO)(imagenet, output_hidden_states=True)
    maps = backbone(scaled(tile)).maps
    for found, depth in zip(maps, (3, 6, 9, 12), strict=True):
        assert torch.allclose(found, published.hidden_states[depth][:, 1:], atol=1e-3)

    embedder = Embedder(backbone, 2)
    head = AttentionHead(embedder(tile)[0].shape[1], 3).requires_grad_(False)
    network = EncoderNetwork(embedder, head)
    files = export_encoder(network, checkpoint, SQUARE)
    assert len(files[GRAPH]) < len(checkpoint.weights) / 20
    (served,) = OnnxEngine(files).predict(tile.numpy())
    assert served.probabilities == pytest.approx(network(tile)[0][0].numpy(), abs=1e-4)


def test_every_spelling_of_a_timm_name_is_one_encoder():
    names = RESNET, "resnet18.a1_in1k", f"hf-hub:{RESNET}"
    assert len({open_encoder(name, SQUARE)[0] for name in names}) == 1


def test_four_views_make_the_embedding_blind_to_orientation(tiny_encoder, tile):
    embed = Embedder(open_encoder(str(tiny_encoder), SQUARE)[1], 4)
    assert torch.allclose(embed(tile)[0], embed(tile.rot90(1, (1, 2)))[0], atol=1e-5)
    oblong = tile[:, :160]
    assert torch.allclose(embed(oblong)[0], embed(oblong.flip(2))[0], atol=1e-5)
    assert not torch.allclose(embed(tile)[0], embed(tile.roll(9, 1))[0], atol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_both_engines_agree_on_a_trained_model(device, encoder_model, cohort):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    model = load_model(encoder_model)
    tiles = cut(cohort.with_name("unseen.tiff"), geometry=model.geometry).tiles
    engines = torch_engine(model, device), OnnxEngine(model.files)
    by_torch, by_onnx = ([np.hstack(row) for row in engine.predict(tiles)] for engine in engines)
    assert np.array(by_torch) == pytest.approx(np.array(by_onnx), abs=1e-4)


def test_a_folder_that_is_no_whole_encoder_is_refused(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "copy")
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    del weights["blocks.1.attn.qkv.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match="cannot be loaded"):
        open_encoder(str(folder), SQUARE)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"No such file.*model\.safetensors"):
        open_encoder(str(folder), SQUARE)
    with pytest.raises(InputError, match="timm has no weights of that name"):
        open_encoder("resnet_19", SQUARE)


def test_a_hugging_face_folder_with_weights_missing_is_not_run_with_random_ones(tmp_path):
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.ViTModel(transformers.ViTConfig(num_hidden_layers=1, **sizes)).save_pretrained(
        tmp_path
    )
    (tmp_path / "preprocessor_config.json").write_text('{"do_normalize": false}')
    assert open_encoder(str(tmp_path), Size(160, 96))[1](torch.ones(1, 3, 96, 160)).maps[
        0
    ].shape == (1, 60, 16)

    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    with pytest.raises(InputError, match="its weights lack"):
        open_encoder(str(tmp_path), SQUARE)
