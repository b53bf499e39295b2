"""The contract of analysing a case, for one server and for the stack."""

import json
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.rpc import code_pb2
from PIL import Image

from tests.service.support import FaultySlide, start, traces
from tests.stack.processes import wait_until
from tests.stack.programs import install, java_client
from tests.support import containers
from tests.support.commands import villus
from tests.support.tiling import SMALL, cut
from villus.client.cases import metadata_of
from villus.core.cohort import SlideEntry
from villus.core.errors import (
    CancelledError,
    ConflictError,
    InputError,
    NotFoundError,
    NotReadyError,
    OverLimitError,
)
from villus.core.model_files import CARD, load_model, pack_model, save_model
from villus.v1 import cases_service_pb2 as pb
from villus.v1.result_pb2 import CaseResult


def test_submit_gives_what_analyze_gives(deployment, slides, model, mucosa, tmp_path):
    (tmp_path / "empty").touch()
    paths = slides["celiac"], containers.png(tmp_path / "photo", mucosa), tmp_path / "empty"
    served = villus("submit", *paths, *deployment.submit_flags(), "--out", tmp_path / "a", "--json")
    direct = villus("analyze", *paths, "--model", model, "--out", tmp_path / "b", "--json")

    served, direct = served.json(), direct.json()
    assert served == json.loads((tmp_path / "a/result.json").read_text())
    for result in served, direct:
        del result["case_id"], result["provenance"]["created"]
    assert served == direct
    reports = [(tmp_path / name / "report.html").read_text().split("<main>")[1] for name in "ab"]
    assert reports[0].split("<footer>")[0] == reports[1].split("<footer>")[0]
    assert (tmp_path / "a/slide-2.geojson").read_text() == (
        tmp_path / "b/slide-2.geojson"
    ).read_text()


def test_submit_refuses_bad_input_as_analyze_does(deployment, mucosa, tmp_path):
    slide = containers.png(tmp_path / "photo.png", mucosa, 25400 / 96)
    message = villus("submit", slide, *deployment.submit_flags()).refusal()
    assert f"{slide}: its recorded scale" in message
    assert villus("submit", slide, *deployment.submit_flags(), "--mpp", 1).succeeded()
    assert (
        "It has default"
        in villus("submit", slide, *deployment.submit_flags(), "--model", "x").refusal()
    )


def test_a_java_client_needs_only_the_protos(deployment, slides, tmp_path):
    files = deployment.credentials()
    tls = files.ca_file, files.cert_file, files.key_file
    arguments = deployment.services["cases"].address, *tls, slides["ee"], tmp_path / "report.html"
    printed = subprocess.check_output([*java_client(install()), *arguments], text=True)
    assert printed.split() == ["STATUS_CLASSIFIED", "ee"]
    assert "Strongest tiles" in (tmp_path / "report.html").read_text()


def test_an_operation_shows_its_progress_and_then_its_result(deployment, client, slides, tmp_path):
    held = FaultySlide(slides["normal"], tmp_path, "inference")
    case_id, name = start(client, held.path)
    held.wait_until_reached()
    (progress,) = wait_until(
        lambda: [s for s in metadata_of(client.operation(name)).slides if s.tile_count],
        30,
        "progress",
    )
    with pytest.raises(NotReadyError):
        client.download(name, "report.html")
    with deployment.channel() as channel:
        request = operations_pb2.WaitOperationRequest(name=name, timeout={"nanos": 10**8})
        assert not operations_pb2_grpc.OperationsStub(channel).WaitOperation(request).done

    seen, result = [], CaseResult()
    operation = client.wait(
        name, lambda metadata: seen.append(metadata) or len(seen) > 1 or held.mend()
    )
    assert operation.response.Unpack(result)
    assert [seen[0].slides[0].stage, seen[-1].slides[0].stage] == [
        pb.STAGE_INFERENCE,
        pb.STAGE_DONE,
    ]
    assert (result.label, result.case_id) == ("normal", case_id)
    assert result.slides[0].tile_count == progress.tile_count
    assert list(seen[-1].artifacts) == ["slide-1.geojson", "report.html", "result.json"]
    assert list(client.case(case_id).operations) == [name]
    with pytest.raises(NotFoundError):
        client.download(name, "../../record")


def test_a_repeated_request_gives_the_same_operation(deployment, client, slides):
    request_id = str(uuid.uuid4())

    def submit(_):
        case = client.upload_case([slides["ee"]], request_id=request_id)
        return case.id, client.analyze(case.id, request_id=request_id)

    with ThreadPoolExecutor(4) as pool:
        ((case_id, name),) = set(pool.map(submit, range(4)))
    outcome = client.wait(name)
    assert submit(0) == (case_id, name)
    assert client.operation(name) == outcome
    assert [case.id for case in client.cases()].count(case_id) == 1
    client.erase(case_id)
    assert not traces(deployment, case_id, name)


def test_a_request_id_reused_for_other_content_is_refused(client, slides):
    request_id = str(uuid.uuid4())
    case = client.upload_case([slides["ee"]], request_id=request_id)
    name = client.analyze(case.id, request_id=request_id)
    other = client.upload_case([slides["normal"]])
    for reuse in (
        lambda: client.upload_case([slides["normal"]], request_id=request_id),
        lambda: client.upload_case([slides["ee"]], request_id=request_id, patient_ref="another"),
        lambda: client.analyze(other.id, request_id=request_id),
        lambda: client.analyze(case.id, request_id=request_id, model="another"),
    ):
        with pytest.raises(ConflictError):
            reuse()
    assert client.result(name).label == "ee"


@pytest.mark.parametrize("stage", ["tiling", "inference"])
def test_cancelling_in_mid_job_leaves_one_outcome(stage, deployment, client, slides, tmp_path):
    held = FaultySlide(slides["ee"], tmp_path, stage)
    _, name = start(client, held.path)
    held.wait_until_reached()
    client.cancel(name)
    outcome = client.wait(name)
    # The worker lets go of the hung decoder by itself.
    wait_until(lambda: not list(deployment.folder.glob("scratch/*/*/slide")), 30, "the job to stop")
    held.mend()
    client.cancel(name)

    assert outcome.error.code == code_pb2.CANCELLED
    assert client.operation(name) == outcome
    with pytest.raises(CancelledError):
        client.result(name)


def test_cancelling_after_the_end_changes_nothing(client, slides):
    _, name = start(client, slides["ee"])
    outcome = client.wait(name)
    client.cancel(name)
    assert client.operation(name) == outcome


@pytest.mark.parametrize("stage", ["tiling", "inference", "done"])
def test_erasure_leaves_no_object(stage, deployment, client, slides, tmp_path):
    held = FaultySlide(slides["ee"], tmp_path, "tiling" if stage == "done" else stage)
    request_id = str(uuid.uuid4())
    case_id = client.upload_case([held.path], request_id=request_id).id
    name = client.analyze(case_id)
    held.wait_until_reached()
    if stage == "done":
        held.mend()
        client.wait(name)
    assert traces(deployment, case_id, name)
    client.erase(case_id)
    if stage != "done":
        held.mend()
    wait_until(lambda: not list(deployment.folder.glob("scratch/*/*/slide")), 30, "the job to stop")
    client.erase(case_id)

    wait_until(lambda: not traces(deployment, case_id, name), 5, "the last write to be undone")
    assert case_id not in [case.id for case in client.cases()]
    for read in client.case, client.analyze:
        with pytest.raises(NotFoundError):
            read(case_id)
    with pytest.raises(NotFoundError):
        client.wait(name)
    with pytest.raises(ConflictError, match="erased"):
        client.upload_case([held.path], request_id=request_id)


def test_the_sweep_removes_a_straggler_of_an_erasure(deployment, client, slides):
    case_id = client.upload_case([slides["ee"]]).id
    client.erase(case_id)
    deployment.store.put(f"v1/tenants/north/cases/{case_id}/files/0-0/late", b"pixels")
    assert wait_until(lambda: not traces(deployment, case_id, case_id), 20, "the sweep")


def test_a_case_keeps_the_model_that_it_was_accepted_with(
    deployment, client, model, slides, tmp_path
):
    first = load_model(model)
    first.card.classes[:] = [name.upper() for name in first.card.classes]
    files = {name: content for name, content in first.files.items() if name != CARD}
    save_model(pack_model(first.card, files), tmp_path / "second")
    deployment.publish(model, "moving")
    held = FaultySlide(slides["ee"], tmp_path, "tiling")
    case_id, name = start(client, held.path, model="moving")
    held.wait_until_reached()
    waiting = deployment.publish(tmp_path / "second", "moving")
    deployment.registry().decide("moving", waiting, None)
    held.mend()

    assert client.result(name).provenance.model_digest == first.digest
    assert "EE" in client.result(client.analyze(case_id, model="moving")).probabilities
    assert [found.name for found in client.models()] == ["default", "moving"]


def test_a_slide_of_several_files_is_sent_whole(client, mucosa, tmp_path):
    coarse = containers.dicom(tmp_path / "coarse.dcm", mucosa[::2, ::2].copy(), mpp=2.0)
    fine = pydicom.dcmread(containers.dicom(tmp_path / "fine.dcm", mucosa))
    fine.SeriesInstanceUID = pydicom.dcmread(coarse).SeriesInstanceUID
    fine.save_as(tmp_path / "fine.dcm")
    containers.dicom(tmp_path / "another-slide.dcm", mucosa)

    case_id, name = start(client, coarse)
    assert [file.name for file in client.case(case_id).slides[0].files] == [
        "slide-0.dcm",
        "slide-1.dcm",
    ]
    assert client.result(name).slides[0].tiling.mpp == pytest.approx(1.0)


def test_an_index_reaches_its_own_files_and_no_others(client, mucosa, tmp_path):
    def vms(image):
        lines = (
            "NoLayers=1",
            "NoJpegColumns=1",
            "NoJpegRows=1",
            f"ImageFile={image}",
            "MapFile=m.jpg",
        )
        (tmp_path / "s.vms").write_text("\n".join(["[Virtual Microscope Specimen]", *lines]))
        return SlideEntry(tmp_path / "s.vms", 1.0)

    for name, pixels in ("i.jpg", mucosa), ("m.jpg", mucosa[::8, ::8].copy()):
        Image.fromarray(pixels).save(tmp_path / name, subsampling=0, restart_marker_rows=1)
    assert client.result(start(client, vms("i.jpg"))[1]).slides[0].tile_count > 8
    with pytest.raises(InputError, match="outside its folder"):
        client.result(start(client, vms(f"{'../' * 20}{tmp_path}/i.jpg"))[1])


def test_slides_that_do_not_belong_together_are_refused(client, slides, mucosa, tmp_path):
    others = [containers.dicom(tmp_path / name, mucosa, patient_id=name) for name in "ab"]
    with pytest.raises(InputError, match="name different patients"):
        client.result(start(client, *others)[1])
    with pytest.raises(InputError, match="same slide"):
        client.result(start(client, slides["ee"], shutil.copy(slides["ee"], tmp_path / "c"))[1])


def test_a_full_queue_refuses_more_but_not_a_repeat(client, slides, tmp_path):
    held = FaultySlide(slides["ee"], tmp_path, "tiling")
    case_id = client.upload_case([held.path]).id
    names = [client.analyze(case_id, request_id=f"{case_id}-{n}") for n in range(6)]
    with pytest.raises(OverLimitError, match="6 analyses queued"):
        client.analyze(case_id)
    assert client.analyze(case_id, request_id=f"{case_id}-0") == names[0]
    held.mend()
    assert {client.result(name).label for name in names} == {"ee"}


def test_tiling_and_inference_can_be_called_directly(deployment, client, slides):
    case_id, name = start(client, slides["celiac"])
    (analysed,) = client.result(name).slides
    tiles = cut(slides["celiac"]).tiles
    with deployment.client("tiling") as tiling, deployment.client("inference") as inference:
        inspected = tiling.inspect_slide(case_id, geometry=SMALL)
        found = inference.classify_tiles(tiles, mpp=1.0)
        with pytest.raises(InputError, match="takes 272x224 at 1"):
            inference.classify_tiles(tiles, mpp=0.5)
        with pytest.raises(InputError, match="raw RGB"):
            inference.classify_tiles(tiles.astype(np.uint16), mpp=1.0)
        with pytest.raises(InputError, match="too coarse"):
            tiling.inspect_slide(case_id)

    assert inspected.tiling == analysed.tiling
    assert inspected.picture.startswith(b"\xff\xd8")
    assert found == [dict(tile.probabilities) for tile in analysed.tiles]


def test_an_encoder_model_gives_what_analyze_gives(deployment, slides, encoder_model, tmp_path):
    deployment.publish(encoder_model, name="encoder")
    flags = *deployment.submit_flags(), "--model", "encoder", "--json"
    served = villus("submit", slides["ee"], *flags).json()
    direct = villus("analyze", slides["ee"], "--model", encoder_model, "--out", tmp_path, "--json")
    assert served["label"] == "ee"
    assert served["slides"] == direct.json()["slides"]

    tiles = cut(slides["ee"], geometry=load_model(encoder_model).geometry).tiles
    with deployment.client("inference") as inference:
        loose = inference.classify_tiles(tiles, 1.0, "encoder")
    # Their stain is fitted without the slide's mask, so it differs a little.
    pairs = zip(loose, served["slides"][0]["tiles"], strict=True)
    assert np.mean([abs(one["ee"] - tile["probabilities"]["ee"]) for one, tile in pairs]) < 0.05
