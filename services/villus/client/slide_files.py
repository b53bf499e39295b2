"""Describes a slide's files to a server."""

import hashlib
from pathlib import Path

from villus.core.cohort import SlideEntry
from villus.core.companions import files_of
from villus.core.errors import InputError
from villus.v1.cases_service_pb2 import Slide, SlideFile


def declare_slide(entry: SlideEntry) -> tuple[Slide, list[Path]]:
    """The slide as CreateCase takes it, and the path of each of its files."""
    slide = Slide(mpp=entry.mpp, fallback_mpp=entry.fallback_mpp)
    try:
        files = files_of(entry.path)
        for name, path in files.items():
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
                slide.files.append(SlideFile(name=name, size_bytes=file.tell(), sha256=sha256))
    except OSError as error:
        raise InputError(
            f"it cannot be read ({error.strerror}). Check the path", entry.path
        ) from error
    return slide, [*files.values()]
