"""Other libraries' methods, run by their authors' own code. Each library is optional."""
