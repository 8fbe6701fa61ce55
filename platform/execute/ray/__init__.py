"""Runs a plan as Ray Tune trials."""
