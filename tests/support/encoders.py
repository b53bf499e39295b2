"""Encoders for tests."""

import json

RESNET = "timm/resnet18.a1_in1k"


def tiny_transformer():
    """Virchow2's design (gated MLP, register tokens, layer scale), and the arguments it lists."""
    import timm
    import torch

    listed = {"embed_dim": 24, "depth": 2, "num_heads": 2, "mlp_ratio": 2, "patch_size": 32}
    listed |= {"img_size": 224, "init_values": 0.5, "reg_tokens": 4, "global_pool": ""}
    listed |= {"num_classes": 0, "dynamic_img_size": True}
    unlisted = {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
    torch.manual_seed(0)
    return timm.create_model("vit_huge_patch14_224", **listed, **unlisted).eval(), listed


def write_tiny_encoder(folder):
    """As timm publishes one, with random weights."""
    import safetensors.torch

    network, listed = tiny_transformer()
    folder.mkdir()
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    scaling = {"mean": [0.7, 0.6, 0.7], "std": [0.2, 0.25, 0.2], "fixed_input_size": False}
    config = {"architecture": "vit_huge_patch14_224", "model_args": listed}
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": scaling}))
    return folder
