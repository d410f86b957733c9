import numpy as np
import pytest

from core.data.examples import load_example
from core.persistence.storage import load_model
from models.build_heart_model import MODEL_PATH, build_heart_model


@pytest.fixture(scope="module")
def shipped():
    return load_model(MODEL_PATH)


def test_shipped_model_matches_rebuilt_model(shipped):
    rebuilt, patients = build_heart_model(), load_example("cleveland")[0]
    message = "Rebuild it with: python -m models.build_heart_model"
    assert (shipped.predictors, shipped.config) == (rebuilt.predictors, rebuilt.config), message
    before, after = (m.assess(patients).drop(columns="warnings") for m in (shipped, rebuilt))
    assert all(trace.swarm for trace in shipped.development.convergence), message
    # Floating-point rounding varies by CPU and can break ties between tree splits differently.
    np.testing.assert_allclose(before, after, atol=0.01, err_msg=message)
    aucs = [model.evidence.metrics["auc"].estimate for model in (shipped, rebuilt)]
    assert aucs[0] == pytest.approx(aucs[1], abs=0.002), message


def test_shipped_model_has_no_patient_rows_and_validates_in_hungary(shipped):
    hungary = shipped.external_validations[0]
    assert not shipped.stores_training_rows
    assert (hungary.row_count, hungary.event_count) == (294, 106)
    assert hungary.auc.estimate >= 0.85
