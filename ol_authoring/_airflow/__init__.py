"""All that knows Airflow's and the provider's internals.

These modules are loaded while Airflow itself is being imported, so they import it inside functions only.
"""
