import cv2
import numpy as np
import pytest

from tests.support.cohorts import read_rows, write_rows
from villus.core.cohort import read_cohort
from villus.core.progress import silent
from villus.core.units import Geometry, Size
from villus.tiling.stain import REFERENCE
from villus.v1.tiling_pb2 import Tiling
from villus_training.audit import add_site_from_features, audit_slides
from villus_training.cache import Cache
from villus_training.cohort_slides import CohortSlide, survey_cohort
from villus_training.likeness import alike_pairs, likeness
from villus_training.ranks import World


@pytest.fixture
def cohort_of(tmp_path):
    """Patients differ by chance in all that a group does not set."""

    def build(*groups, seed=0):
        rng, rows = np.random.default_rng(seed), []
        for label, count, facts in groups:
            rows += [{"label": label, "site": "", "age_months": 40, **facts} for _ in range(count)]
        for number, row in enumerate(rows):
            (tmp_path / str(number)).touch()
            age = round(row["age_months"] * rng.uniform(0.6, 1.4))
            row |= {"path": number, "patient_id": number, "age_months": age}
        columns = "path", "patient_id", "label", "site", "age_months"
        table = write_rows(tmp_path / "cohort.csv", [{c: row[c] for c in columns} for row in rows])
        cohort = read_cohort(table)
        return cohort, [slide(case, row, rng) for case, row in zip(cohort.cases, rows, strict=True)]

    def slide(case, row, rng):
        tiling = Tiling(
            file_format=row.get("format", "png"),
            mpp=row.get("mpp", 0.5),
            tile_count=round(row.get("tiles", 50) * rng.uniform(0.8, 1.2)),
            glass_rgb=np.add(row.get("glass", 235), rng.integers(-4, 5, 3)),
            stain=REFERENCE,
        )
        colour, picture = rng.normal(row.get("colour", 150), 8, 6), rng.random((16, 16)) > 0.5
        return CohortSlide(
            case, case.slides[0], tiling, b"", "", colour, picture, case.patient_id, ""
        )

    return build


def confounders(audit):
    return [shortcut.factor for shortcut in audit.shortcuts if shortcut.confounds]


def test_the_papers_cohort_is_confounded(cohort_of):
    found = audit_slides(
        *cohort_of(
            ("ee", 10, {"site": "Pakistan", "format": "aperio", "age_months": 22}),
            ("ee", 16, {"site": "Zambia", "format": "aperio", "age_months": 16}),
            ("celiac", 34, {"site": "Virginia", "format": "jpeg", "age_months": 129}),
            ("normal", 42, {"site": "Virginia", "format": "jpeg", "age_months": 31}),
        )
    )
    assert found.confounded
    assert confounders(found) == ["site", "file format", "age"]
    assert "site alone tells celiac from ee and ee from normal," in found.findings[0]
    assert "file format alone tells celiac from ee" in found.findings[1]


@pytest.mark.parametrize(
    ("facts", "factor"),
    [
        ({"format": "aperio"}, "file format"),
        ({"mpp": 0.25}, "scale"),
        ({"age_months": 130}, "age"),
        ({"tiles": 200}, "tile count"),
        ({"glass": (235, 225, 240)}, "colour"),
    ],
)
def test_each_factor_is_caught_by_itself_without_a_site_column(facts, factor, cohort_of):
    found = audit_slides(*cohort_of(("a", 12, facts), ("b", 12, {})))
    assert (found.confounded, confounders(found)) == (True, [factor])
    assert "site" not in found.factors
    assert "names no sites" in found.warnings[0]


@pytest.mark.parametrize(
    ("facts", "factor"), [({"colour": 120}, "colour"), ({"tiles": 85}, "tile count")]
)
def test_what_disease_itself_can_change_is_a_warning(facts, factor, cohort_of):
    found = audit_slides(*cohort_of(("a", 40, facts), ("b", 40, {})))
    assert not found.confounded
    assert f"{factor} alone tells a from b with up to" in found.warnings[-1]


def test_two_classes_that_never_share_a_site_are_confounded_whatever_a_third_does(cohort_of):
    x, y = {"site": "x"}, {"site": "y"}
    groups = ("celiac", 20, x), ("normal", 20, y), ("ee", 20, x), ("ee", 20, y)
    assert "site alone tells celiac from normal," in audit_slides(*cohort_of(*groups)).findings[0]


def test_uneven_but_mixed_cohorts_are_not(cohort_of):
    x, y = {"site": "x", "glass": 225, "mpp": 0.25}, {"site": "y"}
    groups = ("a", 14, x), ("a", 6, y), ("b", 7, x), ("b", 13, y)
    audits = [audit_slides(*cohort_of(*groups, seed=seed)) for seed in range(10)]
    assert not any(audit.confounded for audit in audits)
    assert len(audits[0].factors) == 6


def test_three_patients_a_class_are_not_called_confounded_for_their_ages(cohort_of):
    assert not audit_slides(*cohort_of(("a", 3, {"age_months": 130}), ("b", 3, {}))).confounded


@pytest.mark.parametrize(("shift", "least", "most"), [(3, 0.95, 1), (0, 0.3, 0.7)])
def test_it_measures_whether_the_features_show_the_site(shift, least, most, cohort_of):
    cohort, slides = cohort_of(("a", 30, {"site": "x"}), ("b", 30, {"site": "y"}))
    rng, audit = np.random.default_rng(0), audit_slides(cohort, slides)
    features = {s: rng.normal(shift * (s.entry.site == "x"), 1, (4, 5)) for s in slides}
    add_site_from_features(audit, features)
    assert least <= audit.site_from_features <= most
    assert audit.site_by_chance == 0.5


def test_blank_sites_do_not_hide_that_the_known_ones_follow_class(cohort_of):
    groups = ("a", 6, {"site": "x"}), ("a", 6, {}), ("b", 6, {"site": "y"}), ("b", 6, {})
    found = audit_slides(*cohort_of(*groups))
    assert confounders(found) == ["site"]
    assert "The site is missing in rows 8, 9" in found.warnings[0]


def test_a_class_from_two_laboratories_on_either_side_of_another_is_caught(cohort_of):
    pale, dark = {"glass": 250, "colour": 180, "mpp": 0.25}, {"glass": 220, "colour": 120}
    # The medians of the classes are alike, so only the halves show the gap.
    found = audit_slides(*cohort_of(("a", 12, pale), ("a", 12, dark), ("b", 24, {"mpp": 0.35})))
    assert confounders(found) == ["scale", "colour"]


@pytest.mark.parametrize("heading", ["Age", "Age at biopsy (months)", "stage"])
def test_age_is_checked_under_any_heading_or_said_not_to_be(heading, cohort_of):
    cohort, slides = cohort_of(("a", 12, {"age_months": 130}), ("b", 12, {}))
    cohort.path.write_text(cohort.path.read_text().replace("age_months", heading))
    found = audit_slides(read_cohort(cohort.path), slides)
    assert found.confounded == (heading != "stage")
    assert ("Age could not be checked" in " ".join(found.warnings)) == (heading == "stage")


def test_a_real_photograph_is_recognised_however_it_was_saved_again(data):
    files = sorted((data / "colon/images").glob("*_1.jpg"))
    originals = [cv2.imread(str(file)) for file in files]

    def saved_again(number, pixels):
        pixels = cv2.resize(np.rot90(pixels, number)[:: 1 if number % 3 else -1], (300, 300))
        return cv2.imdecode(cv2.imencode(".jpg", pixels // 5 * 4 + 30, [1, 60])[1], 1)

    copies = [saved_again(*pair) for pair in enumerate(originals)]
    pairs = alike_pairs(*(np.stack([*map(likeness, stack)]) for stack in (originals, copies)))
    assert list(pairs) == [(number, number) for number in range(len(files))]


@pytest.mark.parametrize("gamma", [(1, 1, 1), (1.4, 1, 0.7)])
def test_real_photographs_are_confounded_if_one_class_has_its_own_stain(gamma, data, tmp_path):
    rows = read_rows(data / "colon/cohort.csv")[:300]
    for number, row in enumerate(rows):
        pixels = cv2.imread(str(data / "colon" / row["path"]))
        restained = 255 * (pixels / 255) ** (gamma if row["label"] == "benign" else 1)
        row["path"] = f"{number}.png"
        cv2.imwrite(str(tmp_path / row["path"]), restained.round().astype(np.uint8))
    cohort = read_cohort(write_rows(tmp_path / "cohort.csv", rows))
    slides = survey_cohort(cohort, Geometry(1.25, Size(224, 224)), Cache(None), World(), silent)
    assert confounders(audit_slides(cohort, slides)) == ([] if max(gamma) == 1 else ["colour"])
