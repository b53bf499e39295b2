import json
import shutil

import pytest

from villus.core.errors import InputError
from villus.core.model_files import CARD, GRAPH, NOVELTY, WEIGHTS, load_model


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def test_a_copy_has_the_same_digest(model, copy):
    assert load_model(copy).digest == load_model(model).digest


@pytest.mark.parametrize("name", [WEIGHTS, GRAPH, NOVELTY])
def test_a_changed_file_is_refused(name, copy):
    content = bytearray((copy / name).read_bytes())
    content[-1] ^= 1
    (copy / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is not the file"):
        load_model(copy)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\xff\x00", b'{"format_version": "x"}'])
def test_a_damaged_card_is_refused(content, copy):
    (copy / CARD).write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_model(copy)


def test_a_later_format_asks_for_an_upgrade(copy):
    (copy / CARD).write_text(json.dumps({"format_version": 99, "new_field": 1}))
    with pytest.raises(InputError, match="Upgrade Villus"):
        load_model(copy)


def test_a_model_names_no_patient_file_or_path(model, cohort):
    stored = b"".join(load_model(model).files.values())
    for secret in ("patient-0", "case-0", "slide-0", str(cohort.parent), "fifteen_crops.py"):
        assert secret.encode() not in stored
