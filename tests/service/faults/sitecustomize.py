"""On PYTHONPATH, this makes a decoder process hang or crash on opening a slide marked so.

The mark is JSON after the end of the file. It acts only while its switch, a file, exists.
"""

import json
import os
import signal
import sys
import time
import traceback
from pathlib import Path

MARK = b"#FAULT"


def _on_event(event, arguments):
    if event != "open" or arguments[1] != "r" or not str(arguments[0]).endswith("/slide"):
        return
    descriptor = os.open(arguments[0], os.O_RDONLY)
    tail = os.pread(descriptor, 1000, max(os.fstat(descriptor).st_size - 1000, 0))
    os.close(descriptor)
    if MARK not in tail:
        return
    fault = json.loads(tail.rpartition(MARK)[2])
    switch = Path(fault["switch"])
    if switch.exists() and fault["within"] in [frame.name for frame in traceback.extract_stack()]:
        switch.with_suffix(".reached").touch()
        if fault["action"] == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        while switch.exists():
            time.sleep(0.02)


if "villus.runtime.decoders" in sys.orig_argv:
    sys.addaudithook(_on_event)
