"""Accuracy, group, dependence and graph metrics. NumPy only, so that reports need no torch."""
