"""Every call, by another tenant, by each role, and without a valid certificate."""

import hashlib
import json
from contextlib import closing

import cv2
import grpc
import kafka
import numpy as np
import pytest
from google.longrunning import operations_pb2 as lro
from google.protobuf import message_factory

from tests.service.support import FaultySlide, declare, start, status
from tests.stack.certificates import Authority
from tests.stack.deployments import Stack
from tests.support import containers
from tests.support.commands import villus
from villus.client.connection import Connection, Credentials
from villus.runtime.bus import Topic
from villus.runtime.kafka_bus import KafkaBus
from villus.v1 import cases_service_pb2 as pb
from villus.v1 import inference_service_pb2, tiling_service_pb2

OWNERS = {
    pb.DESCRIPTOR.services_by_name["CasesService"]: "cases",
    lro.DESCRIPTOR.services_by_name["Operations"]: "cases",
    tiling_service_pb2.DESCRIPTOR.services_by_name["TilingService"]: "tiling",
    inference_service_pb2.DESCRIPTOR.services_by_name["InferenceService"]: "inference",
}
METHODS = {method.name: method for service in OWNERS for method in service.methods}
LISTINGS = {"ListCases", "ListModels", "ListOperations"}
SUBMITTING = {
    "CreateCase",
    "GetUpload",
    "UploadFile",
    "AnalyzeCase",
    "CancelOperation",
    "ClassifyTiles",
}


def request_for(method, case_id, name):
    """A KeyError here means that a new call has no test yet."""
    file = pb.FileRef(case_id=case_id)
    fields = {
        "CreateCase": {"request_id": "shared-id", "case": declare(b"other").case},
        "GetUpload": {"file": file},
        "UploadFile": {"file": file, "data": b"x"},
        "AnalyzeCase": {"request_id": "another", "case_id": case_id},
        "ReviewCase": {"request_id": "another", "case_id": case_id, "label": "ee"},
        "DownloadArtifact": {"operation": name, "name": "report.html"},
        "ClassifyTiles": {"model": "default" if int(case_id, 16) else "absent"},
        **{one: {} for one in LISTINGS},
        **{one: {"case_id": case_id} for one in ("GetCase", "EraseCase", "InspectSlide")},
        **{
            f"{verb}Operation": {"name": name}
            for verb in ("Watch", "Get", "Wait", "Cancel", "Delete")
        },
    }
    return message_factory.GetMessageClass(method.input_type)(**fields[method.name])


def call(channel, method, request, **options):
    """On the wire every call is a stream, so one form serves all."""
    response = message_factory.GetMessageClass(method.output_type)
    path = f"/{method.containing_service.full_name}/{method.name}"
    stub = channel.stream_stream(path, type(request).SerializeToString, response.FromString)
    return list(stub(iter([request]), timeout=30, **options))


@pytest.fixture(scope="module")
def finished(deployment, slides):
    with deployment.client() as client:
        case_id = client.upload_case([slides["ee"]], request_id="shared-id").id
        client.wait(name := client.analyze(case_id))
    return case_id, name


@pytest.mark.parametrize("name", METHODS)
def test_another_tenants_data_seems_not_to_exist(name, deployment, client, finished):
    method, before = METHODS[name], client.operation(finished[1])
    theirs = request_for(method, *finished)
    absent = request_for(method, "0" * 32, f"operations/{'0' * 32}")
    service, stranger = OWNERS[method.containing_service], f"south-{name.lower()}"
    with deployment.channel(service, tenant=stranger) as channel:
        if name in LISTINGS:
            assert [page.ByteSize() for page in call(channel, method, theirs)] == [0]
        elif name == "CreateCase":
            assert call(channel, method, theirs)[0].id != finished[0]
        else:
            found = status(call, channel, method, theirs, metadata=[("tenant", "north")])
            assert found == status(call, channel, method, absent)
            assert found[0] == "NOT_FOUND"
    assert client.operation(finished[1]) == before


def test_another_tenant_cannot_cancel_running_work(deployment, client, slides, tmp_path):
    held = FaultySlide(slides["ee"], tmp_path, "tiling")
    _, name = start(client, held.path)
    with deployment.channel(tenant="south") as channel:
        request = lro.CancelOperationRequest(name=name)
        assert status(call, channel, METHODS["CancelOperation"], request)[0] == "NOT_FOUND"
    held.mend()
    assert client.result(name).label == "ee"


@pytest.mark.parametrize("name", METHODS)
def test_each_call_needs_its_role(name, deployment, finished):
    def denied(*roles):
        method = METHODS[name]
        with deployment.channel(OWNERS[method.containing_service], roles=roles) as channel:
            try:
                call(channel, method, request_for(method, *finished))
            except grpc.RpcError as error:
                return error.code() == grpc.StatusCode.PERMISSION_DENIED
        return False

    assert denied()
    assert denied("nurse")
    assert denied("review") == (name in SUBMITTING or name == "EraseCase")
    assert denied("submit") == (name in ("EraseCase", "ReviewCase"))


@pytest.mark.parametrize("name", ["ListCases", "InspectSlide", "ClassifyTiles"])
def test_each_service_needs_a_certificate_from_its_authority(name, deployment, finished, tmp_path):
    method, ca_file = METHODS[name], deployment.authority.ca_file
    service, request = OWNERS[method.containing_service], request_for(method, *finished)
    foreign = Authority(tmp_path).client("tester", "north", ["admin"])
    for credentials in Credentials(ca_file), Credentials(ca_file, *foreign):
        with Connection(deployment.services[service].address, credentials, 0).channel as channel:
            assert status(call, channel, method, request)[0] == "UNAVAILABLE"
    for tenant in None, "../north", "North":
        with deployment.channel(service, tenant=tenant) as channel:
            assert status(call, channel, method, request)[0] == "UNAUTHENTICATED"


def test_the_audit_says_who_did_what(deployment, slides):
    with deployment.client(name="records-office") as client:
        client.erase(case_id := client.upload_case([slides["ee"]]).id)
    lines = deployment.services["cases"].log().splitlines()
    audit = [json.loads(line) for line in lines if '"villus.audit"' in line and case_id in line]
    assert [(a["subject"], a["tenant"], a["method"].split("/")[2], a["code"]) for a in audit] == [
        ("records-office", "north", method, "OK")
        for method in ("CreateCase", "GetUpload", "UploadFile", "EraseCase")
    ]


def kafka_messages(stack):
    bus = KafkaBus(stack.parsed)
    with closing(kafka.KafkaConsumer(**bus.connection(), consumer_timeout_ms=2000)) as consumer:
        partitions = [
            kafka.TopicPartition(bus.name_of(topic), number)
            for topic in Topic
            for number in consumer.partitions_for_topic(bus.name_of(topic))
        ]
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        return [repr(record) for record in consumer]


def test_a_patients_name_reaches_nothing(deployment, client, mucosa, tmp_path):
    name = "Zebulonia"
    label = cv2.putText(np.full((300, 400, 3), 200, np.uint8), name, (9, 99), 0, 2, (0,) * 3, 4)
    named = containers.aperio(tmp_path / f"{name}.svs", mucosa, note=name, label=label)
    others = (
        containers.dicom(tmp_path / f"{name}.dcm", mucosa, patient_id=name),
        tmp_path / f"{name}.tif",
    )
    others[1].write_bytes(named.read_bytes()[:5000])
    references = "--patient-ref", name, "--accession-ref", name, "--request-id", name
    flags = *deployment.submit_flags(), "--out", tmp_path / "out"
    villus("submit", named, *others, *flags, *references).succeeded()
    # Another client may well send the file's own name.
    with deployment.channel() as channel:
        (case,) = call(channel, METHODS["CreateCase"], declare(named.read_bytes(), named.name))
        data = pb.UploadFileRequest(file=pb.FileRef(case_id=case.id), data=named.read_bytes())
        call(channel, METHODS["UploadFile"], data)
    report = client.download(client.wait(client.analyze(case.id)).name, "report.html").decode()
    client.review(case.id, name, site=name, request_id=name)

    places = {"keys": deployment.object_keys(), "report": [report]}
    places["outputs"] = [file.read_text() for file in (tmp_path / "out").iterdir()]
    places["logs"] = [process.log() for process in deployment.processes]
    places["metrics"] = [process.metrics_text() for process in deployment.processes]
    if isinstance(deployment, Stack):
        places["kafka"] = kafka_messages(deployment)
        assert case.id in "".join(places["kafka"])
    for place, texts in places.items():
        assert texts, place
        assert name.lower() not in "".join(texts).lower(), place

    def pictures(page):
        return [
            hashlib.sha256(part.split('"')[0].encode()).digest()
            for part in page.split("base64,")[1:]
        ]

    unlabelled = start(client, containers.aperio(tmp_path / "plain.svs", mucosa))[1]
    client.wait(unlabelled)
    assert pictures(report) == pictures(client.download(unlabelled, "report.html").decode()) != []
