from copy import replace

import msgspec
import pytest

from core.data.examples import load_example
from core.persistence.library import load_shipped_model
from core.persistence.storage import load_model, serialize_model
from core.validation.external import validate_externally
from tests.support.studies import get_clinical_study, make_clinical_frame, make_table


@pytest.fixture(scope="module")
def validations():
    """The validations of one model on two different files named clinic.csv."""
    tables = [make_table(make_clinical_frame(120, seed=seed)) for seed in (1, 2)]
    return [validate_externally(get_clinical_study().model, table) for table in tables]


def test_different_files_of_one_name_are_both_kept_and_a_repeat_adds_nothing(validations):
    first, second = validations
    model = load_model(serialize_model(second.record_check(first.record_check(first.model))))
    checks = model.external_validations
    assert [(check.cohort_name, check.auc) for check in checks] == [
        ("clinic.csv", first.evidence.metrics["auc"]),
        ("clinic.csv (2)", second.evidence.metrics["auc"]),
    ]
    assert first.record_check(second.record_check(model)).external_validations == checks


def test_check_without_a_digest_is_matched_by_its_results(validations):
    first, second = validations
    [check] = first.record_check(first.model).external_validations
    released_checks = [replace(check, table_digest=msgspec.UNSET)]
    model = replace(first.model, external_validations=released_checks)
    assert first.record_check(model).external_validations == released_checks
    assert len(second.record_check(model).external_validations) == 2


def test_shipped_model_already_holds_its_hungarian_check():
    model = load_shipped_model()
    validation = validate_externally(model, load_example("hungary")[0])
    assert validation.record_check(model).external_validations == model.external_validations
