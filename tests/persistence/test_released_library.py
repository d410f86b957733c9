"""A library directory written by release 0.1.0. Its files are never rebuilt."""

import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.reader import read_table
from core.jobs.journal import Journal
from core.model.study_spec import TrainingSpec
from core.persistence.library import ModelLibrary
from core.persistence.storage import load_model, serialize_model
from core.reporting.interval_wording import get_interval_caveat
from core.reporting.number_formatting import format_precise_percent
from core.reporting.renderers.html_report import render_report
from core.study.recipes import build_training_config
from tests.support.report_text import extract_report_content

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"
RELEASE_DIRECTORY = FIXTURE_DIRECTORY / "release"
MODEL_IDS = ["checked", "heart", "recalibrated", "tuned", "wide"]
# Deliberate rewordings of the report: (pattern in a released line, replacement).
REWORDINGS = [
    # The released baseline has a ridge penalty, and no splines.
    (r"ordinary (logistic regression on all)", r"ridge \1"),
    (r"(The baseline is) (logistic regression)", r"\1 ridge \2"),
    # The preset table has this sentence as its caption.
    (r"(This preset aims .*) Each patient was judged at a threshold learned without them\.", r"\1"),
    (r"^At each threshold$", "Presets: {estimate}"),
    # A preset's counts are not those at one fixed threshold.
    (r"(At a threshold of|Confusion matrix at) {balanced}", r"\g<0> ({estimate})"),
    # The interval of a format 1 model is named for what it is.
    (r"(.* with its 95%) (interval\. These are associations.*)", r"\1 sampling \2 {caveat}"),
]


@pytest.fixture
def library_directory(tmp_path):
    return shutil.copytree(RELEASE_DIRECTORY / "library", tmp_path / "library")


def load_expected(model_id):
    return json.loads((RELEASE_DIRECTORY / f"expected/{model_id}.json").read_bytes())


def apply_rewordings(line, model):
    fields = {
        "estimate": "held-out estimate" if model.recalibration else "nested estimate",
        "balanced": format_precise_percent(model.thresholds["balanced"]),
        "caveat": get_interval_caveat(model),
    }
    for pattern, replacement in REWORDINGS:
        line = re.sub(pattern.format(**fields), replacement.format(**fields), line)
    return line


def read_members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name != "manifest.json"}


@pytest.mark.parametrize(
    "path", sorted(FIXTURE_DIRECTORY.rglob("*.riskmodel")), ids=lambda path: path.stem
)
def test_decoding_and_encoding_preserves_every_member(path):
    expected, actual = (
        read_members(path.read_bytes()),
        read_members(serialize_model(load_model(path))),
    )
    assert json.loads(actual.pop("model.json")) == json.loads(expected.pop("model.json"))
    assert actual == expected


def test_library_lists_every_model_by_name(library_directory):
    names = {
        entry.id: entry.record.name for entry in ModelLibrary(library_directory).list_entries()
    }
    assert names == {model_id: load_expected(model_id)["name"] for model_id in MODEL_IDS}


@pytest.mark.parametrize("model_id", MODEL_IDS)
def test_risks_intervals_warnings_and_refusals_are_unchanged(library_directory, model_id):
    expected = load_expected(model_id)
    assessed = ModelLibrary(library_directory).open_model(model_id).assess(expected["patients"])
    assert 0 < assessed.risk.isna().sum() < len(assessed)
    pd.testing.assert_frame_equal(assessed, pd.DataFrame(expected["assessed"]), atol=1e-9, rtol=0)


@pytest.mark.parametrize("model_id", MODEL_IDS)
def test_report_keeps_every_line_and_chart(library_directory, model_id):
    expected = load_expected(model_id)["report"]
    model = ModelLibrary(library_directory).open_model(model_id)
    actual = extract_report_content(render_report(model))
    expected_lines = [apply_rewordings(line, model) for line in expected["lines"]]
    assert [line for line in expected_lines if line not in actual["lines"]] == []
    assert actual["charts"] == pytest.approx(expected["charts"], abs=0.002)


def test_a_stored_trial_is_not_counted_again(library_directory):
    library = ModelLibrary(library_directory)
    checked, tuned = library.open_model("checked"), library.open_model("tuned")
    table = read_table(RELEASE_DIRECTORY / "clinic.csv", options=checked.cohort.options)
    choices = CohortSpec("outcome", ("yes",), ("score",), ("born",), "record", True, "readmission")
    cohort = build_cohort(table, choices)
    for plan in (checked.config, tuned.config, build_training_config(TrainingSpec())):
        assert library.record_configuration(cohort, plan) == 3
    assert library.record_configuration(cohort, build_training_config(TrainingSpec(seed=1))) == 4


def test_an_unfinished_run_is_still_reported(library_directory):
    [interrupted] = Journal(library_directory / "unfinished").pop_interrupted()
    assert interrupted.message.startswith("Training, started on 1 December at 09:30")
