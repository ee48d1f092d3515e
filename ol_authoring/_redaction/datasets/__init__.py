"""Datasets in an event: their names, and excluding, renaming and merging them."""
