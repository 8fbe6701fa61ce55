"""Networks that turn a row, a series or a graph into a vector."""
