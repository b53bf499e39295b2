"""The Prometheus metrics. No label takes a value from a request."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600

requests = Counter("villus_requests", "gRPC calls", ["method", "code"])
request_seconds = Histogram(
    "villus_request_seconds", "Time in gRPC calls", ["method"], buckets=_SECONDS
)
stage_seconds = Histogram(
    "villus_stage_seconds", "Time in each stage's work", ["stage"], buckets=_SECONDS
)
queue_lag = Gauge("villus_queue_lag", "This process's messages that are not done", ["topic"])
retries = Counter("villus_retries", "Work that was tried again", ["cause"])
failures = Counter("villus_failures", "Slides that failed", ["stage", "kind"])
outcomes = Counter("villus_outcomes", "Operations that ended", ["outcome"])
batch_tiles = Histogram(
    "villus_batch_tiles", "Tiles in each batch of inference", buckets=[2**n for n in range(10)]
)
