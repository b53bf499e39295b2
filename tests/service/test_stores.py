"""One behaviour for the folder and for MinIO, and the uploads that rest on it."""

import hashlib
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from villus.core.errors import UnavailableError
from villus.runtime.files import StoredFile
from villus.runtime.records import StoredCase
from villus.runtime.store import write_once
from villus.v1.cases_service_pb2 import Slide, SlideFile

keys = st.tuples(*[st.sampled_from(["a", "a-1", "a.b", "b", "10"])] * 2).map("/".join)


@pytest.fixture(scope="module", params=["server", "stack"])
def store(request, make_deployment):
    return make_deployment(request.param).store


@settings(max_examples=20)
@given(st.sets(keys), st.sets(keys), keys)
def test_a_listing_is_what_was_put_and_not_deleted_in_order(store, written, deleted, after):
    prefix = f"{uuid.uuid4()}/"
    for key in written:
        store.put(prefix + key, key.encode())
    store.delete(prefix + key for key in deleted)
    listed = [(entry.key, entry.size) for entry in store.list(prefix, prefix + after)]
    assert listed == [(prefix + key, len(key)) for key in sorted(written - deleted) if key > after]
    assert store.get(prefix + after) == (after.encode() if after in written - deleted else None)


def test_of_racing_writers_at_most_one_wins(store):
    def write(folder, content, barrier):
        barrier.wait()
        try:
            return write_once(store, folder, content, content)
        except UnavailableError:
            return None

    with ThreadPoolExecutor(3) as pool:
        for _ in range(40):
            folder, barrier = str(uuid.uuid4()), threading.Barrier(3)
            told = set(pool.map(write, [folder] * 3, [b"a", b"b", b"c"], [barrier] * 3)) - {None}
            assert told <= {write_once(store, folder, b"late", b"late")}


@settings(max_examples=20)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 60)), max_size=6))
def test_however_an_upload_is_repeated_the_file_comes_back(store, tmp_path_factory, attempts):
    content = bytes(range(100))
    declared = SlideFile(size_bytes=100, sha256=hashlib.sha256(content).hexdigest())
    file = StoredFile(StoredCase(store, "t", uuid.uuid4().hex), Slide(files=[declared]), 0, 0)
    for back, length in [*attempts, (1, 100)]:
        offset = int(back * file.state().stored_bytes)
        file.write(offset, [content[offset : offset + length]])
    file.copy_to(copy := tmp_path_factory.getbasetemp() / "upload")
    assert copy.read_bytes() == content
