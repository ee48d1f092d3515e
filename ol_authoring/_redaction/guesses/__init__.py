"""One file for each guess about what a text holds."""
