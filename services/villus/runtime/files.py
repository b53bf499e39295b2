"""A case's uploaded files, kept as parts so that any replica can go on with an upload."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from villus.core.cohort import SlideEntry
from villus.core.errors import InputError, NotFoundError, NotReadyError
from villus.core.parallel import map_ahead
from villus.runtime.records import StoredCase
from villus.runtime.scratch import Scratch
from villus.v1.cases_service_pb2 import Case, Slide, Upload

_PART_BYTES = 16 * 2**20
_PARTS_AT_ONCE = 2


class StoredFile:
    def __init__(self, case: StoredCase, slide: Slide, slide_index: int, file_index: int) -> None:
        if not 0 <= file_index < len(slide.files):
            raise NotFoundError(f"the slide's files are numbered from 0 to {len(slide.files) - 1}")
        self._case, self._declared = case, slide.files[file_index]
        self._parts = f"{case.folder}/files/{slide_index}-{file_index}/"
        self._complete = f"{case.folder}/uploaded/{slide_index}-{file_index}"

    def state(self) -> Upload:
        if self._case.store.get(self._complete) is not None:
            return Upload(stored_bytes=self._declared.size_bytes, complete=True)
        return Upload(stored_bytes=max((end for _, _, end in self._chain()), default=0))

    def write(self, offset: int, chunks: Iterable[bytes]) -> Upload:
        state = self.state()
        if state.complete:
            return state
        if not 0 <= offset <= state.stored_bytes:
            raise NotReadyError(f"the upload must go on from byte {state.stored_bytes} or before")
        checksum, end, written = hashlib.sha256(), offset, []
        parts = self._gather(offset, filter(None, chunks))
        for key, part in map_ahead(self._put_part, parts, _PARTS_AT_ONCE):
            checksum.update(part)
            end += len(part)
            written.append(key)
        if end < self._declared.size_bytes:
            return self.state()
        if written != [key for key, _, _ in self._chain()]:  # Earlier streams left parts too.
            checksum = hashlib.sha256()
            for part in self._read():
                checksum.update(part)
        return self._finish(checksum.hexdigest())

    def copy_to(self, path: Path) -> None:
        if not self.state().complete:
            raise NotReadyError("a file of the slide is not wholly uploaded. Finish it first")
        checksum = hashlib.sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for part in self._read():
                checksum.update(part)
                file.write(part)
        if checksum.hexdigest() != self._declared.sha256:
            self._case.read()  # An erasure also takes parts away.
            raise InputError("a stored file no longer matches its checksum. Submit a new case")

    def _gather(self, start: int, chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
        held: list[bytes] = []
        end = start
        for chunk in chunks:
            held.append(chunk)
            end += len(chunk)
            if end > self._declared.size_bytes:
                raise InputError(
                    f"the file runs past its declared {self._declared.size_bytes} bytes"
                )
            if end - start >= _PART_BYTES:
                yield start, b"".join(held)
                start, held = end, []
        if end > start:
            yield start, b"".join(held)

    def _put_part(self, part: tuple[int, bytes]) -> tuple[str, bytes]:
        start, content = part
        key = f"{self._parts}{start:015d}-{start + len(content):015d}"
        self._case.put(key, content)
        return key, content

    def _finish(self, sha256: str) -> Upload:
        if sha256 == self._declared.sha256:
            self._case.put(self._complete, b"")
        elif not self.state().complete:
            self._case.store.delete([entry.key for entry in self._case.store.list(self._parts)])
            raise InputError(
                "what arrived does not have the declared SHA-256, and was dropped. Upload the "
                "file again from byte 0 or, if it has changed, create a new case"
            )
        return Upload(stored_bytes=self._declared.size_bytes, complete=True)

    def _chain(self) -> Iterator[tuple[str, int, int]]:
        """The parts up to the first gap, each with the bytes to skip and where it ends.

        Parts overlap where an upload was repeated.
        """
        reached = 0
        for entry in self._case.store.list(self._parts):
            start, end = map(int, entry.key.removeprefix(self._parts).split("-"))
            if start <= reached < end:
                yield entry.key, reached - start, end
                reached = end

    def _read(self) -> Iterator[bytes]:
        def read(link: tuple[str, int, int]) -> bytes:
            return (self._case.store.get(link[0]) or b"")[link[1] :]

        return map_ahead(read, self._chain(), _PARTS_AT_ONCE)


def check_uploaded(stored: StoredCase, case: Case) -> None:
    prefix = f"{stored.folder}/uploaded/"
    complete = {entry.key.removeprefix(prefix) for entry in stored.store.list(prefix)}
    for slide_index, slide in enumerate(case.slides):
        for file_index in range(len(slide.files)):
            if f"{slide_index}-{file_index}" not in complete:
                raise NotReadyError(
                    f"file {file_index} of slide {slide_index} is not wholly uploaded. "
                    "Finish it with UploadFile"
                )


def copy_slide(case: StoredCase, slide: Slide, slide_index: int, folder: Path) -> None:
    for file_index, file in enumerate(slide.files):
        StoredFile(case, slide, slide_index, file_index).copy_to(folder / file.name)


@contextmanager
def local_slide(case: StoredCase, slide_index: int, scratch: Scratch) -> Iterator[SlideEntry]:
    """A copy on disk, as the decoders need, for the length of one job."""
    slide = case.slide(slide_index)
    with scratch.new_folder() as folder:
        with scratch.passing():
            copy_slide(case, slide, slide_index, folder)
        yield SlideEntry(
            folder / slide.files[0].name,
            mpp=slide.mpp if slide.HasField("mpp") else None,
            fallback_mpp=slide.fallback_mpp if slide.HasField("fallback_mpp") else None,
        )
