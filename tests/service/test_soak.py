"""Many jobs from 20 clients, while every service, Kafka and MinIO are killed in turn."""

import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.rpc import code_pb2
from minio.versioningconfig import VersioningConfig

from tests.service.support import start, traces
from tests.stack.processes import wait_until
from tests.support.commands import villus

CLIENTS = 20
JOBS_FOR_EACH_ROUND_OF_FAULTS = 60


class Faults(threading.Thread):
    def __init__(self, stack, rounds, jobs_per_fault):
        super().__init__(daemon=True)
        self.stack, self.rounds, self.dealt = stack, rounds, Counter()
        self.jobs_per_fault = jobs_per_fault
        self.allowance = threading.Semaphore(0)

    def run(self):
        servers, services = self.stack.servers, self.stack.services
        for _ in range(self.rounds):
            for stage, busy in (
                ("tiling", "began try"),
                ("inference", "began try"),
                ("cases", "UploadFile"),
            ):
                self._let_jobs_in()
                self._kill_when_busy(stage, [services[stage], services[f"{stage}-2"]], busy)
            for name, away_s in ("kafka", 2), ("minio", 8):
                self._let_jobs_in()
                time.sleep(1.5)
                getattr(servers, name).kill()
                time.sleep(away_s)
                getattr(servers, name).start()
                self.dealt[name] += 1

    def _let_jobs_in(self):
        """The jobs are shared out among the faults, so that each fault meets some."""
        self.allowance.release(self.jobs_per_fault)

    def _kill_when_busy(self, stage, replicas, words):
        logged = [replica.log().count(words) for replica in replicas]

        def busy():
            return [r for r, n in zip(replicas, logged, strict=True) if r.log().count(words) > n]

        victim = wait_until(busy, 120, f"{stage} to be busy")[0]
        victim.kill()
        self.dealt[stage] += 1
        victim.start()
        self.stack.wait_for(victim)


def test_every_accepted_job_ends_exactly_once(request, own_deployment, slides, model, tmp_path):
    job_count = request.config.getoption("--soak-jobs")
    kinds = [[path] for path in slides.values()] + [[slides["ee"], slides["normal"]]]
    command = "--model", model, "--out", tmp_path, "--json"
    expected = [villus("analyze", *paths, *command).json()["probabilities"] for paths in kinds]

    stack = own_deployment("stack")
    stack.services |= {f"{name}-2": stack.replica(name, f"{name}-2") for name in stack.services}
    # With versions kept, an outcome that was overwritten would show.
    minio, bucket = stack.store._client, stack.parsed.s3_bucket
    minio.set_bucket_versioning(bucket, VersioningConfig("Enabled"))
    stack.start()
    rounds = max(job_count // JOBS_FOR_EACH_ROUND_OF_FAULTS, 1)
    faults = Faults(stack, rounds, jobs_per_fault=-(-job_count // (5 * rounds)))

    def run_job(number):
        assert faults.allowance.acquire(timeout=300)
        with stack.client("cases" + "-2" * (number % 2), patience_s=180) as client:
            case_id, name = start(client, *kinds[number % len(kinds)])
            if number % 10 in (3, 7):
                time.sleep(number % 7 / 5)
                client.cancel(name) if number % 10 == 3 else client.erase(case_id)
            return case_id, name, None if number % 10 == 7 else client.wait(name)

    began = time.monotonic()
    faults.start()
    with ThreadPoolExecutor(CLIENTS) as pool:
        jobs = list(pool.map(run_job, range(job_count)))
    faults.join()
    assert list(faults.dealt.values()) == [rounds] * 5

    endings, worst = Counter(), 0.0
    with stack.client() as client:
        for number, (case_id, name, outcome) in enumerate(jobs):
            if outcome is None:
                wait_until(lambda: not traces(stack, case_id, name), 30, "erasure")  # noqa: B023
                endings["erased"] += 1
                continue
            assert client.operation(name) == outcome
            if outcome.error.code == code_pb2.CANCELLED and number % 10 == 3:
                endings["cancelled"] += 1
                continue
            found, wanted = client.result(name).probabilities, expected[number % len(kinds)]
            assert dict(found) == pytest.approx(wanted, abs=1e-4)
            worst = max(worst, *(abs(found[label] - wanted[label]) for label in wanted))
            endings["result"] += 1

    versions = defaultdict(set)
    for found in minio.list_objects(bucket, "v1/", recursive=True, include_version=True):
        if found.object_name.endswith("/outcome") and not found.is_delete_marker:
            versions[found.object_name].add(found.etag)
    assert len(versions) >= job_count - endings["erased"]
    assert {len(etags) for etags in versions.values()} == {1}
    wait_until(lambda: not list(stack.store.list("v1/pending/")), 30, "the queue to empty")
    logs = "".join(process.log() for process in stack.processes)
    assert "unexpectedly" not in logs
    print(
        f"\n{job_count} jobs in {time.monotonic() - began:.0f} s: {dict(endings)}; killed "
        f"{dict(faults.dealt)}; {logs.count('began try 2')} jobs redone; largest error {worst:.1e}"
    )
