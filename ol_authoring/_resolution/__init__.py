"""From a task or a DAG, live or deserialized, to its decisions."""
