"""Hosts the inference service in BentoML, whose adaptive batcher joins the callers' tiles.

BentoML serves no gRPC itself, so the service's own server starts in a hook. The batched method
takes tickets for chunks that wait in this process: no pixel is copied, and BentoML's HTTP port,
which has no authentication, is of no use to anyone else.
"""

import asyncio
import os
import signal
import uuid
from typing import Any

import bentoml

from villus.core.errors import InputError, UnavailableError
from villus.inference import service
from villus.inference.batches import BATCHES_AT_ONCE, Chunk, run_batch
from villus.inference.engine import Prediction
from villus.runtime.bento_models import BentoModels
from villus.runtime.host import Host
from villus.runtime.logs import log, start_logging
from villus.runtime.orphans import exit_with_parent
from villus.runtime.settings import Settings

_CHUNKS_IN_A_BATCH = 8
# The batcher refuses what it expects to wait longer, and a job would sooner wait than fail.
_PATIENCE_S = 3600


@bentoml.service(
    name="villus-inference",
    workers=1,
    threads=BATCHES_AT_ONCE,
    http={"host": "127.0.0.1"},
    traffic={"timeout": _PATIENCE_S},
    logging={"access": {"enabled": False}},
    metrics={"enabled": False},
)
class Inference:
    to_async: Any

    def __init__(self) -> None:
        self._waiting: dict[str, Chunk] = {}
        self._done: dict[str, list[Prediction]] = {}

    @bentoml.on_startup
    async def start(self) -> None:
        start_logging()
        self._loop = asyncio.get_running_loop()
        # BentoML runs this in a session of its own, where it would keep the port and its jobs.
        exit_with_parent(supervisor := os.getppid())
        try:
            self._host = await asyncio.to_thread(Host, Settings.from_environment())
            models = BentoModels(self._host.settings.model_cache_bytes)
            service.attach(self._host, self._submit, models.load)
            self._host.start()
        except InputError as error:
            # Otherwise BentoML would start this again and again, and seem to be running.
            log.error("%s", error)
            os.kill(supervisor, signal.SIGTERM)
            raise

    @bentoml.on_shutdown
    async def drain(self) -> None:
        await asyncio.to_thread(self._host.drain)

    @bentoml.api(
        batchable=True, max_batch_size=_CHUNKS_IN_A_BATCH, max_latency_ms=1000 * _PATIENCE_S
    )
    def classify(self, tickets: list[str]) -> list[bool]:
        chunks = {ticket: self._waiting[ticket] for ticket in tickets if ticket in self._waiting}
        self._done.update(zip(chunks, run_batch([*chunks.values()]), strict=True))
        return [ticket in chunks for ticket in tickets]

    def _submit(self, chunk: Chunk) -> list[Prediction]:
        ticket = uuid.uuid4().hex

        async def through_the_batcher() -> None:
            await self.to_async.classify([ticket])

        self._waiting[ticket] = chunk
        try:
            asyncio.run_coroutine_threadsafe(through_the_batcher(), self._loop).result()
            return self._done[ticket]
        except bentoml.exceptions.ServiceUnavailable as error:
            raise UnavailableError("inference is overloaded. Try again") from error
        finally:
            del self._waiting[ticket]
            self._done.pop(ticket, None)
