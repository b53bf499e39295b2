"""`villus serve`"""

import importlib
import os
import signal
import sys
import threading
from argparse import Namespace
from pathlib import Path
from typing import NoReturn

from villus.cli.arguments.serving import SERVICES
from villus.core.errors import InputError
from villus.core.model_files import Model, load_model
from villus.runtime.host import Host, open_store
from villus.runtime.logs import log, start_logging
from villus.runtime.registry import DEFAULT_MODEL, Registry, short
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
        _offer(model, Registry(open_store(settings, wait=True), arguments.tenant))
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


def _offer(model: Model, registry: Registry) -> None:
    """A restart must neither fail nor undo a promotion, and a new model must not pass for live."""
    state = registry.publish(model, DEFAULT_MODEL, first_only=True)
    if state.live == model.digest:
        return
    past = (change.state for change in registry.history(DEFAULT_MODEL))
    if not any(model.digest in (one.live, *one.earlier) for one in past):
        raise InputError(
            f"the store already serves another model, {short(state.live)}, which only a promotion "
            "replaces. Use `villus models publish` and `villus models promote`, leave out "
            "--model, or give another --data"
        )
    log.warning("serving %s, which has replaced the model of --model", short(state.live))


def _become_bentoml(settings: Settings) -> NoReturn:
    home = os.environ.get("BENTOML_HOME") or str(_private_home(settings.scratch))
    environment = {**os.environ, "BENTOML_HOME": home, "VILLUS_LISTEN": settings.listen}
    # Nothing uses BentoML's own HTTP port, so it takes any free one on loopback.
    options = "--host", "127.0.0.1", "--port", "0"
    command = "-m", "bentoml", "serve", "villus.inference.bento:Inference", *options
    os.execve(sys.executable, [sys.executable, *command], environment)


def _private_home(scratch: Path) -> Path:
    """It holds copies of models, under a name that another user of the machine could take."""
    home = scratch.absolute() / f"villus-bentoml-{os.getuid()}"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.lstat().st_uid != os.getuid():
            raise InputError("another user owns this folder. Set VILLUS_SCRATCH", home)
        home.chmod(0o700)
    except OSError as error:
        problem = f"cannot write there ({error.strerror}). Set VILLUS_SCRATCH"
        raise InputError(problem, home) from error
    return home
