"""The built-in methods, and the registry through which every method is found."""
