"""The `villus` command."""
