import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from core import load_model
from core.classifiers import CLASSIFIER_NAMES
from core.cli import parser
from core.data.examples import load_example
from core.optimizers import OPTIMIZERS
from core.study.recipes import RECIPES

METRICS = {
    "auc",
    "accuracy",
    "sensitivity",
    "specificity",
    "brier",
    "log_loss",
    "calibration_slope",
}
OUTCOME_ARGUMENTS = ["--outcome", "num", *(f"--event={grade}" for grade in range(1, 5))]
FAST_ARGUMENTS = ["--classifier", "logistic", "--budget", "100", "--jobs", "1"]


@pytest.fixture
def run_cli(capsys):
    def run_command(*arguments):
        status = parser.main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run_command


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    """Two cohorts as CSV files, and a model trained on the first."""
    directory = tmp_path_factory.mktemp("cli")
    for key in ("cleveland", "hungary"):
        load_example(key)[0].raw_cells.to_csv(directory / f"{key}.csv", index=False)
    out = ["--out", str(directory / "heart.riskmodel")]
    assert (
        parser.main(
            ["train", str(directory / "cleveland.csv"), *OUTCOME_ARGUMENTS, *FAST_ARGUMENTS, *out]
        )
        == 0
    )
    return directory


def test_inspect_counts_rows_events_and_missing_values(run_cli, data_directory):
    inspection = json.loads(
        run_cli("inspect", data_directory / "cleveland.csv", *OUTCOME_ARGUMENTS, "--json")[1]
    )
    assert (inspection["rows"], inspection["events"]) == (303, 139)
    assert {c["name"]: c["missing"] for c in inspection["columns"] if c["missing"]} == {
        "ca": 4,
        "thal": 2,
    }
    assert run_cli("inspect", data_directory / "cleveland.csv")[1].startswith("303 rows\n")


def test_train_writes_only_json_to_stdout_and_applies_options(run_cli, data_directory):
    options = ["--keep", "FBS", "--exclude", "thal", "--max-features", "4", "--json"]
    status, out, err = run_cli(
        "train", data_directory / "cleveland.csv", *OUTCOME_ARGUMENTS, *FAST_ARGUMENTS, *options
    )
    result = json.loads(out)
    assert (status, result["rows"], result["events"]) == (0, 303, 139)
    assert "fbs" in result["features"]
    assert "thal" not in result["features"]
    assert len(result["features"]) <= 4
    for section in ("validated", "baseline"):
        for metric in METRICS:
            estimate = result[section][metric]
            assert estimate["low"] < estimate["estimate"] < estimate["high"]
    assert "100%" in err


def test_train_reads_headerless_uci_file_with_its_codebook(run_cli, real_data):
    _, out, _ = run_cli(
        "train", real_data / "uci/processed.cleveland.data", *OUTCOME_ARGUMENTS, *FAST_ARGUMENTS
    )
    assert "303 patients, 139 with the event" in out


def test_predict_appends_risks_that_match_python_api(run_cli, data_directory):
    model, patients = data_directory / "heart.riskmodel", data_directory / "hungary.csv"
    scored = pd.read_csv(io.StringIO(run_cli("predict", model, patients)[1]))
    inputs = pd.read_csv(patients)
    assert list(scored) == [*inputs, "risk", "risk_low", "risk_high", "warnings"]
    assert scored.age.equals(inputs.age)
    assert scored.risk.to_numpy() == pytest.approx(load_model(model).risk(patients), abs=1e-6)


def test_predict_reports_skipped_line(run_cli, data_directory, tmp_path):
    header, *patients = (data_directory / "hungary.csv").read_text().splitlines()[:6]
    (tmp_path / "new.csv").write_text("\n".join([header, "years,,,mmHg,mg/dL", *patients]))
    _, out, err = run_cli("predict", data_directory / "heart.riskmodel", tmp_path / "new.csv")
    assert len(out.splitlines()) == 6
    assert "Not counted as patients: line 2" in err


def test_validate_evaluates_saved_model_on_external_cohort(run_cli, data_directory):
    arguments = ["validate", data_directory / "heart.riskmodel", data_directory / "hungary.csv"]
    result = json.loads(run_cli(*arguments, "--json")[1])
    assert (result["rows"], result["events"]) == (294, 106)
    assert result["validated"]["auc"]["estimate"] > 0.85
    assert "106 with the event" in run_cli(*arguments)[1]


def test_options_override_only_their_part_of_the_study_file(run_cli, data_directory, tmp_path):
    study, costs, model = (tmp_path / name for name in ("study.toml", "costs.csv", "m.riskmodel"))
    assert run_cli("export", data_directory / "heart.riskmodel", "--out", study)[0] == 0
    study.write_text(
        study.read_text().replace("excluded_features = []", "excluded_features = ['ca', 'fbs']")
    )
    costs.write_text("predictor,cost,test\nchol,7.5,Bloods\nfbs,7.5,Bloods\nthal,100,\n")
    train = ["train", data_directory / "cleveland.csv", "--study", study, "--jobs", "1"]
    options = ["--keep", "FBS", "--keep", "chol", "--exclude", "age", "--max-features", "2"]
    _, out, _ = run_cli(*train, *options, "--costs", costs, "--out", model, "--json")
    assert (json.loads(out)["features"], json.loads(out)["cost"]) == (["chol", "fbs"], 7.5)
    spec = load_model(model).spec
    assert spec.cohort.excluded_features == ("ca", "age")
    assert (spec.training.classifier, spec.training.budget) == ("logistic", 100)
    assert "Say which values" in run_cli(*train, "--outcome", "sex")[2]


def test_report_writes_one_html_file(run_cli, data_directory, tmp_path):
    assert (
        run_cli("report", data_directory / "heart.riskmodel", "--out", tmp_path / "r.html")[0] == 0
    )
    assert "TRIPOD+AI" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train absent.csv --outcome num --event 1", "absent.csv"),
        ("train cleveland.csv --outcome num", "event"),
        ("train cleveland.csv --outcome nun --event 1", "no column “nun”"),
        ("train cleveland.csv --outcome num --event 9", "9"),
        ("train cleveland.csv --outcome sex --event 0 --event 1", "event"),
        ("train cleveland.csv --outcome restecg --event 1", "Too few events"),
        ("train cleveland.csv --outcome num --event 1 --selector ants", "no selector 'ants'"),
        ("train cleveland.csv --outcome num --event 1 --budget many", "--budget"),
        ("train cleveland.csv --outcome num --event 1 --out cleveland.csv", "would replace"),
        ("train cleveland.csv --outcome num --event 1 --out no/such.riskmodel", "folder"),
        ("train heart.riskmodel --outcome num --event 1", "table"),
        ("predict cleveland.csv hungary.csv", "model"),
        ("train cleveland.csv --event 1", "--outcome or --study"),
        ("train cleveland.csv --study hungary.csv", "not valid TOML"),
        ("inspect cleveland.csv --outc num", "--outc"),
        ("export heart.riskmodel --out study.json", "expected '.toml'"),
        ("frobnicate", "invalid choice"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(
    run_cli, data_directory, monkeypatch, arguments, cause
):
    monkeypatch.chdir(data_directory)
    status, out, err = run_cli(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_help_lists_exactly_the_registered_names():
    def parse_names(text):
        return set(re.split(", | or ", text))

    assert parse_names(parser.OPTIMIZERS_HELP) == {*OPTIMIZERS, "none"}
    assert parse_names(parser.CLASSIFIERS_HELP) == set(CLASSIFIER_NAMES)
    assert parse_names(parser.PUBLISHED_RECIPES_HELP) == set(RECIPES) - {"recommended"}


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pandas"}),
        (
            ["predict", "{0}/heart.riskmodel", "{0}/hungary.csv"],
            {"scipy", "sklearn", "torch", "plotly"},
        ),
    ],
)
def test_command_does_not_import_unused_packages(data_directory, arguments, unwanted):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "core",
        *(a.format(data_directory) for a in arguments),
    ]
    log = subprocess.run(
        command, capture_output=True, text=True, check=True, cwd=Path(parser.__file__).parents[2]
    ).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & unwanted


def test_decimal_option_resolves_ambiguous_numbers(run_cli, tmp_path):
    rows = [f"{n % 7 + 1},{n * 37 % 900 + 100};{'yes' if n % 3 else 'no'}" for n in range(60)]
    (file := tmp_path / "levels.csv").write_text("\n".join(["level;ill", *rows]))
    train = [
        "train",
        file,
        "--outcome=ill",
        "--event=yes",
        *FAST_ARGUMENTS,
        "--out",
        tmp_path / "model",
    ]
    assert run_cli(*train)[0] == 2
    for decimal, expected_min in (("comma", 1.1), ("point", 1100)):
        assert run_cli(*train, "--decimal", decimal)[0] == 0
        assert load_model(tmp_path / "model").profiles[0].value_range[0] == expected_min
