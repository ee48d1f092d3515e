# Locks the DAG's controls to their defaults, so that it sends what it would without its policy.
- scope: {}
  controls: {emit: true, include_only: [everything]}
  locked: true
