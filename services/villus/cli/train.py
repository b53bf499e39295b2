"""`villus train`"""

from argparse import Namespace

from villus.cli.console import geometry_from, progress_bar, warn
from villus.core.cohort import read_cohort
from villus.core.folders import prepare_folder
from villus.core.messages import to_json
from villus.core.model_files import save_model
from villus.core.settings import TrainingSettings
from villus.inference.verdict import model_doubts
from villus.v1.model_pb2 import ModelCard


def run(arguments: Namespace) -> None:
    names = "crop_px", "crops_per_tile", "epochs", "folds", "seed"
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    settings = TrainingSettings(geometry_from(arguments), **given)
    cohort = read_cohort(arguments.cohort)
    prepare_folder(arguments.out)
    # PyTorch takes seconds to import, and a mistake above should not wait for it.
    from villus_training.train import train_model

    model = train_model(cohort, settings, arguments.out, progress_bar)
    save_model(model, arguments.out)
    if empty := model.card.training.empty_slide_count:
        warn(f"{empty} of the cohort's slides had no usable tile and were left out.")
    if overridden := model.card.training.overridden_scale_count:
        warn(f"the table's mpp replaced another scale in {overridden} of the cohort's files.")
    for doubt in model_doubts(model.card):
        warn(f"this model will give no label. {doubt.message}")
    if arguments.json:
        print(to_json(model.card), end="")
    else:
        print(*_summary(model.card), f"Model: {arguments.out}", sep="\n")


def _summary(card: ModelCard) -> list[str]:
    training, validation = card.training, card.validation
    lines = [
        f"Trained on {training.tile_count} tiles of {training.patient_count} "
        f"{'synthetic ' if training.synthetic else ''}patients: {', '.join(card.classes)}"
    ]
    if card.HasField("validation"):
        lines.append(f"On {validation.patient_count} patients set aside:")
        for unit, scores in (("tiles", validation.image), ("cases", validation.case)):
            lines.append(
                f"  {scores.count} {unit}: accuracy {scores.accuracy:.1%}, "
                f"balanced accuracy {scores.balanced_accuracy:.1%}"
            )
        found = (f"{name} {validation.sensitivities[name]:.0%}" for name in card.classes)
        lines.append(f"  patients recognised: {', '.join(found)}")
        lines.append(f"  {validation.answered_share:.0%} of the cases would get a label")
    return lines
