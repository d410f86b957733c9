"""Files from the first release. Later releases must keep passing this with the same files."""

from pathlib import Path

import pandas as pd
import pytest

from core.classifiers import CLASSIFIER_NAMES
from core.persistence.storage import load_model
from core.reporting.renderers.html_report import render_report

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"
FIXTURE_NAMES = [*CLASSIFIER_NAMES, "neighbour-imputation"]


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_a_format_1_file_gives_the_risks_that_it_gave_when_saved(name):
    expected = pd.read_csv(FIXTURE_DIRECTORY / f"{name}.csv")
    assessed = load_model(FIXTURE_DIRECTORY / f"{name}.riskmodel").assess(
        FIXTURE_DIRECTORY / "patients.csv"
    )
    assert expected.notna().all(axis=None)
    assert expected.risk.nunique() > 1
    pd.testing.assert_frame_equal(assessed[expected.columns], expected, atol=1e-4, rtol=0)


def test_a_format_1_file_still_makes_a_report():
    model = load_model(FIXTURE_DIRECTORY / "logistic.riskmodel")
    assert model.source.sha256 in render_report(model)
