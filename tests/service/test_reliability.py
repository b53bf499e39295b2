"""Faults, one at a time, on real processes, Kafka and MinIO."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from time import sleep

import kafka
import pytest
from google.rpc import code_pb2

from tests.service.support import FaultySlide, start
from tests.stack.processes import wait_until
from villus.core.errors import UnavailableError
from villus.runtime.bus import Topic
from villus.runtime.kafka_bus import KafkaBus

STAGES = ["tiling", "inference"]


def tries(service, name):
    lines = service.log().splitlines()
    return sum("began try" in line and name.removeprefix("operations/") in line for line in lines)


@pytest.mark.parametrize("kind", ["server", "stack"])
def test_work_goes_on_after_sigkill_in_each_stage(kind, own_deployment, slides, tmp_path):
    deployment = own_deployment(kind).start()
    with deployment.client() as client:
        for stage in STAGES:
            held = FaultySlide(slides["ee"], tmp_path, stage)
            _, name = start(client, held.path)
            held.wait_until_reached()
            deployment.services[stage].kill()
            held.mend()
            deployment.start()
            assert client.result(name).label == "ee"
            assert tries(deployment.services[stage], name) >= 2
    scratch = deployment.folder / "scratch"
    assert wait_until(lambda: not list(scratch.glob("*/*/slide")), 20, "the dead's copies to go")


@pytest.mark.parametrize("kind", ["server", "stack"])
def test_sigterm_finishes_the_job_in_hand(kind, own_deployment, slides, tmp_path):
    deployment = own_deployment(kind).start()
    with deployment.client() as client, ThreadPoolExecutor() as pool:
        for stage in STAGES:
            service, held = deployment.services[stage], FaultySlide(slides["ee"], tmp_path, stage)
            _, name = start(client, held.path)
            held.wait_until_reached()
            logged = len(service.log())
            exit_code = pool.submit(service.terminate, 60)
            wait_until(lambda: "draining" in service.log()[logged:], 30, "the drain")  # noqa: B023
            sleep(1)
            held.mend()
            assert exit_code.result() == 0
            assert '"finished"' in service.log()[logged:]
            deployment.start()
            assert client.result(name).label == "ee"
            assert tries(service, name) == (2 if kind == "server" else 1)


def test_a_job_that_outlasts_the_poll_interval_keeps_its_partition(
    own_deployment, slides, tmp_path
):
    stack = own_deployment("stack", kafka_max_poll_interval_s=4, kafka_partitions=2)
    first, second = stack.services["tiling"], stack.replica("tiling", "tiling-2")
    stack.services["second"] = second
    stack.start()
    wait_until(lambda: all("took 1 partitions" in one.log() for one in (first, second)), 60, "both")
    held = FaultySlide(slides["ee"], tmp_path, "tiling")
    with stack.client() as client:
        _, name = start(client, held.path)
        held.wait_until_reached()
        rebalances = (first.log() + second.log()).count("partitions of")
        sleep(10)
        assert first.metric("villus_queue_lag") + second.metric("villus_queue_lag") == 1
        held.mend()
        assert client.result(name).label == "ee"
    assert tries(first, name) + tries(second, name) == 1
    assert (first.log() + second.log()).count("partitions of") == rebalances


def test_jobs_that_wait_during_a_rebalance_are_not_passed_over(own_deployment, slides, tmp_path):
    stack = own_deployment("stack", kafka_partitions=2).start()
    held = FaultySlide(slides["ee"], tmp_path, "tiling")
    with stack.client() as client:
        case_id = client.upload_case([held.path]).id
        names = [client.analyze(case_id) for _ in range(10)]
        held.wait_until_reached()
        stack.services["second"] = stack.replica("tiling", "tiling-2")
        stack.start()
        wait_until(lambda: "took 1 partitions" in stack.services["tiling"].log(), 60, "a rebalance")
        held.mend()
        assert wait_until(lambda: all(client.operation(name).done for name in names), 60, "all")


def test_partitions_that_are_added_later_are_read(own_deployment, slides):
    stack = own_deployment("stack", kafka_partitions=1).start()
    bus = KafkaBus(stack.parsed)
    with closing(kafka.KafkaAdminClient(**bus.connection())) as admin:
        admin.create_partitions({bus.name_of(topic): 4 for topic in (Topic.TILING, Topic.EVENTS)})
    with stack.client() as client:
        names = [start(client, slides["ee"])[1] for _ in range(4)]
        assert wait_until(lambda: all(client.operation(name).done for name in names), 60, "all")


@pytest.mark.parametrize(("stage", "action"), [("tiling", "hang"), ("inference", "crash")])
def test_a_poison_slide_fails_alone_and_can_be_replayed(
    stage, action, own_deployment, slides, tmp_path
):
    stack = own_deployment("stack", decoder_timeout_s=3, max_tries=3, kafka_partitions=1).start()
    poison = FaultySlide(slides["ee"], tmp_path, stage, action)
    with stack.client() as client:
        case_id, name = start(client, poison.path)
        poison.wait_until_reached()
        assert client.result(start(client, slides["normal"])[1]).label == "normal"
        if action == "hang":
            assert not client.operation(name).done

        outcome = client.wait(name)
        assert outcome.error.code == code_pb2.INTERNAL
        assert f"{stage} gave up after 3 tries: the decoder" in outcome.error.message
        assert tries(stack.services[stage], name) == 3
        assert stack.services[stage].metric("villus_retries_total", cause=stage) == 2
        assert stack.dead_letters() == [f"north {name} slide 0 {stage}"]

        poison.mend()
        (replayed,) = stack.dead_letters("--replay")
        wait_until(lambda: len(client.case(case_id).operations) == 2, 30, "the replay")
        assert client.result(replayed.split()[-1]).label == "ee"
        assert client.operation(name) == outcome
        assert stack.dead_letters() == []


def test_a_slide_that_kills_its_worker_is_given_up_on(own_deployment, slides, tmp_path):
    server = own_deployment("server", max_tries=2).start()
    held = FaultySlide(slides["ee"], tmp_path, "tiling")
    with server.client() as client:
        _, name = start(client, held.path)
        for count in 1, 2:
            process = server.services["tiling"]
            wait_until(lambda: tries(process, name) == count, 30, "a try")  # noqa: B023
            os.kill(process.pid, signal.SIGKILL)
            wait_until(lambda: not process.running, 30, "its death")  # noqa: B023
            server.start()
        assert "its worker kept stopping" in client.wait(name).error.message


def test_what_is_accepted_or_cancelled_while_kafka_is_away_is_not_lost(own_deployment, slides):
    stack = own_deployment("stack").start()
    with stack.client() as client:
        stack.servers.kafka.kill()
        try:
            (_, kept), (_, cancelled) = start(client, slides["ee"]), start(client, slides["normal"])
            client.cancel(cancelled)
            stack.services["cases"].kill()
        finally:
            stack.servers.kafka.start()
        stack.start()
        assert client.result(kept).label == "ee"
        assert client.wait(cancelled).error.code == code_pb2.CANCELLED


def test_an_outage_of_the_store_costs_no_try(own_deployment, slides, tmp_path):
    stack = own_deployment("stack", max_tries=1).start()
    held, worker = FaultySlide(slides["ee"], tmp_path, "inference"), stack.services["inference"]
    with stack.client(patience_s=0) as client:
        case_id, name = start(client, held.path)
        held.wait_until_reached()
        stack.servers.minio.kill()
        try:
            held.mend()
            with pytest.raises(UnavailableError, match="the object store is unavailable"):
                client.case(case_id)
            wait_until(
                lambda: worker.metric("villus_retries_total", cause="store") > 3, 60, "retries"
            )
        finally:
            stack.servers.minio.start()
        client.patience_s = 60
        assert client.result(name).label == "ee"
