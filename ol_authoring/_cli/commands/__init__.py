"""One module for each command, named after it. Its `run` returns the exit status."""
