"""Times Villus beside its baselines, in one run. See docs/performance.md."""
