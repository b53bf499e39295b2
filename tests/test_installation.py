"""Villus installed into a new environment, with only what it declares, and run elsewhere."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    yield folder / "bin"
    shutil.rmtree(folder)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_analyze_works_outside_the_checkout(source, environment, model, cohort, tmp_path):
    if source == "wheel":
        pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{CHECKOUT.as_uri()}"
    python = environment / "python"
    pip(python, "install", "--no-compile", "--constraint", CHECKOUT / "constraints.txt", package)
    command = "analyze", cohort.with_name("unseen.tiff"), "--model", model, "--out", "out", "--json"
    printed = subprocess.check_output([environment / "villus", *command], cwd=tmp_path)
    subprocess.run([python, "-c", "import villus_training.train"], cwd=tmp_path, check=True)
    pip(python, "uninstall", "--yes", "villus")

    assert json.loads(printed)["label"] == "celiac"
    assert "Strongest tiles" in (tmp_path / "out/report.html").read_text()
