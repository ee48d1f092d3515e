- scope: {dag_id: payroll, task_id: export}
  controls: {include_only: [lineage]}
  locked: true
