"""Child processes that can be killed and restarted, and the ports that they listen on."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

# Linux takes the ports of outgoing connections from 32768 up and macOS from 49152 up, so none of
# those can take a server's port while it is down. The order keeps parallel runs apart.
_PORTS = range(20000, 32768)
_untried_ports = iter(random.SystemRandom().sample(_PORTS, len(_PORTS)))

# Its input ends when this interpreter does, even by SIGKILL, and then it kills its process group.
_WATCHDOG = ["/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]


def free_port():
    """Gives a port that is free on loopback, and never the same one twice."""
    for port in _untried_ports:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("no free port is left")


def wait_until(condition, seconds, what):
    """Returns the first true value that condition() gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return value


class Process:
    """A command in a process group of its own. env adds to this process's environment."""

    def __init__(self, command, log_file, env=None, cwd=None):
        self.command = [str(part) for part in command]
        self.log_file = Path(log_file)
        self.env = dict(env or {})
        self.cwd = cwd
        self._leader = None
        self._watchdog = None

    @property
    def pid(self):
        return self._leader.pid

    @property
    def running(self):
        return self._leader is not None and self._leader.poll() is None

    def start(self):
        if self.running:
            raise RuntimeError(f"{self.command[0]} is already running")
        self.kill()  # A leader that ended by itself may have left children.
        self.log_file.parent.mkdir(parents=True, exist_ok=True)
        with self.log_file.open("ab") as log:
            self._leader = subprocess.Popen(
                self.command,
                env=os.environ | self.env,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
            self._watchdog = subprocess.Popen(
                _WATCHDOG, stdin=subprocess.PIPE, stdout=log, stderr=log, process_group=self.pid
            )

    def kill(self):
        """Sends SIGKILL to the whole group and waits for it to end."""
        if self._watchdog is None:
            return
        # Until the watchdog is reaped, no other group can be given this id.
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._leader.wait()
        self._watchdog.communicate()
        self._watchdog = None
        wait_until(lambda: not _group_is_alive(self.pid), 30, f"{self.command[0]} to die")

    def terminate(self, timeout=30):
        """Sends SIGTERM to the leader alone and returns its exit code, or raises TimeoutExpired.

        Either way, what is left of the group is then killed.
        """
        if self._leader is None:
            return None
        try:
            self._leader.terminate()
            return self._leader.wait(timeout)
        finally:
            self.kill()


def _group_is_alive(group):
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and not _has_ended(psutil.Process(pid)):
                return True
    return False


def _has_ended(process):
    # A container may never reap an orphan, and a zombie's other threads still hold its ports.
    return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
