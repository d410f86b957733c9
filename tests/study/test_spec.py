import io
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from core import (
    CohortDecisions,
    Correction,
    OutcomeSpec,
    ReadOptions,
    RiskClassifier,
    RiskSwarmError,
    StudySpec,
    TrainingSpec,
    load_model,
    load_study,
    read_table,
    run_study,
)
from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.data.cohort import build_cohort
from core.data.examples import read_example_bytes
from core.model.config import ClinicalTest
from core.persistence.archive import pack_archive, unpack_archive
from core.persistence.storage import serialize_model
from core.persistence.study_file import serialize_study
from core.reporting.renderers.html_report import render_report
from core.reporting.study_decisions import make_decision_table
from core.study.param_ranges import PARAM_RANGES
from core.study.recipes import RECIPES, build_training_config
from core.study.recovery import export_study, get_study_spec, infer_training_spec
from tests.support.studies import SINGLE_PROCESS, make_clinical_frame, make_table
from tests.test_documentation import extract_code_blocks

RELEASE_DIRECTORY = Path(__file__).parents[1] / "persistence/format_1/release"
SPEC = StudySpec(
    outcome=OutcomeSpec("outcome", ("yes",), "relapse"),
    cohort=CohortDecisions(
        excluded_features=("cholesterol",),
        allowed_features=("record_id",),
        forced_features=("smoking",),
        patient_column="",
        remove_duplicates=True,
    ),
    training=TrainingSpec(
        classifier="logistic",
        budget=30,
        outer_fold_count=2,
        inner_fold_count=3,
        seed=7,
        max_features=3,
        params={"penalty": 2.5},
        clinical_tests=(ClinicalTest("Blood panel", 12.5, ("marker",)),),
    ),
    read=ReadOptions(
        separator=",",
        corrections={"age": Correction(unit="years", missing_codes=(), possible=(None, 85.5))},
    ),
)


@pytest.fixture(scope="module")
def frame():
    return make_clinical_frame(150).assign(record_id=range(150))


@pytest.fixture(scope="module")
def model(frame):
    return run_study(frame, SPEC, execution=SINGLE_PROCESS).model


@pytest.mark.parametrize("spec", [SPEC, StudySpec()])
def test_toml_round_trip_preserves_every_field(spec):
    assert load_study(serialize_study(spec, "A note\nin two lines").encode()) == spec


def test_cell_values_need_no_quotes():
    spec = load_study(b"outcome.events = [1, 2.5]\nread.corrections.age.missing_codes = [999]")
    assert spec.outcome.events == ("1", "2.5")
    assert spec.read.corrections["age"].missing_codes == ("999",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jobs = 4", "unknown key 'jobs'"),
        ("[training]\nbugdet = 4", "unknown key 'training.bugdet'; expected budget"),
        ("[read.corrections.age]\nunits = 'y'", "unknown key 'read.corrections.age.units'"),
        ("training.tests = [{name='a', cost=1, predictors=[], x=1}]", "'training.tests.x'"),
        ("[training]\nseed = 'one'", "training.seed"),
        ("[read.corrections.age]\npossible = [9, 1]", r"“age” \(9\) is above"),
        ("[read.corrections.age]\npossible = [nan, 1]", "“age” must be finite"),
        ("[read.corrections.age]\ndecimal = 'comma'", "decimal mark of “age”"),
        ("version = 2", "version 2"),
        ("[training", "not valid TOML"),
    ],
)
def test_invalid_study_file_is_refused_by_name(text, cause):
    with pytest.raises(RiskSwarmError, match=cause):
        load_study(text.encode())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"outcome": OutcomeSpec()}, "no outcome"),
        ({"read": ReadOptions(corrections={"aeg": Correction(unit="y")})}, "corrects “aeg”"),
        ({"cohort": CohortDecisions(excluded_features=("aeg",))}, "no column “aeg”"),
        ({"cohort": CohortDecisions(forced_features=("record_id",))}, "audit left it out"),
        ({"training": TrainingSpec(clinical_tests=(ClinicalTest("a", 1, ("x",)),))}, "column “x”"),
        ({"training": TrainingSpec(outer_fold_count=1)}, "'outer_folds' must be between 2"),
        ({"training": TrainingSpec(budget=1.5)}, "budget"),
        ({"version": 0}, "version 0"),
    ],
)
def test_spec_that_does_not_fit_the_table_is_refused(frame, changes, cause):
    with pytest.raises(RiskSwarmError, match=cause):
        run_study(frame, replace(SPEC, **changes))


def test_table_that_was_read_without_the_corrections_is_refused(frame):
    with pytest.raises(RiskSwarmError, match="read with options other than"):
        run_study(make_table(frame), SPEC)


@pytest.mark.parametrize("classifier", CLASSIFIER_NAMES)
def test_every_param_has_a_range_that_is_enforced(classifier):
    def resolve_param(name, value):
        training = TrainingSpec(classifier=classifier, params={name: value})
        return build_training_config(training).params[name]

    model = get_classifier(classifier)
    for name, default in model.defaults.items():
        limits, space = PARAM_RANGES[name], model.space.get(name)
        for value in [np.float64(default), *([space.decode(0), space.decode(1)] if space else [])]:
            assert resolve_param(name, value) == value
        fractions = [limits.low + 0.5] if limits.is_integer else []
        for value in [nan, inf, -inf, limits.low - 1, limits.high + 1, *fractions]:
            with pytest.raises(RiskSwarmError, match=f"'{name}' of '{classifier}' must be"):
                resolve_param(name, value)
    with pytest.raises(RiskSwarmError, match="no parameter 'size'"):
        resolve_param("size", 1)


@pytest.mark.parametrize(
    ("classifier", "params"), [("knn", {"neighbours": 0}), ("logistic", {"penalty": nan})]
)
def test_estimator_refuses_invalid_params(frame, classifier, params):
    with pytest.raises(RiskSwarmError, match=next(iter(params))):
        RiskClassifier(classifier=classifier, params=params).fit(frame[["age"]], frame.outcome)


def test_overlapping_fits_leave_the_environment_unchanged(frame, monkeypatch):
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)
    expected, estimator = dict(os.environ), {"classifier": "logistic", "budget": 30}

    def fit_estimator(seed):
        RiskClassifier(random_state=seed, **estimator).fit(frame[["age", "marker"]], frame.outcome)
        return dict(os.environ)

    during_study = []
    with ThreadPoolExecutor(3) as executor:
        after_fits = executor.map(fit_estimator, range(6))
        run_study(frame, SPEC, lambda _: during_study.append(dict(os.environ)), SINGLE_PROCESS)
    assert during_study
    assert all(actual == expected for actual in [*during_study, *after_fits, dict(os.environ)])


def test_spec_is_a_separate_archive_member(model):
    content = serialize_model(model)
    assert load_model(content).spec == SPEC
    assert b"cholesterol" not in zipfile.ZipFile(io.BytesIO(content)).read("model.json")

    members = unpack_archive(content)
    newer = load_model(pack_archive(members | {"study.json": b'{"version": 2, "new": 1}'}))
    assert newer.spec is None
    with pytest.raises(RiskSwarmError, match="its study cannot be read"):
        load_model(pack_archive(members | {"study.json": b"[]"}))


def test_report_lists_every_decision(model):
    choices = {row["Decision"]: row["Choice"] for row in make_decision_table(model).rows}
    assert choices.items() >= {
        "Reading the file": "separator: ','",
        "Correction to age": "unit: years; missing codes: None; lowest possible: none; "
        "highest possible: 85.5",
        "Values counted as the event": "yes",
        "Columns excluded by the investigator": "cholesterol",
        "Columns allowed despite the audit": "record_id",
        "Predictors always included": "smoking",
        "Patient identifier": "None: every row is a different patient",
        "Copied rows": "Removed",
        "Limit on predictors": "3",
        "Cost of Blood panel": "12.5, for marker",
        "Fixed hyperparameters": "penalty: 2.5",
        "Folds": "2 outer, 3 inner",
        "Random seed": "7",
    }.items()  # fmt: skip
    assert "cholesterol" in render_report(model)
    assert "reconstructed" not in export_study(model)


def test_released_model_reconstructs_its_study_and_says_so():
    model = load_model(RELEASE_DIRECTORY / "library/checked.riskmodel")
    spec = get_study_spec(model)
    cohort = build_cohort(
        read_table(RELEASE_DIRECTORY / "clinic.csv", options=spec.read), spec.to_cohort_spec()
    )
    assert set(cohort.names) == {*model.development.candidates, "score"}  # Removed by hand.
    assert (cohort.outcome, cohort.row_count) == (model.outcome, model.source.row_count)
    assert build_training_config(spec.training, spec.cohort.forced_features) == model.config
    assert load_study(export_study(model).encode()) == spec
    assert "reconstructed" in export_study(model)
    assert "reconstructed" in make_decision_table(model).caption


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("changes", [{}, {"classifier": "forest", "selector": "gsa", "budget": 50}])
def test_training_settings_are_recovered_from_a_config(recipe, changes):
    config = build_training_config(TrainingSpec(recipe, **changes))
    assert build_training_config(infer_training_spec(config)) == config


def test_study_file_in_the_manual_runs():
    [text] = [
        block
        for block in extract_code_blocks("docs/command-line.md", "toml")
        if "[training]" in block
    ]
    spec = load_study(text.encode())
    table = read_table(read_example_bytes("cleveland"), options=spec.read)
    spec = replace(spec, training=replace(spec.training, budget=30, outer_fold_count=2))
    model = run_study(table, spec, execution=SINGLE_PROCESS).model
    assert (model.predictors[0].name, model.outcome.label) == ("age", "heart disease")
