"""The inference service."""

from contextlib import closing
from functools import partial

import grpc
import numpy as np

from villus.core.errors import InputError, VillusError
from villus.core.messages import box_of
from villus.core.units import Geometry, Pixels
from villus.inference.batches import Fetch, ModelCache, Submit, predict, submit_directly
from villus.inference.classify import by_class, network_input, slide_result
from villus.reports.case_report import strongest_places
from villus.runtime.auth import Role, authorise
from villus.runtime.bus import Topic
from villus.runtime.files import local_slide
from villus.runtime.host import Host
from villus.runtime.patience import patiently
from villus.runtime.records import ended_name, tiled_name
from villus.runtime.registry import Registry
from villus.runtime.worker import Stage, Task
from villus.tiling.jobs import cut_portraits, cut_tiles, preload
from villus.tiling.survey import survey_colours
from villus.v1 import inference_service_pb2_grpc
from villus.v1.cases_service_pb2 import STAGE_INFERENCE, SlideProgress
from villus.v1.inference_service_pb2 import ClassifyTilesRequest, ClassifyTilesResponse, TileImage
from villus.v1.jobs_pb2 import SlideRecord, TiledRecord

_SAME_SCALE = 0.02


def attach(host: Host, submit: Submit = submit_directly, fetch: Fetch = Registry.load) -> None:
    service = InferenceService(host, submit, fetch)
    inference_service_pb2_grpc.add_InferenceServiceServicer_to_server(service, host.server)
    host.offer("villus.v1.InferenceService")
    host.run_stage(Stage(Topic.INFERENCE, service.run_job, ended_name))
    host.decoders.warm_up(preload)


class InferenceService(inference_service_pb2_grpc.InferenceServiceServicer):
    def __init__(self, host: Host, submit: Submit, fetch: Fetch) -> None:
        self._host, self._submit = host, submit
        self._models = ModelCache(host.store, fetch)

    def run_job(self, task: Task) -> SlideRecord:
        operation, run = task.operation, partial(self._host.decoders.run, on_tick=task.tick)
        model_key = operation.case.tenant, operation.record.model_digest
        loaded = patiently("store", lambda: self._models.get(*model_key))
        if (tiled := operation.get(tiled_name(task.slide_index))) is None:
            operation.check_not_erased()
            raise VillusError("the slide's plan is missing from the store")
        tiling = TiledRecord.FromString(tiled).tiling
        task.progress = SlideProgress(stage=STAGE_INFERENCE, tile_count=tiling.tile_count)

        with local_slide(operation.case, task.slide_index, self._host.scratch) as entry:
            predictions = []
            with closing(run(partial(cut_tiles, entry, tiled))) as tiles:
                inputs = network_input(tiles, tiling, loaded.model.card)
                for prediction in predict(loaded, inputs, self._submit):
                    predictions.append(prediction)
                    task.progress.tiles_done += 1
            result = slide_result(tiling, predictions, loaded.model)
            places = strongest_places(result)
            boxes = [box_of(result.tiles[place].box) for place in places]
            portraits = dict(
                zip(places, run(partial(cut_portraits, entry, tiled, boxes)), strict=True)
            )
        record = SlideRecord(result=result, portraits=portraits, device=loaded.engine.device)
        record.end_time.GetCurrentTime()
        return record

    def ClassifyTiles(
        self, request: ClassifyTilesRequest, context: grpc.ServicerContext
    ) -> ClassifyTilesResponse:
        tenant = authorise(Role.SUBMIT)
        digest = Registry(self._host.store, tenant).digest_of(request.model)
        loaded = self._models.get(tenant, digest)
        tiles = [_pixels(tile, loaded.model.geometry) for tile in request.tiles]
        response = ClassifyTilesResponse(model_digest=digest)
        inputs = network_input(tiles, survey_colours(tiles), loaded.model.card) if tiles else ()
        for prediction in predict(loaded, inputs, self._submit):
            response.tiles.add(probabilities=by_class(prediction, loaded.model))
        return response


def _pixels(tile: TileImage, geometry: Geometry) -> Pixels:
    width, height = geometry.tile
    at_scale = abs(tile.mpp / geometry.mpp - 1) <= _SAME_SCALE
    if (tile.width_px, tile.height_px) != geometry.tile or not at_scale:
        raise InputError(
            f"a tile is {tile.width_px}x{tile.height_px} at {tile.mpp:g} µm per pixel. This model "
            f"takes {width}x{height} at {geometry.mpp:g}"
        )
    if len(rgb := tile.rgb) != 3 * width * height:
        raise InputError(f"a tile has {len(rgb)} bytes. Send {3 * width * height} of raw RGB")
    return np.frombuffer(rgb, np.uint8).reshape(height, width, 3)
