from crm_export import crm_export_dag


def test_the_teams_policies_hold(lineage_events, rules):
    events = lineage_events(crm_export_dag, rules=rules)

    assert events.for_task("fetch").types == ["START", "COMPLETE"]
    assert events.for_task("export").types == ["START", "COMPLETE"] * 2
    for text in ("tk-90210", "sweep_temp_files", "ownership"):
        events.assert_absent(text)
