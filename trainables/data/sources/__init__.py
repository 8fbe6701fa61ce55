"""One reader or generator for each named data set."""
