import os
from pathlib import Path

import pytest

from tests.support.prerequisites import report_missing

REAL_DATA = Path(os.environ.get("RISKSWARM_TEST_DATA", Path(__file__).parents[2] / "shared/data"))


@pytest.fixture(scope="session")
def real_data():
    """The directory of real clinical tables, which cannot be shipped with the project."""
    if not REAL_DATA.is_dir():
        report_missing("the real clinical tables; set RISKSWARM_TEST_DATA to their directory")
    return REAL_DATA


@pytest.fixture(autouse=True)
def private_data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("RISKSWARM_HOME", str(tmp_path / "riskswarm-home"))
