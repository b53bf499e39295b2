import csv
import hashlib
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.support import containers
from tests.support.commands import villus
from villus_training.synthetic.cohort import write_slide
from villus_training.synthetic.mucosa import MORPHOLOGIES, STAINS, draw_mucosa


@pytest.fixture
def analyze(model, tmp_path):
    return lambda *rest: villus(
        "analyze", *rest, "--model", model, "--out", tmp_path / "out", "--json"
    )


@pytest.fixture
def synthetic(tmp_path):
    def write(label, seed=900):
        path = tmp_path / f"{label}-{seed}.tiff"
        write_slide(path, draw_mucosa(MORPHOLOGIES[label], STAINS["site-b"], seed=seed), 1.0)
        return path

    return write


def codes(result):
    return [reason["code"].removeprefix("REASON_CODE_") for reason in result["reasons"]]


@pytest.mark.parametrize("label", MORPHOLOGIES)
def test_a_new_synthetic_slide_gets_its_class(label, synthetic, analyze):
    result = analyze(synthetic(label)).json()
    assert (result["status"], result["label"]) == ("STATUS_CLASSIFIED", label)


def test_the_result_has_three_levels_of_probability_and_its_provenance(
    synthetic, analyze, model, tmp_path
):
    paths = synthetic("celiac", 1), synthetic("celiac", 2)
    result = analyze(*paths).json()

    def mean(tiles):
        """The paper's mean of the network's own outputs, under the temperature for so many."""
        temperatures = result["provenance"]["model"]["calibration"]
        tile, case = (1 / temperatures[f"{unit}_temperature"] for unit in ("tile", "case"))
        raw = np.array([[*one["probabilities"].values()] for one in tiles]) ** (1 / tile)
        pooled = (raw.T / raw.sum(axis=1)).mean(axis=1) ** (case + (tile - case) / len(tiles))
        return pytest.approx(pooled[[*result["probabilities"]].index("ee")] / pooled.sum())

    assert result == json.loads((tmp_path / "out/result.json").read_text())
    assert result["probabilities"]["ee"] == mean([t for s in result["slides"] for t in s["tiles"]])
    assert sum(result["probabilities"].values()) == pytest.approx(1)
    for number, (slide, path) in enumerate(zip(result["slides"], paths, strict=True), start=1):
        assert slide["probabilities"]["ee"] == mean(slide["tiles"])
        assert slide["tiling"]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
        features = json.loads((tmp_path / f"out/slide-{number}.geojson").read_text())["features"]
        assert [one["properties"]["measurements"]["Probability of ee"] for one in features] == [
            tile["probabilities"]["ee"] for tile in slide["tiles"]
        ]
        assert len(features) == slide["tile_count"] > 10
    digest = hashlib.sha256((model / "card.json").read_bytes()).hexdigest()
    assert result["provenance"]["model_digest"] == digest


def test_a_synthetic_model_gives_real_input_no_label(data, analyze, tmp_path):
    result = analyze(data / "slides/lymphangiectasia.tiff").json()
    assert (result["status"], result["label"]) == ("STATUS_INDETERMINATE", "")
    assert {"MODEL_SYNTHETIC", "UNFAMILIAR"} <= set(codes(result))
    features = json.loads((tmp_path / "out/slide-1.geojson").read_text())["features"]
    assert {one["properties"]["classification"]["name"] for one in features} == {"Indeterminate"}


def test_slides_that_disagree_get_no_label(synthetic, analyze):
    assert "SLIDES_DISAGREE" in codes(analyze(synthetic("celiac"), synthetic("normal")).json())


def test_blank_glass(analyze, tmp_path):
    result = analyze(
        containers.png(tmp_path / "a.png", np.full((900, 900, 3), 240, np.uint8))
    ).json()
    assert (result["status"], result["label"], result["probabilities"]) == (
        "STATUS_NO_TISSUE",
        "",
        {},
    )


def test_a_failed_slide_leaves_the_case_indeterminate(synthetic, analyze, tmp_path):
    (tmp_path / "empty.svs").touch()
    run = analyze(synthetic("celiac"), tmp_path / "empty.svs")
    assert codes(run.json()) == ["SLIDE_FAILED"]
    assert "empty.svs: the file is empty" in run.err


def test_a_case_with_no_readable_slide_is_bad_input(analyze, tmp_path):
    (tmp_path / "empty.svs").touch()
    assert "empty.svs: the file is empty" in analyze(tmp_path / "empty.svs").refusal()
    assert "typo.svs: there is no such file" in analyze(tmp_path / "typo.svs").refusal()


def test_slides_that_name_different_patients_are_refused(mucosa, analyze, tmp_path):
    first = containers.dicom(tmp_path / "a.dcm", mucosa, patient_id="MRN-1")
    second = containers.dicom(tmp_path / "b.dcm", mucosa, patient_id="MRN-2")
    same = containers.dicom(tmp_path / "c.dcm", mucosa, patient_id="MRN-1")
    message = analyze(first, second).refusal()
    assert "slides 1 and 2 name different patients" in message
    assert "MRN" not in message + analyze(first, same).succeeded().out


def test_a_slide_given_twice_is_refused(synthetic, analyze, tmp_path):
    path = synthetic("ee")
    assert "same slide" in analyze(path, shutil.copy(path, tmp_path / "copy.tiff")).refusal()


def test_one_scale_for_several_files_may_contradict_none(mucosa, analyze, tmp_path):
    cv2.imwrite(str(tmp_path / "bare.png"), mucosa[..., ::-1])
    paths = tmp_path / "bare.png", containers.aperio(tmp_path / "a", mucosa)
    agreeing = analyze(*paths, "--mpp", 0.98).json()
    assert [slide["tiling"]["mpp"] for slide in agreeing["slides"]] == [0.98, 1.0]
    failure = analyze(*paths, "--mpp", 0.8).json()["slides"][1]["failure"]
    assert "records 1 µm per pixel, but --mpp says 0.8" in failure


def test_a_refused_run_leaves_no_earlier_result_in_its_place(synthetic, analyze, tmp_path):
    analyze(synthetic("ee")).succeeded()
    analyze(tmp_path / "typo.svs").refusal()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["earlier"]
    assert (tmp_path / "out/earlier/1/result.json").exists()


def test_a_table_in_the_output_folder_stays_where_it_is(synthetic, analyze, tmp_path):
    (tmp_path / "out").mkdir()
    synthetic("ee").rename(tmp_path / "out/row-0001.tiff")
    for name in "cases.csv", "summary.csv":
        (tmp_path / "out" / name).write_text("case_id,path,mpp\n1,row-0001.tiff,0.9\n")
    assert "would take its place" in analyze("--cases", tmp_path / "out/summary.csv").refusal()
    run = analyze("--cases", tmp_path / "out/cases.csv").succeeded()
    assert "using 0.9 µm per pixel as told" in run.err
    assert (tmp_path / "out/cases.csv").read_text().startswith("case_id,path")


def test_no_output_holds_the_files_name_metadata_or_label(mucosa, analyze, tmp_path):
    def outputs(name, label):
        path = containers.aperio(tmp_path / f"{name}.svs", mucosa, note=name, label=label)
        run = analyze(path).succeeded()
        return run.out + run.err + "".join(f.read_text() for f in (tmp_path / "out").glob("*.*"))

    def images(text):
        return [part.split('"')[0] for part in text.split("base64,")[1:]]

    label = cv2.putText(
        np.full((300, 400, 3), 200, np.uint8), "JaneDoe", (9, 99), 0, 2, (0,) * 3, 4
    )
    named = outputs("JaneDoe", label)
    assert "JaneDoe" not in named
    assert sorted(images(named)) == sorted(images(outputs("unnamed", None))) != []


def test_in_a_table_of_cases_a_bad_one_stops_no_other(synthetic, analyze, tmp_path):
    (tmp_path / "empty.svs").touch()
    rows = [
        ("=1+1", synthetic("ee").name),
        ("007", "empty.svs"),
        ("../<b>", synthetic("normal").name),
    ]
    (tmp_path / "cases.csv").write_text("\n".join(map(";".join, [("Case ID", "Path"), *rows])))
    run = analyze("--cases", tmp_path / "cases.csv")

    assert "1 of its 3 cases were refused" in run.refusal()
    assert [case["label"] for case in json.loads(run.out)["cases"]] == ["ee", "", "normal"]
    with (tmp_path / "out/summary.csv").open(encoding="utf-8-sig") as file:
        summary = list(csv.DictReader(file))
    assert [(row["case_id"], row["status"], row["folder"]) for row in summary] == [
        ("'=1+1", "CLASSIFIED", "row-0002-1-1"),
        ("007", "REFUSED", ""),
        ("../<b>", "CLASSIFIED", "row-0004-b"),
    ]
    assert json.loads((tmp_path / "out/row-0004-b/result.json").read_text())["case_id"] == "../<b>"


def test_on_a_cpu_it_loads_no_pytorch_and_turns_telemetry_off(synthetic, model, tmp_path):
    code = (
        "import os, sys; from villus.cli.main import main; main(sys.argv[1:]);"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    if shutil.which("nvidia-smi"):
        pytest.skip("this machine has a CUDA driver")
    arguments = "analyze", synthetic("ee"), "--model", model, "--out", tmp_path
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True, env={})
    assert printed.endswith("False 1\n")


def test_endoscopy_and_noise_are_indeterminate_though_tiling_refuses_them(model, data, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    frames = sorted((data / "capsule/mixed").rglob("*.jpg"))[::100]
    for path in containers.png(tmp_path / "noise", noise), *frames:
        result = villus("analyze", path, "--mpp", 1, "--model", model, "--out", tmp_path, "--json")
        assert result.json()["status"] == "STATUS_INDETERMINATE"
    assert "other colours" in villus("tile", tmp_path / "noise", "--out", tmp_path).refusal()
