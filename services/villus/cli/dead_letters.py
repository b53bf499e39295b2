"""`python -m villus.cli.dead_letters [--replay]`: lists, or replays, the slides given up on."""

import argparse
import sys

from villus.cli.main import exit_code_of
from villus.core.errors import InputError
from villus.runtime.bus import Topic
from villus.runtime.kafka_bus import KafkaBus
from villus.runtime.records import replay_id_of
from villus.runtime.settings import Settings
from villus.v1.jobs_pb2 import EVENT_KIND_REPLAY


def run(*, replay: bool) -> None:
    settings = Settings.from_environment()
    if not settings.kafka_servers:
        raise InputError("set VILLUS_KAFKA_SERVERS. On a single server, analyse the case again")
    bus = KafkaBus(settings)
    for job in bus.dead_letters(consume=replay):
        line = (
            f"{job.tenant} operations/{job.operation_id} slide {job.slide_index} {job.failed_topic}"
        )
        if replay:
            job.event = EVENT_KIND_REPLAY
            bus.publish(Topic.EVENTS, job)
            line += f" replayed as operations/{replay_id_of(job.operation_id)}"
        print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Lists the dead letters that are not replayed.")
    parser.add_argument("--replay", action="store_true", help="analyse their cases again")
    sys.exit(exit_code_of(lambda: run(replay=parser.parse_args().replay)))
