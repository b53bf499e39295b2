"""The tiling service."""

from collections.abc import Callable
from functools import partial

import grpc

from villus.core.errors import CancelledError
from villus.core.messages import geometry_of
from villus.core.units import Geometry
from villus.runtime.auth import authorise
from villus.runtime.bus import Topic
from villus.runtime.files import local_slide
from villus.runtime.host import Host
from villus.runtime.quota import Quota
from villus.runtime.records import StoredCase, tiled_name
from villus.runtime.worker import Stage, Task
from villus.tiling.jobs import preload, tile_file
from villus.v1 import tiling_service_pb2_grpc
from villus.v1.jobs_pb2 import TiledRecord
from villus.v1.tiling_service_pb2 import InspectSlideRequest, InspectSlideResponse


def attach(host: Host) -> None:
    service = TilingService(host)
    tiling_service_pb2_grpc.add_TilingServiceServicer_to_server(service, host.server)
    host.offer("villus.v1.TilingService")
    host.run_stage(Stage(Topic.TILING, service.run_job, tiled_name, Topic.INFERENCE))
    host.decoders.warm_up(preload)


class TilingService(tiling_service_pb2_grpc.TilingServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._inspections = Quota(host.settings.jobs_at_once, "inspections")

    def run_job(self, task: Task) -> TiledRecord:
        geometry = geometry_of(task.operation.record.geometry)
        return self._tile(task.operation.case, task.slide_index, geometry, task.tick)

    def InspectSlide(
        self, request: InspectSlideRequest, context: grpc.ServicerContext
    ) -> InspectSlideResponse:
        case = StoredCase(self._host.store, authorise(), request.case_id)
        geometry = geometry_of(request.geometry) if request.HasField("geometry") else Geometry()

        def check_wanted() -> None:
            if not context.is_active():
                raise CancelledError("the caller went away")

        with self._inspections.take():
            record = self._tile(case, request.slide_index, geometry, check_wanted)
        case.read()  # It may have been erased meanwhile.
        return InspectSlideResponse(tiling=record.tiling, picture=record.picture)

    def _tile(
        self, case: StoredCase, slide_index: int, geometry: Geometry, on_tick: Callable[[], None]
    ) -> TiledRecord:
        with local_slide(case, slide_index, self._host.scratch) as entry:
            work = partial(tile_file, entry, geometry, case.id)
            (record,) = self._host.decoders.run(work, on_tick)
        return TiledRecord.FromString(record)
