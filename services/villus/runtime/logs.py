"""JSON logs on stderr. They carry ids, and never text from a request or a file."""

import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

log = logging.getLogger("villus")
audit_log = logging.getLogger("villus.audit")
_fields: ContextVar[dict[str, object] | None] = ContextVar("fields", default=None)


@contextmanager
def log_scope(**fields: object) -> Iterator[None]:
    """Adds these fields, and any that are noted later, to each line logged within."""
    outer = _fields.get()
    _fields.set({**(outer or {}), **fields})
    try:
        yield
    finally:
        _fields.set(outer)


def note(**fields: object) -> None:
    if (current := _fields.get()) is not None:
        current.update(fields)


def describe(error: BaseException) -> list[str]:
    """An error's kind and place. Its text is left out, since it may quote a file or a name."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{Path(frame.filename).name}:{frame.lineno} {frame.name}" for frame in frames]
    return [type(error).__name__, *places[-8:]]


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **(_fields.get() or {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = describe(record.exc_info[1])
        return json.dumps(line)


def start_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    log.setLevel(logging.INFO)
    # They log each failed connection, and Villus logs each retry itself.
    for library in ("kafka", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
