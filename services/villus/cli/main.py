"""Parses the command line, runs a command, and turns errors into exit codes."""

import importlib
import io
import sys
from collections.abc import Callable, Sequence

from villus.cli.arguments import build_parser
from villus.core.errors import InputError, VillusError

EXIT_FAILURE = 1
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks µ or a file name's letters must not fail finished work.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imported only now, since the libraries take longer to load than --help may.
    module = f"villus.cli.{arguments.command}"
    return exit_code_of(lambda: importlib.import_module(module).run(arguments))


def exit_code_of(command: Callable[[], None]) -> int:
    try:
        command()
    except VillusError as error:
        print(f"villus: {error}.", file=sys.stderr)
        return EXIT_BAD_INPUT if isinstance(error, InputError) else EXIT_FAILURE
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return 0
