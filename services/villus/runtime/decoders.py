"""Runs slide decoders in child processes, where a crash or a hang takes nothing else down."""

import os
import queue
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from multiprocessing.connection import Connection, Pipe
from typing import Any

from villus.core.errors import InputError, VillusError
from villus.core.progress import Item, Progress
from villus.runtime.logs import describe
from villus.runtime.orphans import exit_with_parent
from villus.runtime.settings import PREFIX

Work = Callable[[Progress], Iterable[Item]]
"""It must survive pickling: a module's function, or a `partial` of one."""

_TICK_S = 1.0


class DecoderError(VillusError):
    """The decoder crashed or hung. The text holds nothing from the slide."""


class Decoders:
    """Children are kept between jobs, since starting one takes longer than a small job."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._idle: queue.LifoQueue[_Child] = queue.LifoQueue()

    def warm_up(self, work: Work[Item]) -> None:
        """Starts a child and has it import what `work` needs, ahead of the first job."""
        for _ in self.run(work, on_tick=lambda: None):
            pass

    def run(self, work: Work[Item], on_tick: Callable[[], None]) -> Generator[Item, None, None]:
        """Yields what `work` yields. `on_tick` is called often, and may raise to abandon it."""
        child, reusable = self._take(), False
        try:
            child.pipe.send(work)
            while not reusable:
                kind, value = self._receive(child, on_tick)
                reusable = kind in ("end", "refusal")
                if kind == "item":
                    yield value
                elif kind == "refusal":
                    raise InputError(value)
                elif kind == "error":
                    raise DecoderError(f"the decoder failed ({', '.join(value)})")
        except (EOFError, ConnectionError):
            raise DecoderError("the decoder crashed") from None
        finally:
            if reusable:
                self._idle.put(child)
            else:
                child.kill()

    def _take(self) -> "_Child":
        while True:
            try:
                child = self._idle.get_nowait()
            except queue.Empty:
                return _Child()
            if child.process.poll() is None:
                return child
            child.kill()

    def _receive(self, child: "_Child", on_tick: Callable[[], None]) -> tuple[str, Any]:
        waited = 0.0
        on_tick()
        while not child.pipe.poll(_TICK_S):
            if (waited := waited + _TICK_S) >= self._timeout_s:
                raise DecoderError(f"the decoder made no progress for {self._timeout_s:g} s")
            on_tick()
        message: tuple[str, Any] = child.pipe.recv()
        return message


class _Child:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        # It needs none of the credentials.
        environment = {k: v for k, v in os.environ.items() if not k.startswith(PREFIX)}
        # Without these, glibc hands each tile's memory back and faults it in again.
        environment |= {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "134217728"}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(os.getpid())],
                pass_fds=[theirs.fileno()],
                env=environment,
                stdin=subprocess.DEVNULL,
                # C libraries print file names and metadata there.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.pipe.close()


def _serve(pipe: "Connection[Any, Any]") -> None:
    def progress(items: Iterable[Item], stage: str, total: int) -> Iterator[Item]:
        for item in items:
            pipe.send(("tick", None))
            yield item

    while True:
        work = pipe.recv()
        try:
            for item in work(progress):
                pipe.send(("item", item))
            pipe.send(("end", None))
        except InputError as error:
            pipe.send(("refusal", error.problem))
        except Exception as error:  # noqa: BLE001 (the parent raises it)
            pipe.send(("error", describe(error)))


if __name__ == "__main__":
    # A signal to the whole group asks the parent to drain, for which it needs its children.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    exit_with_parent(int(sys.argv[2]))
    _serve(Connection(int(sys.argv[1])))
