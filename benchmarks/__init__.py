"""Measures ol-authoring beside the stock provider. Run it with `make bench`."""
