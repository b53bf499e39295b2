"""`villus serve`"""

import importlib
import os
import signal
import sys
import threading
from argparse import Namespace
from typing import NoReturn

from villus.cli.arguments.serving import SERVICES
from villus.core.errors import InputError
from villus.core.model_files import load_model
from villus.runtime.host import Host, open_store
from villus.runtime.logs import start_logging
from villus.runtime.registry import DEFAULT_MODEL, Registry
from villus.runtime.settings import Settings


def run(arguments: Namespace) -> None:
    settings = Settings.from_environment({"listen": arguments.listen, "data": arguments.data})
    if arguments.service and not settings.kafka_servers:
        raise InputError("a service on its own needs Kafka and S3. Set VILLUS_KAFKA_SERVERS")
    if settings.s3_url and not settings.kafka_servers:
        raise InputError("servers on S3 agree on outcomes through Kafka. Set VILLUS_KAFKA_SERVERS")
    model = load_model(arguments.model) if arguments.model else None
    start_logging()
    if model:
        Registry(open_store(settings, wait=True), arguments.tenant).publish(model, DEFAULT_MODEL)
    if arguments.service == "inference":
        _become_bentoml(settings)

    host = Host(settings)
    for name in [arguments.service] if arguments.service else SERVICES:
        importlib.import_module(f"villus.{name}.service").attach(host)
    told_to_stop = threading.Event()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: told_to_stop.set())
    host.start()
    print(f"Listening on {host.address}", flush=True)
    told_to_stop.wait()
    # A second Ctrl-C stops at once, which loses nothing either.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    host.drain()
    # A job that outlasted the drain would hold up a normal exit.
    os._exit(0)


def _become_bentoml(settings: Settings) -> NoReturn:
    defaults = {"BENTOML_HOME": str(settings.scratch.absolute() / f"villus-bentoml-{os.getuid()}")}
    environment = defaults | {**os.environ, "VILLUS_LISTEN": settings.listen}
    # Nothing uses BentoML's own HTTP port, so it takes any free one on loopback.
    options = "--host", "127.0.0.1", "--port", "0"
    command = "-m", "bentoml", "serve", "villus.inference.bento:Inference", *options
    os.execve(sys.executable, [sys.executable, *command], environment)
