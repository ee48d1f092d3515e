from payroll import payroll_dag


def test_the_catalog_gets_the_lineage_and_nothing_about_people(lineage_events, rules):
    events = lineage_events(payroll_dag, rules=rules, conf={"employee": "E-20417"})

    done = events.for_task("calculate")[-1]
    assert [dataset["name"] for dataset in done["inputs"]] == ["/hr/salaries.csv"]
    assert [dataset["name"] for dataset in done["outputs"]] == ["/hr/payslips.csv"]
    assert events.for_task("decrypt") == []
    assert events.for_task("notify").find("payslip ready for")
    for secret in ("E-20417", "k-7731", "draft.csv"):
        events.assert_absent(secret)
