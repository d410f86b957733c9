"""The keys of the command line's JSON are public: programs depend on each one."""

import json
from pathlib import Path

import pytest

from core.cli import parser

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "core/data/examples"
OUTCOME_OPTIONS = ["--outcome", "num", *(f"--event={grade}" for grade in range(1, 5))]
METRIC_KEYS = {
    *("auc", "average_precision", "accuracy", "sensitivity", "specificity", "precision"),
    *("negative_predictive_value", "f_measure", "g_measure", "mcc", "calibration_slope"),
    *("calibration_intercept", "observed_to_expected", "brier", "scaled_brier", "log_loss"),
}


@pytest.fixture
def run_json(capsys):
    def run_command(*arguments):
        assert parser.main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def get_item_keys(items):
    [keys] = {frozenset(item) for item in items}
    return keys


def assert_metric_keys(metrics):
    assert metrics.keys() == METRIC_KEYS
    assert get_item_keys(metrics.values()) == {"estimate", "low", "high"}


def test_inspect_keys(run_json):
    result = run_json("inspect", EXAMPLE_DIRECTORY / "cleveland.csv", *OUTCOME_OPTIONS)
    assert result.keys() == {"rows", "patients", "events", "columns", "findings"}
    column_keys = {"name", "kind", "missing", "used", "role", "label", "unit", "categories"}
    assert get_item_keys(result["columns"]) == column_keys
    assert get_item_keys(result["findings"]) == {"kind", "columns", "message", "undo"}


def test_train_and_validate_keys(run_json, tmp_path):
    model_path = tmp_path / "heart.riskmodel"
    options = ["--selector=none", "--classifier=logistic", "--jobs=1", "--out", model_path]
    result = run_json("train", EXAMPLE_DIRECTORY / "cleveland.csv", *OUTCOME_OPTIONS, *options)
    assert result.keys() == {
        *("rows", "events", "features", "findings", "seconds", "validated", "baseline")
    }
    assert get_item_keys(result["findings"]) == {"kind", "columns", "message", "undo"}
    assert_metric_keys(result["validated"])
    assert_metric_keys(result["baseline"])

    result = run_json("validate", model_path, EXAMPLE_DIRECTORY / "hungary.csv")
    assert result.keys() == {"rows", "events", "rows_left_out", "findings", "validated"}
    assert get_item_keys(result["findings"]) == {"kind", "columns", "message", "undo"}
    assert_metric_keys(result["validated"])
