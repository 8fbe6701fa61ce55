"""The training loop for networks, and trained networks at work."""
