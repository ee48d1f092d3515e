- id: ol-authoring-check
  name: Check the OpenLineage emission policy
  description: Finds faults in emission rules and in the policies of DAGs.
  entry: ol-authoring check
  # DAG files need the project's own Airflow, providers and libraries, so the hook runs in its environment.
  language: system
  # A rule is dead only if it matches none of all the DAGs, changed or not.
  pass_filenames: false
  files: \.(py|json|ya?ml|cfg)$|\.airflowignore$
