"""The contract of uploads, listings, limits and the standard services, for both deployments."""

import json
import random
import shutil
import struct
import threading
import zlib

import grpc
import pytest
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from tests.service.support import chunks, declare, start, status
from tests.stack.processes import wait_until
from tests.support import containers
from villus.core.errors import InputError
from villus.v1 import cases_service_pb2 as pb
from villus.v1.cases_service_pb2_grpc import CasesServiceStub

MIB = 2**20
SERVICE_NAMES = {
    "cases": "villus.v1.CasesService",
    "tiling": "villus.v1.TilingService",
    "inference": "villus.v1.InferenceService",
}


@pytest.fixture
def cases(deployment):
    with deployment.channel() as channel:
        yield CasesServiceStub(channel)


def upload_state(cases, case_id):
    return cases.GetUpload(pb.GetUploadRequest(file=pb.FileRef(case_id=case_id)))


def test_an_upload_that_breaks_off_goes_on_from_what_is_stored(cases, client, slides):
    content = slides["ee"].read_bytes() + random.Random(0).randbytes(40 * MIB)
    case_id, broken = cases.CreateCase(declare(content)).id, threading.Event()

    def stalling():
        yield from chunks(case_id, content[: 20 * MIB])
        broken.wait()

    call = cases.UploadFile.future(stalling())
    stored = wait_until(lambda: upload_state(cases, case_id).stored_bytes, 30, "a stored part")
    call.cancel()
    broken.set()
    request = pb.AnalyzeCaseRequest(request_id=case_id, case_id=case_id)
    assert status(cases.AnalyzeCase, request)[0] == "FAILED_PRECONDITION"
    assert status(cases.UploadFile, chunks(case_id, content, 30 * MIB))[0] == "FAILED_PRECONDITION"

    assert (
        cases.UploadFile(chunks(case_id, content[: 21 * MIB], stored - 5)).stored_bytes == 21 * MIB
    )
    assert cases.UploadFile(chunks(case_id, content, 21 * MIB)).complete
    assert client.result(cases.AnalyzeCase(request).name).label == "ee"


@pytest.mark.parametrize("resumed", [False, True])
def test_wrong_bytes_fail_the_checksum_and_can_be_sent_again(resumed, cases):
    case_id = cases.CreateCase(declare(b"the true bytes")).id
    if resumed:
        cases.UploadFile(chunks(case_id, b"THE "))
    code, message = status(cases.UploadFile, chunks(case_id, b"THE true bytes", 4 * resumed))
    assert (code, upload_state(cases, case_id)) == ("INVALID_ARGUMENT", pb.Upload())
    assert "SHA-256" in message
    assert cases.UploadFile(chunks(case_id, b"the true bytes")).complete
    # What is complete cannot be changed.
    assert cases.UploadFile(chunks(case_id, b"something else")).complete


def test_wrong_bytes_from_an_earlier_stream_never_pass_as_complete(cases):
    case_id = cases.CreateCase(declare(b"the true bytes")).id
    cases.UploadFile(chunks(case_id, b"WRONG"))
    assert "SHA-256" in status(cases.UploadFile, chunks(case_id, b"the true bytes"))[1]
    assert cases.UploadFile(chunks(case_id, b"the true bytes")).complete


def test_one_tenants_idle_calls_shut_out_no_other(deployment, client):
    release = threading.Event()
    with deployment.channel(tenant="greedy") as channel:
        stub = CasesServiceStub(channel)
        idle = [stub.UploadFile.future(iter(release.wait, True)) for _ in range(260)]
        try:
            refused = wait_until(lambda: [call for call in idle if call.done()], 30, "a refusal")
            assert "256 calls for a tenant" in refused[0].details()
            assert [model.name for model in client.models()] == ["default"]
        finally:
            release.set()


def test_work_goes_on_after_the_scratch_folder_is_cleaned_away(deployment, client, slides):
    for folder in deployment.folder.glob("scratch/villus-scratch-*"):
        shutil.rmtree(folder)
    assert client.result(start(client, slides["ee"])[1]).label == "ee"


def test_more_bytes_than_declared_are_refused(cases):
    case_id = cases.CreateCase(declare(b"short")).id
    assert "past its declared 5" in status(cases.UploadFile, chunks(case_id, b"longer"))[1]


@pytest.mark.parametrize(
    "name", ["", "/abs", "../up", "a/../../b", "a//b", "a\\b", "a\0", "x" * 300]
)
def test_a_file_name_that_could_leave_its_folder_is_refused(name, cases):
    assert status(cases.CreateCase, declare(b"", name))[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("spoil", "code", "words"),
    [
        (lambda r: r.ClearField("request_id"), "INVALID_ARGUMENT", "request_id"),
        (lambda r: r.case.ClearField("slides"), "INVALID_ARGUMENT", "at least one slide"),
        (lambda r: setattr(r.case.slides[0], "mpp", 0), "INVALID_ARGUMENT", "mpp of slide 0"),
        (lambda r: r.case.slides[0].files[0].ClearField("sha256"), "INVALID_ARGUMENT", "SHA-256"),
        (
            lambda r: r.case.slides[0].files.extend([*r.case.slides[0].files]),
            "INVALID_ARGUMENT",
            "one name",
        ),
        (
            lambda r: r.case.slides.extend([*r.case.slides] * 500),
            "RESOURCE_EXHAUSTED",
            "500 slides",
        ),
        (
            lambda r: setattr(r.case.slides[0].files[0], "size_bytes", 10**9),
            "RESOURCE_EXHAUSTED",
            "200,000,000 bytes",
        ),
    ],
)
def test_a_bad_case_is_refused_before_any_upload(spoil, code, words, cases):
    spoil(request := declare(b"content"))
    found = status(cases.CreateCase, request)
    assert found[0] == code
    assert words in found[1]


def test_a_message_past_the_limit_is_refused(cases):
    case_id = cases.CreateCase(declare(bytes(65 * MIB))).id
    huge = pb.UploadFileRequest(file=pb.FileRef(case_id=case_id), data=bytes(65 * MIB))
    assert status(cases.UploadFile, iter([huge]))[0] == "RESOURCE_EXHAUSTED"


def test_too_many_pixels_are_refused_from_the_header(client, mucosa, tmp_path):
    content = bytearray(containers.png(tmp_path / "slide", mucosa).read_bytes())
    content[16:24] = struct.pack(">II", 900_000, 900_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "slide").write_bytes(content)
    with pytest.raises(InputError, match="past the limit"):
        client.result(start(client, tmp_path / "slide")[1])


def test_cases_and_operations_are_listed_in_pages(deployment, model, tmp_path):
    deployment.publish(model, tenant="paging")
    (tmp_path / "empty").touch()
    with (
        deployment.client(tenant="paging") as client,
        deployment.channel(tenant="paging") as channel,
    ):
        made = [client.upload_case([tmp_path / "empty"], accession_ref=f"A{n}") for n in range(5)]
        names = [client.analyze(case.id) for case in made]
        first = CasesServiceStub(channel).ListCases(pb.ListCasesRequest(page_size=2))
        assert [case.accession_ref for case in first.cases] == ["A4", "A3"]
        assert [case.id for case in client.cases(page_size=2)] == [case.id for case in made[::-1]]

        listed, request = [], operations_pb2.ListOperationsRequest(page_size=2)
        for _ in range(3):
            page = operations_pb2_grpc.OperationsStub(channel).ListOperations(request)
            listed += [operation.name for operation in page.operations]
            request.page_token = page.next_page_token
        assert (listed, request.page_token) == (sorted(names), "")
        bad = pb.ListCasesRequest(page_token="../../north")
        assert status(CasesServiceStub(channel).ListCases, bad)[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("service", SERVICE_NAMES)
def test_each_service_has_health_checks_and_reflection(service, deployment):
    with deployment.channel(service) as channel:
        request = health_pb2.HealthCheckRequest(service=SERVICE_NAMES[service])
        assert health_pb2_grpc.HealthStub(channel).Check(request).status == 1
        reflected = ProtoReflectionDescriptorDatabase(channel)
        assert SERVICE_NAMES[service] in reflected.get_services()
        assert DescriptorPool(reflected).FindServiceByName(SERVICE_NAMES[service]).methods


def test_metrics_and_logs_follow_a_job(deployment, client, slides, tmp_path):
    cases, tiling, inference = (deployment.services[name] for name in SERVICE_NAMES)
    analyze = "/villus.v1.CasesService/AnalyzeCase"
    readings = [
        lambda: cases.metric("villus_requests_total", method=analyze, code="OK"),
        lambda: cases.metric("villus_request_seconds_sum", method=analyze),
        lambda: cases.metric("villus_outcomes_total", outcome="indeterminate"),
        lambda: tiling.metric("villus_stage_seconds_sum", stage="tiling"),
        lambda: tiling.metric("villus_failures_total", kind="refused"),
        lambda: inference.metric("villus_stage_seconds_sum", stage="inference"),
        lambda: inference.metric("villus_batch_tiles_sum"),
    ]
    before = [read() for read in readings]
    (tmp_path / "empty").touch()
    _, name = start(client, slides["ee"], tmp_path / "empty")
    client.wait(name)

    assert [read() > earlier for read, earlier in zip(readings, before, strict=True)] == [True] * 7
    for service in cases, tiling, inference:
        lines = [json.loads(line) for line in service.log().splitlines() if line.startswith("{")]
        assert name in {f"operations/{line.get('operation')}" for line in lines}


def test_plain_text_gets_no_answer_from_a_tls_port(deployment):
    with grpc.insecure_channel(deployment.services["cases"].address) as channel:
        assert (
            status(CasesServiceStub(channel).ListCases, pb.ListCasesRequest())[0] == "UNAVAILABLE"
        )
