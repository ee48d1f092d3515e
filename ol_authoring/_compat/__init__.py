"""Reads Airflow, and knows how its versions differ.

These modules are loaded while Airflow itself is being imported, so they import it inside functions only.
"""
