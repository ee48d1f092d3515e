"""The marker DAG for Airflow to load: once for each set of controls, with full task info off and on."""

from tests.dags import markers

RUNS = {
    f"markers_{number}_{'full' if full else 'brief'}": (gone, full)
    for number, gone in enumerate(markers.SETS)
    for full in (False, True)
}
globals().update({dag_id: markers.build(dag_id, *run) for dag_id, run in RUNS.items()})
