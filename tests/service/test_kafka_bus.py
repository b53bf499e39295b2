import queue
import threading

from villus.runtime.bus import Topic
from villus.runtime.kafka_bus import KafkaBus
from villus.v1.jobs_pb2 import Job


def test_a_consumer_that_goes_deaf_is_replaced(own_deployment, monkeypatch):
    bus = KafkaBus(own_deployment("stack").parsed)
    bus.make_topics()
    deaf = bus.open_consumer(Topic.TILING)
    monkeypatch.setattr(deaf._fetcher, "send_fetches", list)
    consumers = iter([deaf, bus.open_consumer(Topic.TILING)])
    monkeypatch.setattr(bus, "open_consumer", lambda topic: next(consumers))
    handled, stop = queue.SimpleQueue(), threading.Event()
    thread = threading.Thread(target=bus.consume, args=(Topic.TILING, handled.put, 1, stop))
    thread.start()
    try:
        bus.publish(Topic.TILING, Job(operation_id="waiting"))
        assert handled.get(timeout=40).operation_id == "waiting"
        assert next(consumers, None) is None
    finally:
        stop.set()
        thread.join()
