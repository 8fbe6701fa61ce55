"""Everything that happens inside one trial: data, methods, the training loop and metrics."""
