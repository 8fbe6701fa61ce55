"""What is looked for in data before training, and what new records are held against."""
