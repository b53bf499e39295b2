"""Runs the `villus` command."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from villus.cli.main import main

VILLUS = Path(sys.executable).with_name("villus")
SMALL_GEOMETRY = "--arch", "paper-cnn", "--target-mpp", 1, "--tile", "272x224", "--crop", 200

# A process starts with the peak of the one that forked it, so a small one has to do the forking.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Run(NamedTuple):
    code: int
    out: str
    err: str

    def succeeded(self):
        assert self.code == 0, self.err
        return self

    def json(self):
        return json.loads(self.succeeded().out)

    def refusal(self):
        assert self.code == 2, self.out + self.err
        return self.err


def villus(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
    return Run(code, out.getvalue(), err.getvalue())


def peak_megabytes(*arguments):
    command = [sys.executable, "-c", _MEASURE, VILLUS, *map(str, arguments)]
    peak = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
