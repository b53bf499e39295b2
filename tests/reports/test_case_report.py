import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import containers
from tests.support.commands import villus
from villus.core.model_files import CARD, load_model, pack_model, save_model
from villus.reports.numbers import probability

HOSTILE = '<img src=x onerror="document.title=1">&amp;'


@pytest.fixture(scope="module")
def classified(model, cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    villus(
        "analyze", cohort.with_name("unseen.tiff"), "--model", model, "--out", folder
    ).succeeded()
    return folder


def test_it_shows_the_result_and_every_part(classified, open_report):
    result = json.loads((classified / "result.json").read_text())
    page = open_report(classified)

    expect(page.locator("#verdict strong")).to_have_text("celiac")
    expect(page.locator("#probabilities tr").first).to_contain_text(
        probability(result["probabilities"]["celiac"])
    )
    expect(page.locator("h3")).to_have_text(
        ["Overview and probability map", "Strongest tiles", "Quality"]
    )
    expect(page.locator("#model")).to_contain_text(result["provenance"]["model_digest"])
    widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) >= 5
    assert min(widths) > 200


def test_the_map_lies_on_the_overview_and_switches_class(classified, open_report):
    (slide,) = json.loads((classified / "result.json").read_text())["slides"]
    page = open_report(classified)
    page.get_by_text("normal", exact=True).and_(page.locator("label")).click()

    shown = page.locator(".layer rect:visible")
    expect(shown).to_have_count(slide["tile_count"])
    expect(shown.last.locator("title")).to_have_text(
        f"normal {probability(slide['tiles'][-1]['probabilities']['normal'])}"
    )
    picture, drawn = page.locator(".stage img").bounding_box(), shown.last.bounding_box()
    view, box = slide["tiling"]["view"], slide["tiles"][-1]["box"]
    for axis, side in ("x", "width"), ("y", "height"):
        place = (drawn[axis] - picture[axis]) / picture[side]
        assert place == pytest.approx((box[axis] - view[axis]) / view[side], abs=0.005)
    page.get_by_text("Tissue alone").click()
    expect(shown).to_have_count(0)


def test_it_fits_a_phone(classified, open_report):
    page = open_report(classified)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_an_indeterminate_case_leads_with_its_reasons(mucosa, model, open_report, tmp_path):
    (tmp_path / "empty.svs").touch()
    blank = containers.png(tmp_path / "blank.png", np.full_like(mucosa, 240))
    paths = containers.png(tmp_path / "photo.png", mucosa), tmp_path / "empty.svs", blank
    villus("analyze", *paths, "--model", model, "--out", tmp_path).succeeded()
    page = open_report(tmp_path)

    expect(page.locator("#verdict strong")).to_have_text("Indeterminate")
    expect(page.locator("#verdict")).to_contain_text("learned from synthetic slides")
    expect(page.locator("#slide-2")).to_contain_text("the file is empty")
    expect(page.locator("#slide-3")).to_contain_text("0 kept of 0")


def test_ids_and_class_names_stay_text(model, cohort, open_report, tmp_path):
    trained = load_model(model)
    trained.card.classes[0] = HOSTILE
    trained.card.validation.sensitivities[HOSTILE] = trained.card.validation.sensitivities.pop(
        "celiac"
    )
    files = {name: content for name, content in trained.files.items() if name != CARD}
    save_model(pack_model(trained.card, files), tmp_path / "model")
    (tmp_path / "in.tsv").write_text(f"case_id\tpath\n<b>\t{cohort.with_name('unseen.tiff')}\n")
    table = "--cases", tmp_path / "in.tsv"
    villus("analyze", *table, "--model", tmp_path / "model", "--out", tmp_path).succeeded()
    page = open_report(tmp_path / "row-0002-b")

    expect(page.locator("h1")).to_have_text("Villus biopsy report for case <b>")
    expect(page.locator("#verdict strong")).to_have_text(HOSTILE)
    expect(page.locator("b, img[src=x]")).to_have_count(0)
