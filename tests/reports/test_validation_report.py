import pytest
from playwright.sync_api import expect

from tests.support.cohorts import read_rows, write_rows
from tests.support.commands import villus
from villus.core.model_files import load_model

HOSTILE = "=<b>$x$</b>"


@pytest.fixture(scope="module")
def confounded(cohort, tiny_encoder, tmp_path_factory):
    """The paper's layout, with one child whose celiac disease looks normal."""
    folder, rows = tmp_path_factory.mktemp("confounded"), read_rows(cohort)
    for number, row in enumerate(rows):
        row["note"] = ""
        row["site"] = ("Pakistan", HOSTILE)[number % 2] if row["label"] == "ee" else "Virginia"
        row["name"], row["Marsh"] = f"Name{number}", "3" if row["label"] == "celiac" else ""
    rows[0] |= {"label": "celiac", "Marsh": "1", "note": "Sibling of Name1"}
    table = write_rows(folder / "cohort.csv", rows, cohort.parent)
    flags = "--encoder", tiny_encoder, "--folds", 3, "--epochs", 15
    assert "cohort is confounded" in villus("train", table, "--out", folder, *flags).succeeded().err
    return folder


def test_the_papers_layout_is_called_confounded_at_the_top(confounded, open_report):
    page = open_report(confounded, "validation.html")
    expect(page.locator("header .verdict").first).to_contain_text("This cohort is confounded")
    expect(page.locator("#confounded")).to_contain_text("site alone tells celiac from ee")
    expect(page.locator("#sites tr", has_text="Virginia")).to_contain_text("Cannot be tested")
    expect(page.locator("#sites h3").last).to_have_text(
        f"Trained with Pakistan, tested on {HOSTILE}"
    )
    expect(page.locator("#mistakes figcaption").first).to_contain_text(
        "Row 2: celiac called normal"
    )
    marsh = page.locator("#subgroups tr", has_text="Marsh").locator("td")
    expect(marsh).to_have_text(["1", "1", "1 (100.0%)", "1", "0"])
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for secret in "Name1", "patient-0", "slide-0":
        assert secret not in page.content() + (confounded / "validation.csv").read_text()


def test_its_model_gives_no_label(confounded, cohort, tmp_path):
    unseen = cohort.with_name("unseen.tiff")
    result = villus("analyze", unseen, "--model", confounded, "--out", tmp_path, "--json").json()
    assert (result["status"], result["label"]) == ("STATUS_INDETERMINATE", "")
    assert "REASON_CODE_MODEL_CONFOUNDED" in [reason["code"] for reason in result["reasons"]]
    assert load_model(confounded).card.validation.answered_share == 0


def test_a_balanced_cohort_is_not_and_the_page_has_the_cards_figures(encoder_model, open_report):
    page, card = open_report(encoder_model, "validation.html"), load_model(encoder_model).card
    expect(page.locator("#confounded, #doubts")).to_have_count(0)
    for number, scores in enumerate(card.validation.image.classes, start=1):
        row = page.locator("#by-image > table tr").nth(number)
        for estimate in (
            scores.sensitivity,
            scores.specificity,
            scores.auc,
            scores.calibration_error,
        ):
            expect(row).to_contain_text(f"{estimate.value:.1%} ({100 * estimate.interval.low:.0f}–")
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
