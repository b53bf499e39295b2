"""A request that dies between two of its writes."""

import os
import time

import pytest

from tests.service.support import declare
from villus.cases.intake import accept_analysis, create_case
from villus.cases.listing import list_cases
from villus.cases.sweep import finish_erasures
from villus.core.errors import UnavailableError
from villus.core.model_files import load_model
from villus.runtime.files import StoredFile
from villus.runtime.records import StoredCase
from villus.runtime.registry import Registry
from villus.runtime.settings import Settings
from villus.runtime.store import FolderStore, write_once


class DyingStore(FolderStore):
    """Fails just after a chosen number of writes, and calls `meanwhile` just before the last."""

    writes_left, meanwhile = -1, staticmethod(lambda: None)

    def put(self, key, content):
        self.writes_left -= 1
        if dying := self.writes_left == 0:
            self.meanwhile()
        super().put(key, content)
        if dying:
            raise UnavailableError("the process died")


@pytest.fixture
def store(tmp_path):
    return DyingStore(tmp_path)


@pytest.fixture
def case(store, model):
    Registry(store, "t").publish(load_model(model), "default")
    created = create_case(store, "t", "request", declare(b"x").case, Settings())
    stored = StoredCase(store, "t", created.id)
    StoredFile(stored, created.slides[0], 0, 0).write(0, [b"x"])
    return stored


@pytest.mark.parametrize("writes", [1, 2, 3, 4])
def test_a_stored_case_can_always_be_found(writes, store):
    store.writes_left = writes
    with pytest.raises(UnavailableError):
        create_case(store, "t", "request", declare(b"x").case, Settings())
    stored = [entry for entry in store.list("v1/") if entry.key.endswith("/record")]
    assert len(list_cases(store, "t", 0, "")[0]) == len(stored)
    create_case(store, "t", "request", declare(b"x").case, Settings())
    assert len(list_cases(store, "t", 0, "")[0]) == 1


@pytest.mark.parametrize("writes", [1, 2, 3, 4])
def test_an_acceptance_that_was_cut_short_can_be_repeated(writes, store, case):
    store.writes_left = writes
    with pytest.raises(UnavailableError):
        accept_analysis(case, "request", "", max_queued=1)
    assert len(case.operation_ids()) == (writes == 4)
    assert [accept_analysis(case, "request", "", max_queued=1).id] == case.operation_ids()


@pytest.mark.parametrize("writes", [1, 2, 3, 4])
def test_the_sweep_erases_what_a_dying_acceptance_wrote(writes, store, case, monkeypatch):
    store.writes_left, store.meanwhile = writes, case.erase
    with pytest.raises(UnavailableError):
        accept_analysis(case, "request", "", max_queued=1)
    monkeypatch.setattr("villus.cases.sweep._SETTLED_S", -1)
    finish_erasures(store)
    left = [entry.key for entry in store.list("v1/") if "/model" not in entry.key]
    assert left == [f"v1/tenants/t/erased/{case.id}"]


def test_a_dead_writers_claim_runs_out(store, tmp_path):
    store.put("folder/claims/dead", b"")
    with pytest.raises(UnavailableError):
        write_once(store, "folder", b"mine", b"mine")
    os.utime(tmp_path / "folder/claims/dead", (0, time.time() - 400))
    assert write_once(store, "folder", b"mine", b"mine") == b"mine"
