from vendor_sync import vendor_sync


def test_only_the_report_of_the_vendors_group_is_in_the_catalog(lineage_events, rules):
    events = lineage_events(vendor_sync, rules=rules)

    assert events.for_task("checks.report").types == ["START", "COMPLETE"]
    assert events.for_task("load").types == ["START", "COMPLETE"]
    events.assert_absent("probe_")
