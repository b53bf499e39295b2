"""From reviews to an export, and from a candidate to the running services."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openpyxl
import pytest
from PIL import Image

from tests.service.support import FaultySlide, start, traces, variant, write_cohort_table
from tests.stack.deployments import Stack
from tests.support import containers
from tests.support.commands import villus
from villus.cases.export import export_cohort
from villus.core.cohort import SlideEntry, read_cohort
from villus.core.errors import ConflictError, InputError, NotFoundError
from villus.core.model_files import load_model
from villus.v1.registry_pb2 import CHANGE_KIND_PROMOTED, NameState


@pytest.fixture
def tenant(deployment, model):
    deployment.publish(model, tenant=(name := uuid.uuid4().hex))
    return name


@pytest.fixture
def own_client(deployment, tenant):
    with deployment.client(tenant=tenant) as connected:
        yield connected


@pytest.fixture
def models(deployment, tenant, monkeypatch):
    """Runs `villus models` with the servers' settings."""
    for name, value in deployment.settings.items():
        if name.startswith("VILLUS_S3"):
            monkeypatch.setenv(name, value)
    where = "--tenant", tenant, "--data", deployment.folder / "data"
    return lambda *arguments: villus("models", *arguments, *where)


@pytest.fixture
def new_slide(mucosa, tmp_path):
    """Makes a small photograph without a scale, different each time."""

    def make():
        mucosa[0, 0] = len([*tmp_path.glob("*.png")])
        Image.fromarray(mucosa[:224, :272]).save(path := tmp_path / f"{uuid.uuid4()}.png")
        return SlideEntry(path, fallback_mpp=0.987)

    return make


@pytest.fixture
def reviewed(own_client, new_slide):
    def make(patient, label="ee", slides=None, *, analyse=True, **review):
        case_id = own_client.upload_case(slides or [new_slide()], patient_ref=patient).id
        if analyse:
            own_client.wait(own_client.analyze(case_id))
        own_client.review(case_id, label, **review)
        return case_id

    return make


def test_a_later_review_supersedes_and_erasure_takes_all(deployment, client, new_slide):
    case_id = client.upload_case([new_slide()]).id
    with deployment.client(roles=("review",), name="pathologist") as reviewer:
        first = reviewer.review(case_id, " ee ", site="Lusaka", request_id="one")
        second = reviewer.review(case_id, "celiac")
        assert reviewer.review(case_id, "ee", site="Lusaka", request_id="one") == first
        with pytest.raises(ConflictError):
            reviewer.review(case_id, "normal", request_id="one")
        for label in "", "NA", "two\nlines", "x" * 257:
            with pytest.raises(InputError, match="label"):
                reviewer.review(case_id, label)
    assert list(client.case(case_id).reviews) == [first, second]
    assert (first.label, first.site, first.reviewer) == ("ee", "Lusaka", "pathologist")
    client.erase(case_id)
    with pytest.raises(NotFoundError):
        client.review(case_id, "ee")
    assert traces(deployment, case_id, case_id) == []


def test_reviews_at_the_same_moment_are_each_kept_once(client, new_slide):
    case_id = client.upload_case([new_slide()]).id
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda label: client.review(case_id, label, request_id=label), "aabc")]
    assert sorted(review.label for review in client.case(case_id).reviews) == ["a", "b", "c"]


def test_an_export_reads_back_as_a_cohort(
    models, reviewed, own_client, new_slide, mucosa, tmp_path
):
    photo, out = new_slide(), tmp_path / "out"
    scanned = SlideEntry(containers.aperio(tmp_path / "a.svs", mucosa[:256, :512]))
    assert "no case to export" in models("export", "--out", out).refusal()
    formula = reviewed("=1+1", "normal", [photo, scanned])
    own_client.review(formula, "CELIAC", site="Lusaka")
    spellings = reviewed("007 a"), reviewed("007A\u200b")
    own_client.upload_case([new_slide()], patient_ref="unreviewed")

    run = models("export", "--out", out, "--json")
    assert (run.json()["case_counts"], run.json()["patient_count"]) == ({"celiac": 1, "ee": 2}, 2)
    assert "no patient was held out" in run.err
    cases = {case.case_id: case for case in read_cohort(out / "cohort.xlsx").cases}
    assert {key: (case.patient_id, case.label) for key, case in cases.items()} == {
        formula: ("=1+1", "celiac"),
        **dict.fromkeys(spellings, ("007 a", "ee")),
    }
    assert [(s.path.read_bytes(), s.mpp, s.site) for s in cases[formula].slides] == [
        (photo.path.read_bytes(), 0.987, "Lusaka"),
        (scanned.path.read_bytes(), 1.0, "Lusaka"),
    ]
    sheet = openpyxl.load_workbook(out / "cohort.xlsx").active
    assert {cell.data_type for cell in sheet["B"]} == {"s"}
    assert {one.name: one.stat().st_mode & 0o077 for one in out.iterdir()} == {
        "cohort.xlsx": 0,
        "slides": 0,
    }
    assert "not empty" in models("export", "--out", out).refusal()


def test_what_must_not_be_trained_on_is_left_out(
    deployment, tenant, model, models, reviewed, own_client, new_slide, tmp_path
):
    held, bridge, twice, disputed = [new_slide() for _ in range(3)], *(new_slide() for _ in "abc")
    labels = "celiac", "ee", "normal"
    rows = [(one.path, f"Held {label}", label) for one, label in zip(held, labels, strict=True)]
    # Under another name than the one that analyses the cases.
    deployment.publish(model, "trial", tenant)
    table = write_cohort_table(tmp_path / "held.csv", rows)
    models("hold-out", table, "--name", "trial").succeeded()
    own_client.upload_case([held[0]], patient_ref="renamed")
    expected = {
        reviewed("\uff28ELD  ee"): "HELD_OUT",
        reviewed("Renamed", slides=[bridge], analyse=False): "HELD_OUT",
        reviewed("renamed again", slides=[bridge], analyse=False): "HELD_OUT",
        reviewed("", analyse=False): "NO_PATIENT",
        reviewed("n/a", analyse=False): "NO_PATIENT",
        reviewed("P1", analyse=False): "NOT_ANALYSED",
        reviewed("P2", slides=[new_slide(), table]): "NOT_ANALYSED",
        reviewed("P3", slides=[twice]): "REPEATED",
        reviewed("P4", slides=[disputed]): "DISPUTED",
        reviewed("P4", "normal", [disputed], analyse=False): "NOT_ANALYSED",
        reviewed("2-Jan"): "UNWRITABLE",
        (damaged := reviewed("P5")): "DAMAGED",
    }
    kept = reviewed("P3", slides=[twice])
    (part,) = deployment.store.list(f"v1/tenants/{tenant}/cases/{damaged}/files/")
    deployment.store.put(part.key, bytes(part.size))

    summary = models("export", "--out", tmp_path / "out", "--json").json()
    assert summary["omitted"] == {key: f"OMISSION_{why}" for key, why in expected.items()}
    assert [folder.name for folder in (tmp_path / "out/slides").iterdir()] == [kept]


def test_a_case_erased_before_the_export_ends_is_not_in_it(
    deployment, tenant, reviewed, own_client, tmp_path
):
    before, during, kept = (reviewed(patient) for patient in ("P1", "P2", "P3"))
    own_client.erase(before)

    def erase_at_the_end(items, stage, total):
        yield from items
        own_client.erase(during)

    summary = export_cohort(deployment.store, tenant, tmp_path / "out", erase_at_the_end)
    assert (summary.case_counts, summary.omitted) == ({"ee": 1}, {})
    assert [folder.name for folder in (tmp_path / "out/slides").iterdir()] == [kept]
    sheet = openpyxl.load_workbook(tmp_path / "out/cohort.xlsx").active
    assert [cell.value for cell in sheet["B"]] == ["patient_id", "P3"]


def test_of_promotions_at_the_same_moment_one_wins(deployment, tenant, model):
    registry, barrier = deployment.registry(tenant), threading.Barrier(3)
    live = registry.digest_of("default")

    def promote(candidate):
        barrier.wait()
        with suppress(InputError):
            return registry.decide("default", NameState(live=live, candidate=candidate), None)

    with ThreadPoolExecutor(3) as pool:
        (won,) = filter(None, pool.map(promote, "abc"))
    assert [c for c in registry.history("default") if c.kind == CHANGE_KIND_PROMOTED] == [won]
    assert registry.state("default") == NameState(live=won.digest, earlier=[live])


def test_running_services_follow_the_gate_and_a_rollback(
    deployment, tenant, models, own_client, model, slides, tmp_path
):
    def served():
        return own_client.result(start(own_client, slides["ee"])[1]).provenance.model_digest

    def be_shy(card):
        card.scope.min_tissue_mm2 = 1000

    first = load_model(model).digest
    rows = [(path, f"P-{label}", label) for label, path in slides.items()]
    table = write_cohort_table(tmp_path / "held.csv", rows)
    promote = "promote", "--cohort", table, "--cache", tmp_path / "cache"
    variant(model, tmp_path / "shy", be_shy)
    models("publish", tmp_path / "shy").succeeded()
    assert "answered share did not hold" in models(*promote).refusal()
    assert "must be compared" in models("promote", "--uncompared").refusal()
    assert served() == first

    second = variant(model, tmp_path / "second")
    models("publish", tmp_path / "second").succeeded()
    held = FaultySlide(slides["ee"], tmp_path, "tiling")
    _, accepted = start(own_client, held.path)
    models(*promote, "--margin", 0, "--out", tmp_path / "reports").succeeded()
    held.mend()
    assert own_client.result(accepted).provenance.model_digest == first
    assert served() == second
    assert {one.name for one in (tmp_path / "reports").iterdir()} == {"live.html", "candidate.html"}
    figures = models("show", "--json").json()["history"][-1]["comparison"]["figures"]
    assert [(one["live"], one["candidate"]) for one in figures] == [(1, 1)] * 7

    models("rollback").succeeded()
    assert served() == first
    if isinstance(deployment, Stack):
        (home,) = (deployment.folder / "scratch").glob("villus-bentoml-*")
        assert home.stat().st_mode & 0o077 == 0
        assert any(second in entry.read_text() for entry in home.glob("models/*/*/model.yaml"))
