# The admin's rules for these examples. Point [ol_authoring] rules_file at this file.

# Payroll's operator attributes never leave, whatever its authors say.
- scope: {dag_id: payroll}
  controls: {include_full_task_info: false}
  locked: true

# Lab DAGs send nothing, unless their authors opt in.
- scope: {dag_id: "lab_.*"}
  match_mode: regex
  controls: {emit: false}
