"""Torch pieces that know no method: noise, sparse links and the optimiser."""
