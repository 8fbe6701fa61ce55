"""Choosing a model on validation, as `pick` does. The report shows the same choice."""
