"""`scan` reads what a real run prints under the console transport."""

import json

DAG = """
from tests.support.compat import DAG, bash  # airflow
bash("send", bash_command="SMTP_PASSWORD=hunter2 true", dag=(dag := DAG("invoices", schedule=None)))
"""


def test_scan_finds_the_secret_in_a_real_log(new_home):
    home = new_home(openlineage__transport={"type": "console"})
    (home.dags / "invoices.py").write_text(DAG)
    (home.path / "run.log").write_text(home.airflow("dags", "test", "invoices").stdout)
    found = json.loads(home.run("-m", "ol_authoring", "scan", "run.log", "--format=json", check=False).stdout)
    assert {(each["code"], each["job"]) for each in found["findings"]} == {("secret", "invoices.send")}
