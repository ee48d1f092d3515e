from lab_churn import lab_churn_dag


def test_only_what_opted_in_is_sent(lineage_events, rules):
    events = lineage_events(lab_churn_dag, rules=rules)

    assert events.for_task("explore") == []
    assert events.for_task("publish_scores").types == ["START", "COMPLETE"]
    assert events.for_dag().types == ["COMPLETE"]
