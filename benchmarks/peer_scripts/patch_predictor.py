"""TIAToolbox from a slide to its tiles' probabilities. Arguments: slide, workers, output folder."""

import sys
from pathlib import Path

import zarr
from tiatoolbox.models.architecture.vanilla import CNNModel
from tiatoolbox.models.engine.patch_predictor import PatchPredictor

slide, workers, out = sys.argv[1:]
# Random weights take as long as trained ones, and spare it a download.
model = CNNModel("resnet18", num_classes=3)
PatchPredictor(model, batch_size=8, num_workers=int(workers), verbose=False).run(
    [Path(slide)],
    patch_mode=False,
    auto_get_mask=False,
    input_resolutions=[{"units": "mpp", "resolution": 1.0}],
    patch_input_shape=(224, 224),
    stride_shape=(224, 224),
    return_probabilities=True,
    save_dir=out,
    overwrite=True,
    output_type="zarr",
    device="cpu",
)
(stored,) = Path(out).glob("*.zarr")
print(zarr.open(stored)["probabilities"].shape[0])
