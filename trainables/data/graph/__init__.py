"""Edges, similar pairs and counterfactual graphs."""
