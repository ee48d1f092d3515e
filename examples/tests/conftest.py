import sys
from pathlib import Path

import pytest

DAGS = Path(__file__).parents[1]
sys.path.insert(0, str(DAGS))  # as Airflow does with the DAGs folder


@pytest.fixture
def rules():
    """The admin's rules, so that each test sees what production would send."""
    return DAGS / "rules.yaml"
