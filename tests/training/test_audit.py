from pathlib import Path

from villus.core.cohort import Case, SlideEntry
from villus.v1.tiling_pb2 import Tiling
from villus_training.audit import audit_cohort
from villus_training.tile_store import StoredSlide


def audit(*groups):
    slides = [
        StoredSlide(
            Case("", (), f"{label}{site}{n}", label),
            SlideEntry(Path(), site=site),
            Tiling(file_format=file_format),
            "",
            range(1),
        )
        for label, site, file_format, count in groups
        for n in range(count)
    ]
    return audit_cohort(slides, sorted({group[0] for group in groups}))


def test_the_papers_cohort_is_confounded():
    found = audit(
        ("ee", "Pakistan", "aperio", 10),
        ("ee", "Zambia", "aperio", 16),
        ("celiac", "Virginia", "jpeg", 34),
        ("normal", "Virginia", "jpeg", 42),
    )
    assert found.confounded
    assert "site alone tells celiac from ee and ee from normal," in found.findings[0]
    assert "file format alone tells celiac from ee" in found.findings[1]


def test_two_classes_that_never_share_a_site_are_confounded_whatever_a_third_does():
    everywhere = ("ee", "x", "png", 20), ("ee", "y", "png", 20)
    found = audit(("celiac", "x", "png", 20), ("normal", "y", "png", 20), *everywhere)
    assert "site alone tells celiac from normal," in found.findings[0]


def test_an_uneven_but_mixed_cohort_is_not():
    found = audit(
        ("a", "x", "png", 14), ("a", "y", "png", 6), ("b", "x", "png", 7), ("b", "y", "png", 13)
    )
    assert (found.confounded, list(found.factors)) == (False, ["site", "file format"])


def test_sites_that_were_not_given_are_not_claimed_as_checked():
    assert list(audit(("a", "", "png", 5), ("b", "", "png", 5)).factors) == ["file format"]
