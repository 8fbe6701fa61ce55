"""Exporting a model from a run, and using it."""
