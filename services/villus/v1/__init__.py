"""Messages generated from protos/villus/v1 by `make protos`."""
