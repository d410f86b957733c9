from copy import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import UNSET

from core import RiskSwarmError, TrainingSpec, load_model
from core.data.cohort import build_cohort
from core.model.overlap_sketch import build_sketches, estimate_overlap
from core.persistence.storage import serialize_model
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.validation.external import validate_externally
from core.validation.recalibration import recalibrate_model
from tests.support.studies import (
    COHORT_SPEC,
    SINGLE_PROCESS,
    get_clinical_study,
    make_clinical_frame,
    make_table,
)

OVERLAP_MESSAGE = "not an external validation"


def list_finding_kinds(model, frame):
    return [finding.kind for finding in validate_externally(model, make_table(frame)).findings]


def get_key_values(sketch, frame):
    return frame[[column.name for column in sketch.columns]].to_numpy(float)


def test_half_of_all_other_patients_match_the_sketch():
    [sketch] = get_clinical_study().model.overlap_sketches
    assert np.unpackbits(np.frombuffer(sketch.bits, np.uint8)).mean() == pytest.approx(
        0.5, abs=0.04
    )
    assert estimate_overlap(sketch, get_key_values(sketch, make_clinical_frame()[:5])) is None


@pytest.mark.parametrize("seen_count", [0, 120, 280, 400])
def test_estimate_is_close_to_the_true_fraction(seen_count):
    [sketch] = get_clinical_study().model.overlap_sketches
    frame = pd.concat(
        [make_clinical_frame()[:seen_count], make_clinical_frame(400 - seen_count, 1)]
    )
    estimate = estimate_overlap(sketch, get_key_values(sketch, frame))
    assert estimate.fraction == pytest.approx(seen_count / 400, abs=0.1)
    assert estimate.is_significant == (seen_count > 0)


def test_patients_who_coincide_by_chance_are_not_an_overlap():
    def make_coarse_frame(row_count, seed):
        return make_clinical_frame(row_count, seed).round(0).drop(columns="smoking")

    cohort = build_cohort(make_table(make_coarse_frame(800, 0)), COHORT_SPEC)
    [sketch] = build_sketches(cohort, cohort.predictors, cohort.dataset.values)
    assert sketch.coincidence_rate > 0.05
    for seed in range(1, 21):
        values = get_key_values(sketch, make_coarse_frame(3000, seed))
        assert not estimate_overlap(sketch, values).is_significant


def test_part_of_the_training_table_is_refused_after_resaving_and_reordering():
    model = load_model(serialize_model(get_clinical_study().model))
    part = make_clinical_frame().sample(frac=0.6, random_state=0).iloc[:, ::-1]
    resaved = part.assign(marker=part.marker.astype("float32").astype(float))
    with pytest.raises(RiskSwarmError, match=rf"{OVERLAP_MESSAGE}.* 100%"):
        list_finding_kinds(model, resaved)


def test_other_columns_distinguish_patients_when_the_predictors_do_not():
    frame, other = (make_clinical_frame(seed=seed).round({"age": 0}) for seed in (0, 1))
    config = build_training_config(
        TrainingSpec(classifier="logistic", max_features=1, budget=20, outer_fold_count=2)
    )
    cohort = build_cohort(make_table(frame), COHORT_SPEC)
    model = run_cohort_study(
        cohort, replace(config, forced_features=("age",)), execution=SINGLE_PROCESS
    ).model
    assert [column.name for column in model.predictors] == ["age"]
    with pytest.raises(RiskSwarmError, match=OVERLAP_MESSAGE):
        list_finding_kinds(model, frame[1:])
    assert list_finding_kinds(model, other) == []
    assert "overlap_unchecked" in list_finding_kinds(model, frame[["age", "outcome"]][1:])


def test_recalibrated_model_recognizes_both_cohorts():
    second = make_clinical_frame(seed=1)
    model = recalibrate_model(validate_externally(get_clinical_study().model, make_table(second)))
    for frame in (make_clinical_frame(), second):
        with pytest.raises(RiskSwarmError, match=OVERLAP_MESSAGE):
            list_finding_kinds(model, frame[1:])
    assert list_finding_kinds(model, make_clinical_frame(seed=2)) == []


def test_model_without_a_sketch_says_that_overlap_was_not_checked():
    model = replace(get_clinical_study().model, overlap_sketches=UNSET)
    assert list_finding_kinds(model, make_clinical_frame()[1:]) == ["overlap_unchecked"]
