"""Starting a server: with nothing set, with unsafe settings, and from a built bento."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.service.support import start, variant
from tests.stack.deployments import Service
from tests.stack.processes import Process, free_port, wait_until
from tests.support.commands import VILLUS, villus
from tests.support.tiling import cut


def test_two_commands_serve_and_submit_with_no_set_up(model, slides, tmp_path):
    command = (
        VILLUS,
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--data",
        tmp_path / "data",
        "--model",
        model,
    )
    server = Process(command, tmp_path / "log", {"VILLUS_SCRATCH": str(tmp_path)})
    server.start()
    try:
        listening = wait_until(
            lambda: re.search(r"Listening on (\S+)", server.log_file.read_text()), 60, "the server"
        )
        assert (
            villus("submit", slides["ee"], "--server", listening[1], "--json").json()["label"]
            == "ee"
        )
        second = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert (second.returncode, "another server uses this folder" in second.stderr) == (2, True)
        villus("models", "publish", model, "--name", "v2", "--data", tmp_path / "data").succeeded()
        villus("submit", slides["ee"], "--server", listening[1], "--model", "v2").succeeded()
    finally:
        assert server.terminate() == 0
    listed = villus("models", "list", "--data", tmp_path / "data").out
    assert [line.split()[0] for line in listed.splitlines()] == ["default", "v2"]


def test_serving_a_model_is_no_way_round_a_promotion(model, tmp_path):
    data = "--data", tmp_path / "data"
    villus("models", "publish", model, *data).succeeded()
    second = variant(model, tmp_path / "second")
    command = VILLUS, "serve", "--listen", "127.0.0.1:0", *data, "--model"
    run = subprocess.run([*command, tmp_path / "second"], capture_output=True, timeout=60)
    assert (run.returncode, b"only a promotion replaces" in run.stderr) == (2, True)

    villus("models", "publish", tmp_path / "second", *data).succeeded()
    villus("models", "promote", "--uncompared", *data).succeeded()
    restarted = Process([*command, model], tmp_path / "log", {"VILLUS_SCRATCH": str(tmp_path)})
    restarted.start()
    try:
        wait_until(lambda: "Listening" in restarted.log_file.read_text(), 60, "the server")
    finally:
        restarted.kill()
    assert f"serving {second[:12]}" in restarted.log_file.read_text()
    assert villus("models", "list", *data).out == f"default {second}\n"


def test_a_server_that_is_not_there_is_reported(slides):
    run = villus("submit", slides["ee"], "--server", f"127.0.0.1:{free_port()}")
    assert run.code == 1
    assert "is unavailable. Check the address" in run.err


def test_a_built_bento_serves_and_batches_across_requests(own_deployment, slides, tmp_path):
    environment = {"BENTOML_HOME": str(tmp_path), "BENTOML_DO_NOT_TRACK": "true"}
    bentoml = sys.executable, "-m", "bentoml"
    services = Path(__file__).parents[2] / "services"
    subprocess.run([*bentoml, "build", services], env=os.environ | environment, check=True)
    assert list(tmp_path.glob("bentos/villus-inference/*/src/villus/reports/templates/case.html"))

    locked = (services.with_name("constraints.txt")).read_text().splitlines()
    assert {
        line.split()[0] for line in (services / "requirements.txt").read_text().splitlines()
    } <= {line.split()[0] for line in locked}

    stack = own_deployment("stack")
    command = *bentoml, "serve", "villus-inference:latest", "--port", free_port()
    served = Service(command, tmp_path / "log", stack.settings | environment)
    stack.services["inference"] = served
    stack.start()
    tiles = cut(slides["ee"]).tiles[:8]
    with stack.client("inference") as client, ThreadPoolExecutor(8) as pool:
        together = client.classify_tiles(tiles, 1.0)
        apart = list(pool.map(lambda tile: client.classify_tiles([tile], 1.0)[0], [*tiles] * 10))
    assert apart == together * 10
    assert served.metric("villus_batch_tiles_sum") == 88
    assert served.metric("villus_batch_tiles_count") < 60
    with stack.client() as client:
        assert client.result(start(client, slides["ee"])[1]).label == "ee"
    processes = psutil.Process(served.pid).children(recursive=True)
    sockets = [one for p in (psutil.Process(served.pid), *processes) for one in p.net_connections()]
    assert {one.laddr.ip.removeprefix("::ffff:") for one in sockets} == {"127.0.0.1"}


def test_inference_stops_when_it_cannot_have_its_port(own_deployment):
    service = own_deployment("stack").services["inference"]
    host, port = service.address.split(":")
    with socket.create_server((host, int(port))):
        service.start()
        wait_until(lambda: not service.running, 60, "the service to stop")
    assert f"cannot listen on {service.address}" in service.log()
