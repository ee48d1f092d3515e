"""The table that gives every field of an event its kind. It is data, and imports nothing else of ours."""
