"""Takes a case from its files to its result and report."""
