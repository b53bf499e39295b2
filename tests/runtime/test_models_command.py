"""`villus models` and `--model NAME` on a folder store, up to where slides would be scored."""

import shutil
from argparse import Namespace
from functools import partial

import pytest

from tests.service.support import variant, write_cohort_table
from tests.support.commands import villus
from villus.cli.model_source import open_model
from villus.core.errors import InputError
from villus.core.model_files import load_model
from villus.runtime.registry import Registry
from villus.runtime.store import FolderStore
from villus.v1.model_pb2 import Evaluation
from villus.v1.registry_pb2 import HeldOutCohort
from villus_training import promotion


@pytest.fixture
def models(model, tmp_path):
    """Runs the command on a store where `model` is live."""

    def run(*arguments):
        return villus("models", *arguments, "--data", tmp_path / "data")

    run("publish", model).succeeded()
    return run


@pytest.fixture
def publish(models, model, tmp_path):
    def run(name, edit=None):
        digest = variant(model, tmp_path / name, edit)
        models("publish", tmp_path / name).succeeded()
        return digest

    return run


@pytest.fixture
def registry(models, tmp_path):
    return Registry(FolderStore(tmp_path / "data"), "local")


@pytest.fixture
def rows(tmp_path):
    for label in (labels := ("celiac", "ee", "normal")):
        (tmp_path / label).write_text(f"a slide of {label}")
    return [(label, f"P-{label}", label) for label in labels]


def test_later_models_wait_and_rollbacks_retrace_promotions(models, publish, registry):
    digests = [registry.digest_of("default")]
    for name in "second", "third":
        digests.append(publish(name))
        assert registry.digest_of("default") == digests[-2]
        assert models("promote", "--uncompared", "--json").json()["state"]["live"] == digests[-1]
    assert "has no candidate" in models("promote", "--uncompared").refusal()
    for expected in digests[1], digests[0]:
        assert models("rollback").succeeded().out == f"default {expected}\n"
    assert "no earlier model" in models("rollback").refusal()
    assert [change["digest"] for change in models("show", "--json").json()["history"]] == [
        digests[place] for place in (0, 1, 1, 2, 2, 2, 1)
    ]
    assert f"promoted {digests[1][:12]}, uncompared" in models("show").out


def test_a_store_without_history_goes_on(models, publish, model, tmp_path):
    shutil.rmtree(tmp_path / "data/v1/tenants/local/model-history")
    first = load_model(model).digest
    assert (tmp_path / "data/v1/tenants/local/model-names/default").read_text() == first
    assert models("list").out == f"default {first}\n"
    second = publish("second")
    assert models("list", "--json").json()["names"][0]["state"]["live"] == first
    assert models("promote", "--uncompared", "--json").json()["state"]["live"] == second
    assert models("rollback").out == f"default {first}\n"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda card: card.classes.pop(), "are not the live model's"),
        (lambda card: card.ClearField("validation"), "would give no label"),
        (lambda card: card.audit.findings.append("Site gives it away."), "Site gives it away"),
    ],
)
def test_what_cannot_work_does_not_replace_what_does(edit, cause, models, publish, rows, tmp_path):
    publish("broken", edit)
    table = write_cohort_table(tmp_path / "held.csv", rows)
    for basis in ["--uncompared"], ["--cohort", table]:
        assert cause in models("promote", *basis).refusal()


def test_a_synthetic_model_does_not_replace_a_real_one(models, publish):
    publish("real", lambda card: card.training.ClearField("synthetic"))
    models("promote", "--uncompared").succeeded()
    publish("synthetic")
    assert "learned from synthetic" in models("promote", "--uncompared").refusal()


def test_a_damaged_candidate_does_not_go_live(models, publish, registry, tmp_path):
    digest = publish("second")
    file = next(iter(registry.describe(digest).card.checksums))
    (tmp_path / "data/v1/tenants/local/models" / digest / file).write_bytes(b"damaged")
    assert "cannot be used" in models("promote", "--uncompared").err
    assert registry.digest_of("default") != digest


def test_the_cohort_is_pinned_by_content_labels_and_patients(models, publish, rows, tmp_path):
    table = partial(write_cohort_table, tmp_path / "held.csv")
    pinned = models("hold-out", table(rows)).succeeded().out
    publish("second")
    assert "must be compared" in models("promote", "--uncompared").refusal()
    shutil.copy(tmp_path / "ee", tmp_path / "moved")
    (tmp_path / "other").write_text("another slide")
    same = [rows[2], ("moved", " p-EE", "EE"), rows[0]]
    assert models("hold-out", table(same)).succeeded().out.split()[-1] == pinned.split()[-1]
    for other in (
        [rows[0], ("other", "P-ee", "ee"), rows[2]],
        [rows[0], ("ee", "P-other", "ee"), rows[2]],
        [rows[0], ("ee", "P-ee", "normal"), ("normal", "P-normal", "ee")],
    ):
        assert "--replace" in models("hold-out", table(other)).refusal()
        assert "--replace" in models("promote", "--cohort", table(other)).refusal()
    replaced = models("hold-out", table(other), "--replace").succeeded().out
    assert replaced.split()[-1] != pinned.split()[-1]
    kept = (tmp_path / "data").glob("v1/tenants/local/held-out/*")
    assert [b"p-ee" in file.read_bytes().lower() for file in kept] == [False, False]


def test_a_cohort_needs_every_class_and_no_other(models, publish, registry, rows, tmp_path):
    publish("second")
    (tmp_path / "other").write_text("another slide")
    for given, cause in (rows[:2], "no case of normal"), ([*rows, ("other", "P", "x")], "no class"):
        table = write_cohort_table(tmp_path / "held.csv", given)
        assert cause in models("hold-out", table).refusal()
        assert cause in models("promote", "--cohort", table).refusal()
    assert not registry.state("default").held_out


@pytest.mark.parametrize("margin", ["5", "-0.1", "nan"])
def test_a_margin_is_a_share(margin, models):
    assert "--margin is a share" in models("promote", "--uncompared", "--margin", margin).refusal()


@pytest.mark.parametrize("rival", ["promotion", "cohort"])
def test_a_comparison_that_was_overtaken_does_not_count(rival, models, publish, registry):
    overtaken = publish("second")
    cohort = HeldOutCohort(digest="a", case_counts={"celiac": 1, "ee": 1, "normal": 1})

    def evaluate(model, role):
        if role == "live" and rival == "promotion":
            publish("third")
            models("promote", "--uncompared").succeeded()
        elif role == "live":
            registry.hold_out("default", HeldOutCohort(digest="b"))
        scores = {"classes": [{"name": "ee", "sensitivity": {"value": 1}}]}
        return Evaluation(answered_share=1, case=scores)

    state, trial = registry.state("default"), promotion.Trial(cohort, evaluate, 0)
    with pytest.raises(InputError, match="meanwhile" if rival == "promotion" else "--replace"):
        promotion.promote(registry, "default", state, trial)
    assert registry.digest_of("default") != overtaken


def test_a_cohort_pinned_meanwhile_stops_an_uncompared_promotion(publish, registry):
    publish("second")
    state = promotion.ready_state(registry, "default")
    registry.hold_out("default", HeldOutCohort(digest="a"))
    with pytest.raises(InputError, match="meanwhile"):
        promotion.promote_uncompared(registry, "default", state)


def test_a_model_is_a_folder_or_a_name(models, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def digest(given, data="data", tenant="local"):
        return open_model(Namespace(model=given, data=data, tenant=tenant)).digest

    assert digest("default") == digest(str(model), data=None) == load_model(model).digest
    for where in {"tenant": "south"}, {"data": None}:
        with pytest.raises(InputError, match="neither a folder nor a name"):
            digest("default", **where)
    assert not (tmp_path / "villus-data").exists()
    assert variant(model, tmp_path / "default") == digest("default")


def test_the_live_models_own_patients_cannot_be_held_out(models, registry, cohort):
    assert "was trained on this patient" in models("hold-out", cohort).refusal()
    assert not registry.state("default").held_out
