"""The colon photographs as the benchmarks split and alter them."""

import cv2
import numpy as np

from benchmarks.common import DATA, SCRATCH
from tests.support.cohorts import read_rows, write_rows

COHORT = DATA / "colon" / "cohort.csv"
FOLDER = SCRATCH / "colon"
# A fifth of the patients, drawn at random within each class before any setting was tuned.
_SET_ASIDE = """
P003 P004 P005 P010 P019 P031 P036 P039 P041 P054 P055 P059 P069 P072 P073 P075 P080 P081
P082 P094 P098 P105 P106 P120 P124 P126 P139 P140 P145 P146 P153 P154 P155 P157 P162 P166
P172 P176 P184 P188 P189 P202 P206 P211 P212 P216 P221 P223 P229 P237 P245 P254
""".split()  # noqa: SIM905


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
