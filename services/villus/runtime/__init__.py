"""What every service stands on: the object store, the job bus, workers, gRPC and metrics."""
