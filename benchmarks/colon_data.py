"""The colon photographs as the benchmarks split and alter them."""

import cv2
import numpy as np

from benchmarks.common import DATA, SCRATCH
from tests.support.cohorts import read_rows, write_rows

COHORT = DATA / "colon" / "cohort.csv"
FOLDER = SCRATCH / "colon"
# A fifth of the patients, drawn at random within each class before any setting was tuned.
_SET_ASIDE = {
    f"P{int(number):03}"
    for number in [
        "3",
        "4",
        "5",
        "10",
        "19",
        "31",
        "36",
        "39",
        "41",
        "54",
        "55",
        "59",
        "69",
        "72",
        "73",
        "75",
        "80",
        "81",
        "82",
        "94",
        "98",
        "105",
        "106",
        "120",
        "124",
        "126",
        "139",
        "140",
        "145",
        "146",
        "153",
        "154",
        "155",
        "157",
        "162",
        "166",
        "172",
        "176",
        "184",
        "188",
        "189",
        "202",
        "206",
        "211",
        "212",
        "216",
        "221",
        "223",
        "229",
        "237",
        "245",
        "254",
    ]
}


def split_tables():
    """The tables of the other patients, of those set aside, and of those in another stain."""
    FOLDER.mkdir(exist_ok=True)
    rows = read_rows(COHORT)
    aside = [row for row in rows if row["patient_id"] in _SET_ASIDE]
    others = [row for row in rows if row["patient_id"] not in _SET_ASIDE]
    shifted = [row | {"path": f"shifted-{number}.png"} for number, row in enumerate(aside)]
    for row, copy in zip(aside, shifted, strict=True):
        cv2.imwrite(str(FOLDER / copy["path"]), _shift_stain(read_image(COHORT, row)))
    return (
        write_rows(FOLDER / "others.csv", others, COHORT.parent.absolute()),
        write_rows(FOLDER / "aside.csv", aside, COHORT.parent.absolute()),
        write_rows(FOLDER / "shifted.csv", shifted),
    )


def read_image(table, row):
    """In OpenCV's order: blue, green, red."""
    return cv2.imread(str(table.parent / row["path"]))


def _shift_stain(pixels):
    """Faded, and turned 30 degrees of hue towards red. No augmentation works this way."""
    hsv = cv2.cvtColor((pixels / 255).astype(np.float32) ** 0.6, cv2.COLOR_BGR2HSV)
    hsv[..., 0] = (hsv[..., 0] + 30) % 360
    return (255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)).round().astype(np.uint8)


def describe(evaluation):
    def share(scores):
        low, high = (scores["balanced_accuracy_interval"][end] for end in ("low", "high"))
        return f"{scores['balanced_accuracy']:.1%} ({low:.1%} to {high:.1%})"

    case = evaluation["case"]
    gap = np.mean([row["calibration_error"]["value"] for row in case["classes"]])
    return (
        f"balanced {share(evaluation['image'])} by image, {share(case)} by case; false negatives "
        f"{case['false_negative_rate']['value']:.1%}; calibration error {gap:.1%}; "
        f"{evaluation['answered_share']:.1%} answered, "
        f"{evaluation.get('answered_accuracy', np.nan):.1%} of those right"
    )
