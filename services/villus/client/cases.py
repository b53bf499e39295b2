"""The calls of every service, typed, and safe against passing faults."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from google.longrunning import operations_pb2, operations_pb2_grpc
from google.longrunning.operations_pb2 import Operation
from google.protobuf import json_format

from villus.client.connection import Connection, Credentials
from villus.client.slide_files import declare_slide
from villus.core.cohort import SlideEntry
from villus.core.errors import InputError
from villus.core.messages import geometry_message
from villus.core.progress import Progress, silent
from villus.core.statuses import error_of
from villus.core.units import Geometry, Pixels
from villus.v1 import cases_service_pb2 as pb
from villus.v1.cases_service_pb2_grpc import CasesServiceStub
from villus.v1.inference_service_pb2 import ClassifyTilesRequest, TileImage
from villus.v1.inference_service_pb2_grpc import InferenceServiceStub
from villus.v1.result_pb2 import CaseResult
from villus.v1.tiling_service_pb2 import InspectSlideRequest, InspectSlideResponse
from villus.v1.tiling_service_pb2_grpc import TilingServiceStub

Response = TypeVar("Response")

_CHUNK_BYTES = 2**20
_TILE_BYTES_A_CALL = 32 * 2**20


class Client:
    """Raises the errors of `villus.core.errors`.

    While the server is unavailable, each call is repeated for up to `patience_s`.
    """

    def __init__(
        self, address: str, credentials: Credentials | None = None, patience_s: float = 60
    ) -> None:
        self._connection = Connection(address, credentials or Credentials(), patience_s)
        channel = self._connection.channel
        self._cases = CasesServiceStub(channel)
        self._operations = operations_pb2_grpc.OperationsStub(channel)
        self._tiling = TilingServiceStub(channel)
        self._inference = InferenceServiceStub(channel)

    @property
    def patience_s(self) -> float:
        return self._connection.patience_s

    @patience_s.setter
    def patience_s(self, seconds: float) -> None:
        self._connection.patience_s = seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.channel.close()

    def upload_case(
        self,
        slides: Sequence[SlideEntry | Path | str],
        *,
        patient_ref: str = "",
        accession_ref: str = "",
        request_id: str = "",
        progress: Progress = silent,
    ) -> pb.Case:
        """Creates a case and uploads its files. With the same `request_id`, it resumes."""
        entries = [one if isinstance(one, SlideEntry) else SlideEntry(Path(one)) for one in slides]
        declared = [declare_slide(entry) for entry in entries]
        wanted = pb.Case(patient_ref=patient_ref, accession_ref=accession_ref)
        wanted.slides.extend(slide for slide, _ in declared)
        request = pb.CreateCaseRequest(request_id=request_id or str(uuid.uuid4()), case=wanted)
        case = self._call(self._cases.CreateCase, request)
        for slide_index, (slide, paths) in enumerate(declared):
            for file_index, path in enumerate(paths):
                file = pb.FileRef(case_id=case.id, slide_index=slide_index, file_index=file_index)
                self._upload(file, path, slide.files[file_index].size_bytes, progress)
        return case

    def analyze(self, case_id: str, *, model: str = "", request_id: str = "") -> str:
        """Starts an analysis, and gives its operation's name."""
        request_id = request_id or str(uuid.uuid4())
        request = pb.AnalyzeCaseRequest(request_id=request_id, case_id=case_id, model=model)
        return str(self._call(self._cases.AnalyzeCase, request).name)

    def wait(
        self, name: str, on_change: Callable[[pb.AnalysisMetadata], None] | None = None
    ) -> Operation:
        """Gives the operation once it is done, whether with a result or with an error."""
        seen = 0

        def watch() -> Operation:
            nonlocal seen
            request = pb.WatchOperationRequest(name=name)
            for operation in self._cases.WatchOperation(
                request, metadata=self._connection.metadata
            ):
                seen += 1
                if on_change:
                    on_change(metadata_of(operation))
            return operation

        return self._connection.persist(watch, lambda: seen)

    def result(self, name: str) -> CaseResult:
        """Waits for the whole result, tiles included, or raises the operation's error."""
        if (error := self.wait(name).error).code:
            raise error_of(error.code, error.message)
        stored = self.download(name, "result.json")
        return json_format.Parse(stored, CaseResult(), ignore_unknown_fields=True)

    def download(self, name: str, artifact: str) -> bytes:
        request = pb.DownloadArtifactRequest(operation=name, name=artifact)

        def read() -> bytes:
            chunks = self._cases.DownloadArtifact(request, metadata=self._connection.metadata)
            return b"".join(chunk.data for chunk in chunks)

        return self._connection.persist(read)

    def operation(self, name: str) -> Operation:
        request = operations_pb2.GetOperationRequest(name=name)
        return self._call(self._operations.GetOperation, request)

    def cancel(self, name: str) -> None:
        """The operation still ends with a result if that was ready first."""
        request = operations_pb2.CancelOperationRequest(name=name)
        self._call(self._operations.CancelOperation, request)

    def case(self, case_id: str) -> pb.Case:
        return self._call(self._cases.GetCase, pb.GetCaseRequest(case_id=case_id))

    def cases(self, page_size: int = 0) -> Iterator[pb.Case]:
        """Newest first."""
        for page in self._pages(self._cases.ListCases, pb.ListCasesRequest(page_size=page_size)):
            yield from page.cases

    def models(self) -> Iterator[pb.NamedModel]:
        for page in self._pages(self._cases.ListModels, pb.ListModelsRequest()):
            yield from page.models

    def review(
        self, case_id: str, label: str, *, site: str = "", request_id: str = ""
    ) -> pb.Review:
        """Records the case's diagnosis. `case` gives all its reviews, of which the last counts."""
        request = pb.ReviewCaseRequest(
            request_id=request_id or str(uuid.uuid4()), case_id=case_id, label=label, site=site
        )
        return self._call(self._cases.ReviewCase, request)

    def erase(self, case_id: str) -> None:
        self._call(self._cases.EraseCase, pb.EraseCaseRequest(case_id=case_id))

    def inspect_slide(
        self, case_id: str, slide_index: int = 0, geometry: Geometry | None = None
    ) -> InspectSlideResponse:
        wanted = geometry_message(geometry) if geometry else None
        request = InspectSlideRequest(case_id=case_id, slide_index=slide_index, geometry=wanted)
        return self._call(self._tiling.InspectSlide, request)

    def classify_tiles(
        self, tiles: Sequence[Pixels], mpp: float, model: str = ""
    ) -> list[dict[str, float]]:
        """Each tile's probabilities. The tiles must have the model's size and scale."""
        found: list[dict[str, float]] = []
        step = max(_TILE_BYTES_A_CALL // tiles[0].nbytes, 1) if len(tiles) else 1
        for start in range(0, len(tiles), step):
            images = [
                TileImage(
                    width_px=tile.shape[1], height_px=tile.shape[0], mpp=mpp, rgb=tile.tobytes()
                )
                for tile in tiles[start : start + step]
            ]
            request = ClassifyTilesRequest(model=model, tiles=images)
            response = self._call(self._inference.ClassifyTiles, request)
            found += [dict(tile.probabilities) for tile in response.tiles]
        return found

    def _call(self, method: Callable[..., Response], request: object) -> Response:
        return self._connection.persist(lambda: method(request, metadata=self._connection.metadata))

    def _pages(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        while True:
            yield (page := self._call(method, request))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _upload(self, file: pb.FileRef, path: Path, size: int, progress: Progress) -> None:
        state = pb.Upload()

        def requests(offset: int) -> Iterator[pb.UploadFileRequest]:
            yield pb.UploadFileRequest(file=file, offset=offset)
            starts = range(offset, size, _CHUNK_BYTES)
            with path.open("rb") as source:
                source.seek(offset)
                for start in progress(starts, "Uploading MiB", len(starts)):
                    yield pb.UploadFileRequest(data=source.read(min(_CHUNK_BYTES, size - start)))

        def send_the_rest() -> pb.Upload:
            metadata = self._connection.metadata
            state.CopyFrom(self._cases.GetUpload(pb.GetUploadRequest(file=file), metadata=metadata))
            if state.complete:
                return state
            return self._cases.UploadFile(requests(state.stored_bytes), metadata=metadata)

        if not self._connection.persist(send_the_rest, lambda: state.stored_bytes).complete:
            raise InputError("the file shrank while it was being sent. Submit it again", path)


def metadata_of(operation: Operation) -> pb.AnalysisMetadata:
    metadata = pb.AnalysisMetadata()
    operation.metadata.Unpack(metadata)
    return metadata
