"""Training's settings. The defaults are the paper's."""

from dataclasses import dataclass, field

from villus.core.errors import InputError
from villus.core.units import CROP_STEP_PX, Geometry


@dataclass(frozen=True)
class TrainingSettings:
    geometry: Geometry = field(default_factory=Geometry)
    crop_px: int = 1000
    crops_per_tile: int = 10
    epochs: int = 20
    folds: int = 10
    """One of these is set aside for validation. 0 sets none aside."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.crop_px <= 0 or self.crop_px % CROP_STEP_PX:
            raise InputError(f"--crop must be a multiple of {CROP_STEP_PX}, such as 200 or 1000")
        if self.crop_px > min(self.geometry.tile):
            width, height = self.geometry.tile
            raise InputError(
                f"a crop of {self.crop_px} does not fit in a tile of {width}x{height}. "
                "Give a smaller --crop or a larger --tile"
            )
        for name, value, least, most in (
            ("--crops-per-tile", self.crops_per_tile, 1, 1000),
            ("--epochs", self.epochs, 1, 10_000),
            ("--folds (unless 0)", self.folds or 2, 2, 100),
            ("--seed", self.seed, 0, 2**32 - 1),
        ):
            if not least <= value <= most:
                raise InputError(f"{name} must be from {least} to {most}")
