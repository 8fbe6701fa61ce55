"""Boosted trees for the label and for the groups, and the estimator that a user may name in their place."""
