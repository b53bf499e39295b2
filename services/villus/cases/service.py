"""The cases service, with google.longrunning.Operations beside it."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import grpc
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from villus.cases import intake, listing, reviews, sweep
from villus.cases.coordinator import Coordinator
from villus.cases.operations import ARTIFACTS, Watchers, current_operation
from villus.core.errors import InputError, NotFoundError, NotReadyError, UnavailableError
from villus.runtime.auth import Role, authorise, current_caller
from villus.runtime.bus import Topic
from villus.runtime.files import StoredFile
from villus.runtime.host import Host
from villus.runtime.quota import Quota
from villus.runtime.records import CANCELLED, OUTCOME, StoredCase, StoredOperation
from villus.v1 import cases_service_pb2 as pb
from villus.v1 import cases_service_pb2_grpc, jobs_pb2

Context = grpc.ServicerContext

_EVENTS_AT_ONCE = 4
# Each holds about 50 MB.
_UPLOADS_AT_ONCE = 16
_CHUNK_BYTES = 2**20
_LONGEST_WAIT_S = 3600


def attach(host: Host) -> None:
    watchers, settings = Watchers(), host.settings
    cases_service_pb2_grpc.add_CasesServiceServicer_to_server(
        CasesService(host, watchers), host.server
    )
    operations_pb2_grpc.add_OperationsServicer_to_server(Operations(host, watchers), host.server)
    host.offer("villus.v1.CasesService", "google.longrunning.Operations")
    coordinator = Coordinator(host.patient_store, host.bus, watchers.ring)
    host.consume(Topic.EVENTS, coordinator.handle, _EVENTS_AT_ONCE)
    if not settings.kafka_servers:  # The queues ended with the last process.
        sweep.resend_unfinished(host.patient_store, host.bus, 0, 0)
    waits = settings.sweep_interval_s, settings.resend_after_s
    host.every_sweep(lambda: sweep.resend_unfinished(host.store, host.bus, *waits))
    host.every_sweep(lambda: sweep.finish_erasures(host.store))


class _Servicer:
    def __init__(self, host: Host, watchers: Watchers) -> None:
        self._host, self._store, self._watchers = host, host.store, watchers
        self._uploads = Quota(_UPLOADS_AT_ONCE, "uploads for a tenant")

    def _case(self, case_id: str, role: Role | None = None) -> StoredCase:
        return StoredCase(self._store, authorise(role), case_id)

    def _operation(self, name: str, role: Role | None = None) -> StoredOperation:
        return StoredOperation.find(self._store, authorise(role), name)

    def _announce(self, operation: StoredOperation, event: jobs_pb2.EventKind) -> None:
        # It is in the store, so the sweep sends it if Kafka is away now.
        with suppress(UnavailableError):
            self._host.bus.publish(Topic.EVENTS, operation.job(event=event))

    def _watch(self, name: str, context: Context, seconds: float) -> Iterator[Operation]:
        def go_on() -> bool:
            if self._host.stopping.is_set():
                raise UnavailableError("this server is stopping. Call again")
            return context.is_active()

        return self._watchers.watch(self._operation(name), go_on, seconds)


class CasesService(_Servicer, cases_service_pb2_grpc.CasesServiceServicer):
    def CreateCase(self, request: pb.CreateCaseRequest, context: Context) -> pb.Case:
        tenant, settings = authorise(Role.SUBMIT), self._host.settings
        return intake.create_case(self._store, tenant, request.request_id, request.case, settings)

    def GetUpload(self, request: pb.GetUploadRequest, context: Context) -> pb.Upload:
        return self._file(request.file).state()

    def UploadFile(
        self, request_iterator: Iterator[pb.UploadFileRequest], context: Context
    ) -> pb.Upload:
        tenant = authorise(Role.SUBMIT)
        first = next(request_iterator, pb.UploadFileRequest())
        chunks = (request.data for request in itertools.chain([first], request_iterator))
        with self._uploads.take(tenant):
            return self._file(first.file).write(first.offset, chunks)

    def AnalyzeCase(self, request: pb.AnalyzeCaseRequest, context: Context) -> Operation:
        case, limit = self._case(request.case_id, Role.SUBMIT), self._host.settings
        operation = intake.accept_analysis(
            case, request.request_id, request.model, limit.max_queued_operations
        )
        self._announce(operation, jobs_pb2.EVENT_KIND_DISPATCH)
        return current_operation(operation)

    def WatchOperation(
        self, request: pb.WatchOperationRequest, context: Context
    ) -> Iterator[Operation]:
        return self._watch(request.name, context, float("inf"))

    def GetCase(self, request: pb.GetCaseRequest, context: Context) -> pb.Case:
        stored = self._case(request.case_id)
        case = stored.read()
        case.operations.extend(f"operations/{one}" for one in stored.operation_ids())
        case.reviews.extend(reviews.reviews_of(stored))
        return case

    def ListCases(self, request: pb.ListCasesRequest, context: Context) -> pb.ListCasesResponse:
        page = request.page_size, request.page_token
        cases, token = listing.list_cases(self._store, authorise(), *page)
        return pb.ListCasesResponse(cases=cases, next_page_token=token)

    def DownloadArtifact(
        self, request: pb.DownloadArtifactRequest, context: Context
    ) -> Iterator[pb.DownloadArtifactResponse]:
        stored, metadata = self._operation(request.operation), pb.AnalysisMetadata()
        if not (outcome := stored.read(OUTCOME, Operation)):
            raise NotReadyError("the operation is not done. Wait for it with WatchOperation")
        outcome.metadata.Unpack(metadata)
        content = (
            stored.get(ARTIFACTS + request.name) if request.name in metadata.artifacts else None
        )
        if content is None:
            raise NotFoundError("there is no such artifact. The operation's metadata lists them")
        for start in range(0, len(content), _CHUNK_BYTES):
            yield pb.DownloadArtifactResponse(data=content[start : start + _CHUNK_BYTES])

    def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        page = request.page_size, request.page_token
        models, token = listing.list_models(self._store, authorise(), *page)
        return pb.ListModelsResponse(models=models, next_page_token=token)

    def EraseCase(self, request: pb.EraseCaseRequest, context: Context) -> Empty:
        self._case(request.case_id, Role.ADMIN).erase()
        return Empty()

    def ReviewCase(self, request: pb.ReviewCaseRequest, context: Context) -> pb.Review:
        case = self._case(request.case_id, Role.REVIEW)
        return reviews.record_review(case, request, current_caller.get().subject)

    def _file(self, file: pb.FileRef) -> StoredFile:
        case = self._case(file.case_id, Role.SUBMIT)
        return StoredFile(case, case.slide(file.slide_index), file.slide_index, file.file_index)


class Operations(_Servicer):
    def GetOperation(self, request: operations_pb2.GetOperationRequest, _: Context) -> Operation:
        return current_operation(self._operation(request.name))

    def ListOperations(
        self, request: operations_pb2.ListOperationsRequest, _: Context
    ) -> operations_pb2.ListOperationsResponse:
        tenant, page = authorise(), (request.page_size, request.page_token)
        if request.filter:
            raise InputError("there are no filters. GetCase lists a case's operations")
        operations, token = listing.list_operations(self._store, tenant, *page)
        return operations_pb2.ListOperationsResponse(operations=operations, next_page_token=token)

    def WaitOperation(
        self, request: operations_pb2.WaitOperationRequest, context: Context
    ) -> Operation:
        given = request.HasField("timeout")
        seconds = request.timeout.ToNanoseconds() / 1e9 if given else _LONGEST_WAIT_S
        *_, last = self._watch(request.name, context, seconds)
        return last

    def CancelOperation(self, request: operations_pb2.CancelOperationRequest, _: Context) -> Empty:
        operation = self._operation(request.name, Role.SUBMIT)
        if operation.get(OUTCOME) is None:
            operation.put(CANCELLED, b"")
            operation.case.put(operation.pending_key, b"")
            self._announce(operation, jobs_pb2.EVENT_KIND_CANCEL)
        return Empty()

    def DeleteOperation(self, request: operations_pb2.DeleteOperationRequest, _: Context) -> Empty:
        self._operation(request.name)
        raise NotReadyError("an operation lasts as long as its case. EraseCase removes both")
