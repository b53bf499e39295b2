"""The stack beside the command, and an upload beside MinIO's own. All of it uses TLS."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

import psutil

from benchmarks import common
from benchmarks.common import CELIAC, LYMPHANGIECTASIA, median_seconds, verdict
from tests.stack.deployments import VILLUS, Servers, Stack
from villus.cases.analysis import analyse_case
from villus.core.cohort import Case, SlideEntry
from villus.core.model_files import load_model
from villus.inference.devices import open_engine

_SMALL = common.DATA / "formats/detail.ome.tif"
_BATCH = [
    SlideEntry(CELIAC, 0.5),
    SlideEntry(LYMPHANGIECTASIA),
    SlideEntry(common.DATA / "formats/aperio_jpeg.svs"),
    SlideEntry(common.DATA / "formats/aperio_jpeg2000_no_scale.svs", 0.5),
]
_UPLOAD_BYTES = 2 * 10**9


def run():
    model = common.paper_model()
    with tempfile.TemporaryDirectory(dir=common.SCRATCH) as name, Servers(name) as servers:
        stack = Stack(Path(name, "stack"), servers).start()
        stack.publish(model)
        try:
            with stack.client() as client:
                _batch(client, model, Path(name))
                _small_job(client, load_model(model))
                _upload(client, stack, Path(name))
        finally:
            stack.stop()


def _batch(client, model, folder):
    rows = [f"{n},{entry.path},{entry.mpp or ''}" for n, entry in enumerate(_BATCH)]
    (folder / "cases.csv").write_text("\n".join(["case_id,path,mpp", *rows]))

    def by_command():
        arguments = "--cases", folder / "cases.csv", "--model", model, "--out", folder / "out"
        subprocess.run([VILLUS, "analyze", *arguments], check=True, capture_output=True)

    def by_stack():
        for name in [client.analyze(client.upload_case([entry]).id) for entry in _BATCH]:
            client.result(name)
            client.download(name, "report.html")

    seconds = median_seconds({"command": by_command, "stack": by_stack}, rounds=3)
    ratio = seconds["stack"] / seconds["command"]
    print(
        f"{len(_BATCH)} slides: command {seconds['command']:.1f} s, "
        f"stack {seconds['stack']:.1f} s: {ratio:.2f}x (1.15x: {verdict(ratio <= 1.15)})"
    )


def _small_job(client, model):
    """The baseline is the same work in a process that is already warm."""
    engine, case = open_engine(model), Case("", (SlideEntry(_SMALL),))
    contenders = {
        "direct": lambda: analyse_case(case, model, engine).files(),
        "stack": lambda: client.result(client.analyze(client.upload_case([_SMALL]).id)),
    }
    seconds = median_seconds(contenders, rounds=9)
    gain = seconds["stack"] - seconds["direct"]
    print(
        f"One tile: direct {seconds['direct']:.2f} s, stack {seconds['stack']:.2f} s: "
        f"{gain:+.2f} s (0.5 s: {verdict(gain < 0.5)})"
    )


def _upload(client, stack, folder):
    path, block = folder / "large", os.urandom(10**7)
    with path.open("wb") as file:
        file.writelines([block] * (_UPLOAD_BYTES // len(block)))
    minio, bucket = stack.store._client, stack.parsed.s3_bucket
    processes = psutil.Process(stack.services["cases"].pid), psutil.Process()
    times, growth = {"direct": [], "Villus": []}, []
    for _ in range(3):
        start, key = time.perf_counter(), str(uuid.uuid4())
        minio.fput_object(bucket, key, str(path), part_size=16 * 2**20)
        times["direct"].append(time.perf_counter() - start)
        minio.remove_object(bucket, key)
        with _MemoryGrowth(processes) as memory:
            start = time.perf_counter()
            case = client.upload_case([path])
            times["Villus"].append(time.perf_counter() - start)
        growth.append(memory.megabytes)
        client.erase(case.id)
    direct, villus = (_UPLOAD_BYTES / 1e6 / statistics.median(one) for one in times.values())
    server_mb, client_mb = map(max, zip(*growth, strict=True))
    print(
        f"2 GB upload: direct {direct:.0f} MB/s, Villus {villus:.0f} MB/s: {villus / direct:.2f}x "
        f"(0.5x: {verdict(villus >= direct / 2)}); memory grew {server_mb:.0f} MB in the server "
        f"and {client_mb:.0f} MB in the client"
    )


class _MemoryGrowth(threading.Thread):
    def __init__(self, processes):
        super().__init__()
        self._processes, self._done = processes, threading.Event()
        self.megabytes = [0.0] * len(processes)

    def __enter__(self):
        self._before = [process.memory_info().rss for process in self._processes]
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join()

    def run(self):
        while not self._done.wait(0.05):
            for index, process in enumerate(self._processes):
                grown = (process.memory_info().rss - self._before[index]) / 1e6
                self.megabytes[index] = max(self.megabytes[index], grown)
