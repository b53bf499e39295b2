"""What the service tests share."""

import csv
import hashlib
import json
import uuid
from pathlib import Path

import grpc
import pytest

from tests.stack.processes import wait_until
from villus.core.model_files import CARD, load_model, pack_model, save_model
from villus.v1 import cases_service_pb2 as pb

QUICK = {
    "PYTHONPATH": str(Path(__file__).with_name("faults")),
    "VILLUS_SWEEP_INTERVAL_S": "1",
    "VILLUS_KAFKA_SESSION_TIMEOUT_S": "4",
}
_WITHIN = {"tiling": "tile_file", "inference": "cut_tiles"}


class FaultySlide:
    """A copy of a slide on which one stage's decoder hangs or crashes until it is mended."""

    def __init__(self, slide, folder, stage, action="hang"):
        self._switch = folder / f"{uuid.uuid4()}.switch"
        self._switch.touch()
        fault = {"switch": str(self._switch), "within": _WITHIN[stage], "action": action}
        self.path = self._switch.with_suffix(".tiff")
        self.path.write_bytes(slide.read_bytes() + b"#FAULT" + json.dumps(fault).encode())

    def wait_until_reached(self):
        wait_until(self._switch.with_suffix(".reached").exists, 90, "the decoder to open the slide")

    def mend(self):
        self._switch.unlink()


def variant(model_folder, folder, edit=None):
    """Saves a model with the same weights and another digest. `edit` changes its card."""
    model = load_model(model_folder)
    model.card.villus_version = folder.name
    if edit:
        edit(model.card)
    files = {name: content for name, content in model.files.items() if name != CARD}
    save_model(made := pack_model(model.card, files), folder)
    return made.digest


def write_cohort_table(path, rows):
    """Each row is a slide, a patient and a label."""
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "patient_id", "label"), *rows])
    return path


def start(client, *slides, **options):
    """Gives the case's id and the operation's name."""
    case = client.upload_case(slides)
    return case.id, client.analyze(case.id, **options)


def declare(content, name="slide", **fields):
    file = pb.SlideFile(
        name=name, size_bytes=len(content), sha256=hashlib.sha256(content).hexdigest()
    )
    case = pb.Case(slides=[pb.Slide(files=[file])], **fields)
    return pb.CreateCaseRequest(request_id=str(uuid.uuid4()), case=case)


def chunks(case_id, content, offset=0):
    yield pb.UploadFileRequest(file=pb.FileRef(case_id=case_id), offset=offset)
    for start in range(offset, len(content), 2**20):
        yield pb.UploadFileRequest(data=content[start : start + 2**20])


def status(call, *arguments, **options):
    """The name of the code with which a raw gRPC call fails, and its message."""

    def run():
        response = call(*arguments, **options)
        return list(response) if hasattr(response, "__next__") else response

    with pytest.raises(grpc.RpcError) as raised:
        run()
    return raised.value.code().name, raised.value.details()


def traces(deployment, case_id, name):
    """The objects that an erased case has left, other than the marks of its erasure."""
    marks = f"/erased/{case_id}", f"/erasing/north/{case_id}"
    ids = case_id, name.removeprefix("operations/")
    return [
        k for k in deployment.object_keys() if any(i in k for i in ids) and not k.endswith(marks)
    ]
