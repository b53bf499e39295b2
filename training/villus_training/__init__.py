"""Fits and validates models offline, and draws synthetic cohorts."""
