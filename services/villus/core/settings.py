"""Training's settings."""

from dataclasses import dataclass, field

from villus.core.errors import InputError
from villus.core.model_files import ENCODER, PAPER_CNN
from villus.core.units import CROP_STEP_PX, Geometry, Size

AUGMENTATIONS = ("gamma", "clahe", "stain")
MAX_VIEWS = 4
# A transformer's memory grows with the fourth power of the side.
MAX_ENCODER_TILE_PX = 640


@dataclass(frozen=True)
class TrainingSettings:
    """The defaults are the paper's."""

    geometry: Geometry = field(default_factory=Geometry)
    architecture: str = PAPER_CNN
    encoder: str = ""
    views: int | None = None
    """Of each tile, for an encoder. None suits them to the cohort."""
    crop_px: int = 1000
    crops_per_tile: int = 10
    epochs: int = 20
    augmentations: tuple[str, ...] = ("gamma",)
    normalise_stain: bool = False
    folds: int = 10
    """0 skips validation."""
    seed: int = 0
    healthy: str | None = None
    transfer: tuple[str, str] | None = None
    """The two sites of the paper's Table 2."""

    def __post_init__(self) -> None:
        if self.architecture == PAPER_CNN:
            self._check_crop()
        elif max(self.geometry.tile) > MAX_ENCODER_TILE_PX:
            raise InputError(
                f"an encoder takes tiles of up to {MAX_ENCODER_TILE_PX} pixels a side. "
                f"Give a smaller --tile, or --arch {PAPER_CNN}"
            )
        for name, value, least, most in (
            ("--crops-per-tile", self.crops_per_tile, 1, 1000),
            ("--epochs", self.epochs, 1, 10_000),
            ("--folds (unless 0)", self.folds or 2, 2, 100),
            ("--seed", self.seed, 0, 2**32 - 1),
            ("--views", 1 if self.views is None else self.views, 1, MAX_VIEWS),
        ):
            if not least <= value <= most:
                raise InputError(f"{name} must be from {least} to {most}")
        if unknown := set(self.augmentations).difference(AUGMENTATIONS):
            raise InputError(
                f"--augment knows no {min(unknown)!r}. Give none, or any of "
                f"{','.join(AUGMENTATIONS)}"
            )
        if self.transfer and not self.folds:
            raise InputError("--transfer is part of validation, which --folds 0 skips")

    def _check_crop(self) -> None:
        if self.crop_px <= 0 or self.crop_px % CROP_STEP_PX:
            raise InputError(f"--crop must be a multiple of {CROP_STEP_PX}, such as 200 or 1000")
        if self.crop_px > min(self.geometry.tile):
            width, height = self.geometry.tile
            raise InputError(
                f"a crop of {self.crop_px} does not fit in a tile of {width}x{height}. "
                "Give a smaller --crop or a larger --tile"
            )


DEFAULTS = {
    PAPER_CNN: TrainingSettings(),
    ENCODER: TrainingSettings(
        Geometry(1.0, Size(224, 224)),
        ENCODER,
        encoder="facebook/dinov2-small",
        crop_px=0,
        crops_per_tile=2,
        epochs=50,
        augmentations=("stain",),
        normalise_stain=True,
    ),
}
