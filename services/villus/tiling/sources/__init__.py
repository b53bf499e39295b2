"""One reader for each kind of container, behind the `Source` interface."""
