"""The kinds of work that a worker is given, and what it gives back."""
