"""From raw scores to calibrated scores, decisions and stored predictions."""
