"""From a named source, a file or a data frame to the arrays that trials train on."""
