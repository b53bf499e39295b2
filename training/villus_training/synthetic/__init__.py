"""Drawn slides of duodenal mucosa with known truth, for the demo and for tests."""
