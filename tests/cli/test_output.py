"""What the command line writes: parsed tables, scored rows, and errors on failed writes."""

import io
import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest

from core.cli.parser import main
from core.persistence.storage import load_model

COMMAND = [sys.executable, "-m", "core"]
FAST_OPTIONS = ["--selector", "none", "--classifier", "logistic", "--jobs", "1"]
OUTCOME_OPTIONS = ["--outcome", "died", "--event", "1"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Uses POSIX limits and signals.")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("output"), np.random.default_rng(0)
    columns = {
        "lvef": rng.uniform(0.2, 0.7, 120).round(2),
        "bp": [f"{high}/{high // 2}" for high in rng.integers(100, 180, 120)],
        "culture": rng.choice(["+ve", "-ve"], 120),
        "died": rng.integers(0, 2, 120),
    }
    pd.DataFrame(columns).to_csv(directory / "table.csv", index=False)
    arguments = ["train", directory / "table.csv", "--out", directory / "model.riskmodel"]
    assert main([*map(str, arguments), *OUTCOME_OPTIONS, *FAST_OPTIONS]) == 0
    return directory


@pytest.fixture
def predict_text(directory, capsys):
    def predict(text, *options):
        (directory / "new.csv").write_bytes(text.encode())
        paths = [f"{directory}/model.riskmodel", f"{directory}/new.csv"]
        assert main(["predict", *paths, *options]) == 0
        return capsys.readouterr().out

    return predict


def test_inspect_writes_the_parsed_table(tmp_path):
    source, parsed = tmp_path / "in.csv", tmp_path / "parsed.csv"
    source.write_text("a;b;c\n0,00000012;Yes;31.1.2024\n45%;yes;?\nNA;no;1.2.2024\n")
    assert main(["inspect", str(source), "--out", str(parsed)]) == 0
    assert parsed.read_text() == "a,b,c\n1.2e-07,Yes,2024-01-31\n45,Yes,\n,no,2024-02-01\n"
    assert main(["inspect", str(source), "--out", str(source)]) == 2


def test_model_with_a_split_column_needs_format_2(directory):
    with zipfile.ZipFile(directory / "model.riskmodel") as archive:
        manifest = archive.read("manifest.json")
    assert b'"format":2' in manifest
    assert b'"split-columns"' in manifest


def test_percentage_is_a_fraction_for_a_model_trained_on_fractions(directory):
    patients = [{"lvef": lvef, "bp": "120/60", "culture": "+ve"} for lvef in ("45%", 0.45, 0.6)]
    percentage, fraction, other = load_model(directory / "model.riskmodel").risk(patients)
    assert percentage == fraction != other


@pytest.mark.parametrize("options", [[], ["--separator", ",", "--decimal", "point"]])
def test_every_row_is_returned_in_position(predict_text, options):
    row = "0.4,120/60,+ve\n"
    text = f"lvef,bp,culture\ndid not attend,,\n{row * 3}0,4,120/60,+ve\n{row * 3}moved away,,\n"
    scored = pd.read_csv(io.StringIO(predict_text(text, *options)))
    assert np.flatnonzero(scored.risk.isna()).tolist() == [0, 4, 8]
    assert (scored.lvef[0], scored.lvef[8]) == ("did not attend", "moved away")
    assert "do not fit the columns" in scored.warnings[4]


def test_scored_output_can_be_scored_again(predict_text):
    first = predict_text("lvef,bp,culture\n0.4,120/60,+ve\n0.5,150/75,-ve\n")
    second = pd.read_csv(io.StringIO(predict_text(first)))
    assert second.risk.tolist() == second.input_risk.tolist()


def test_carriage_return_in_a_cell_does_not_split_the_row(directory, capsys):
    patients = {"lvef": [0.4], "bp": ["120/60"], "culture": ["+ve"], "note": ["a\r=1+1"]}
    pd.DataFrame(patients).to_parquet(directory / "new.parquet")
    assert main(["predict", f"{directory}/model.riskmodel", f"{directory}/new.parquet"]) == 0
    assert ',"a\n=1+1",' in capsys.readouterr().out


@posix_only
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_failed_write_is_an_error(directory, unbuffered):
    command = [*COMMAND, "predict", directory / "model.riskmodel", directory / "table.csv"]
    with (directory / "scored.csv").open("w") as output:
        process = subprocess.run(
            ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *command],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
        )
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert "Cannot write the output" in process.stderr


@posix_only
def test_interrupt_while_workers_start_prints_no_traceback(directory):
    command = [*COMMAND, "train", directory / "table.csv", *OUTCOME_OPTIONS, "--jobs", "2"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        # The resource trackers start first; a worker has its own name on the command line.
        while not any(
            "LokyProcess-2" in child.cmdline() and child.cpu_times().user > 0.03
            for child in process.children()
        ):
            assert process.poll() is None
        os.killpg(process.pid, signal.SIGINT)
        stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "Traceback" not in stderr
