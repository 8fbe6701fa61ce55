"""Fronts, intervals and comparisons, from run folders alone."""
