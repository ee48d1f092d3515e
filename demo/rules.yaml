- scope: {dag_id: payroll, task_id: export}
  controls: {include_source_code: false}
  locked: true
