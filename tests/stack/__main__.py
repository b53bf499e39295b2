"""`make stack [MODEL=FOLDER]`: Kafka, MinIO and each service on loopback, until Ctrl-C."""

import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tests.stack.deployments import TENANT, VILLUS, Servers, Stack

FOLDER = Path(__file__).parents[2] / "build" / "stack"

signal.signal(signal.SIGTERM, signal.default_int_handler)
with Servers(FOLDER) as servers, suppress(KeyboardInterrupt):
    stack = Stack(FOLDER, servers).start()
    for model in sys.argv[1:]:
        if stack.publish(Path(model)).candidate:
            print("An earlier model stays live until `villus models promote` replaces it.")
    settings = FOLDER / "settings.env"
    settings.touch(mode=0o600)
    settings.write_text(
        "".join(f"export {k}={shlex.quote(v)}\n" for k, v in stack.settings.items())
    )
    for name, service in stack.services.items():
        print(f"{name}: {service.address}, metrics on {service.metrics_address}")
    print(f"Logs are in {FOLDER}. To publish a model, and to submit a slide:")
    print(f"  (. {settings} && {VILLUS} models publish MODEL --tenant {TENANT})")
    print(
        f"  {VILLUS} submit SLIDE --out DIR {shlex.join(map(str, stack.submit_flags()))}",
        flush=True,
    )
    try:
        signal.pause()
    finally:
        for service in stack.processes:
            service.terminate(timeout=330)
