"""Answers in plain words, which Python, the command line and the pages share."""
