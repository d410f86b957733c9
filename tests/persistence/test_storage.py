import errno
import io
import json
import os
import pickle
import stat
import zipfile
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import RiskSwarmError
from core.model.explanation import explain_prediction
from core.model.scoring import score_table
from core.persistence import archive
from core.persistence.storage import load_model, load_record, save_model, serialize_model
from core.reporting.renderers.patient_sheet import PatientSheet
from tests.persistence.test_format_1 import FIXTURE_DIRECTORY, FIXTURE_NAMES
from tests.support.studies import get_clinical_study, make_clinical_frame, make_table

PATIENTS = make_table(make_clinical_frame(6, seed=5))
DETERMINISTIC = settings(derandomize=True, database=None, deadline=None, max_examples=200)
TREE_MODEL_BYTES = (FIXTURE_DIRECTORY / "tree.riskmodel").read_bytes()


@pytest.fixture(scope="module")
def model():
    return get_clinical_study().model


def encode_npy(array):
    content = io.BytesIO()
    np.save(content, array, allow_pickle=True)
    return content.getvalue()


def replace_members(content, changes):
    """Replace archive members without updating the manifest's checksums."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name, member in ({n: old.read(n) for n in old.namelist()} | changes).items():
            new.writestr(name, member)
    return buffer.getvalue()


def test_a_saved_model_reopens_with_the_same_record_and_risks(model, tmp_path):
    save_model(model, tmp_path / "m.riskmodel")
    reopened = load_model(str(tmp_path / "m.riskmodel"))
    assert reopened.assess(PATIENTS).equals(model.assess(PATIENTS))
    assert (reopened.evidence, reopened.cohort) == (model.evidence, model.cohort)
    assert (reopened.config, reopened.development) == (model.config, model.development)


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps permissions in ACLs")
def test_only_the_owner_can_read_a_saved_model(model, tmp_path):
    path = tmp_path / "m.riskmodel"
    path.touch(0o666)
    save_model(model, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_full_disk_preserves_existing_file_and_leaves_no_temporary_file(
    model, tmp_path, monkeypatch
):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "m.riskmodel"
    path.write_bytes(TREE_MODEL_BYTES)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(RiskSwarmError, match="No space left"):
        save_model(model, path)
    assert path.read_bytes() == TREE_MODEL_BYTES
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("classifier", "holds"), [("logistic", False), ("knn", True)])
def test_stores_training_rows_matches_stored_arrays(classifier, holds):
    study = get_clinical_study(classifier)
    members = archive.unpack_archive(serialize_model(study.model))
    lengths = {len(np.load(io.BytesIO(m))) for n, m in members.items() if n.startswith("fits/0/")}
    assert study.model.stores_training_rows == holds == (study.cohort.row_count in lengths)


def test_held_out_risks_are_not_serialized():
    study = get_clinical_study()
    members = archive.unpack_archive(serialize_model(study.model))
    risk_texts = {f"{risk:.7f}"[:-1] for risk in study.validation.predictions.risk}
    assert sum(risk.encode() in members["model.json"] for risk in risk_texts) < len(risk_texts) / 20
    content = b"".join(members.values())
    # Control: stored arrays can be found by their bytes.
    assert study.model.pipeline.state["coefficients"].tobytes() in content
    assert not any(risk.tobytes() in content for risk in study.validation.predictions.risk)


def test_newer_format_version_is_rejected():
    newer = replace_members(
        TREE_MODEL_BYTES,
        {"manifest.json": b'{"format": 3, "anything": []}'},
    )
    with pytest.raises(RiskSwarmError, match="newer release"):
        load_model(newer)


def read_manifest(content):
    with zipfile.ZipFile(io.BytesIO(content)) as opened:
        return json.loads(opened.read("manifest.json"))


def test_unsupported_feature_is_rejected_by_name():
    members = archive.unpack_archive(TREE_MODEL_BYTES)
    supported = archive.pack_archive(members, ["split-columns"])
    assert read_manifest(supported)["format"] == 2
    assert load_model(supported).id == "tree"
    for load in (load_model, load_record):
        with pytest.raises(RiskSwarmError, match=r"lacks: image-predictors\. Update"):
            load(archive.pack_archive(members, ["split-columns", "image-predictors"]))


def test_format_1_model_is_saved_as_format_1():
    manifest = read_manifest(serialize_model(load_model(TREE_MODEL_BYTES)))
    assert manifest["format"] == 1
    assert manifest.keys() == read_manifest(TREE_MODEL_BYTES).keys()


def test_an_edited_member_fails_its_checksum():
    edited = replace_members(
        TREE_MODEL_BYTES, {"fits/0/calibration/line.npy": encode_npy(np.array([5.0, 1.0]))}
    )
    with pytest.raises(RiskSwarmError, match="checksum"):
        load_model(edited)


def test_oversized_archive_is_rejected_before_reading_members(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10_000)
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(RiskSwarmError, match="too large"):
        load_model(TREE_MODEL_BYTES)


@pytest.mark.parametrize(
    "content", [b"", b"age,sex\n1,2\n", TREE_MODEL_BYTES[:-40], pickle.dumps({})]
)
def test_non_model_file_is_rejected(content):
    with pytest.raises(RiskSwarmError, match="not a RiskSwarm model"):
        load_model(content)


def test_missing_file_error_includes_file_name(tmp_path):
    with pytest.raises(RiskSwarmError, match=r"absent\.riskmodel"):
        load_model(tmp_path / "absent.riskmodel")


def test_a_pickled_array_is_never_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    members = archive.unpack_archive(TREE_MODEL_BYTES) | {
        "fits/0/calibration/line.npy": encode_npy(np.array([Marker()]))
    }
    with pytest.raises(RiskSwarmError, match="damaged"):
        load_model(archive.pack_archive(members))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "value"), [("child", 0), ("child", 10**6), ("column", 99)])
def test_tree_with_cycle_or_out_of_range_index_is_rejected(name, value):
    members, path = archive.unpack_archive(TREE_MODEL_BYTES), f"fits/0/classifier/tree_{name}.npy"
    members[path] = encode_npy(np.full_like(np.load(io.BytesIO(members[path])), value))
    with pytest.raises(RiskSwarmError, match="trees"):
        load_model(archive.pack_archive(members))


@DETERMINISTIC
@given(st.integers(0, len(TREE_MODEL_BYTES) - 1), st.integers(0, 8), st.binary(max_size=8))
def test_corrupt_bytes_load_same_model_or_raise_riskswarm_error(start, length, inserted):
    expected = serialize_model(load_model(TREE_MODEL_BYTES))
    try:
        loaded = load_model(
            TREE_MODEL_BYTES[:start] + inserted + TREE_MODEL_BYTES[start + length :]
        )
    except RiskSwarmError:
        return
    assert serialize_model(loaded) == expected


def classify_archive(members):
    """Return "rejected" or "scored". Any error other than RiskSwarmError fails the test."""
    try:
        model = load_model(archive.pack_archive(members))
        result = score_table(model, model.read_file(FIXTURE_DIRECTORY / "patients.csv"))
    except RiskSwarmError:
        return "rejected"
    accepted = [row for row in range(len(result.risk)) if row not in result.errors]
    assert ((result.risk[accepted] > 0) & (result.risk[accepted] < 1)).all()
    if 0 not in accepted:
        return "rejected"
    sheet = PatientSheet(model, result, explain_prediction(model, result.values[0]))
    assert "Risk of" in sheet.render_html()
    return "scored"


ARRAY_CORRUPTIONS = [
    lambda a: a[:-1] if a.ndim else a[None],
    lambda a: a[..., :-1] if a.ndim else a[None],
    lambda a: np.empty((0, *a.shape[1:]), a.dtype),
    lambda a: a[None],
    lambda a: np.array(1.0),
    lambda a: a.T,
    lambda a: a.astype(float) + 0.5,
    lambda a: a.astype(np.int8),
    lambda a: a.astype(bool),
    lambda a: a.astype(str),
    lambda a: np.full(a.shape, np.nan),
    lambda a: np.full(a.shape, 1e308),
    lambda a: np.full(a.shape, -1).astype(a.dtype),
    lambda a: np.full(a.shape, 10**6).astype(a.dtype),
    np.zeros_like,
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_corrupt_array_is_usable_or_raises_riskswarm_error(name):
    intact, outcomes = archive.unpack_archive(FIXTURE_DIRECTORY / f"{name}.riskmodel"), set()
    assert classify_archive(intact) == "scored"

    @settings(DETERMINISTIC, max_examples=25)
    @given(
        st.sampled_from([path for path in intact if path.startswith("fits/0/")]),
        st.sampled_from([None, *ARRAY_CORRUPTIONS]),
    )
    def load_corrupt_archive(path, corrupt):
        members = dict(intact)
        array = np.load(io.BytesIO(members.pop(path)))
        outcomes.add(
            classify_archive(members | ({path: encode_npy(corrupt(array))} if corrupt else {}))
        )

    load_corrupt_archive()
    assert "rejected" in outcomes


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_corrupt_format_2_array_is_usable_or_raises_riskswarm_error(model):
    content = serialize_model(model)
    assert read_manifest(content)["requires"] == ["predictor-distribution", "posterior-interval"]
    intact, outcomes = archive.unpack_archive(content), Counter()
    for path in (path for path in intact if "/distribution/" in path or "/interval/" in path):
        array = np.load(io.BytesIO(intact[path]))
        for corrupt in ARRAY_CORRUPTIONS:
            outcomes[classify_archive(intact | {path: encode_npy(corrupt(array))})] += 1
    assert outcomes["rejected"] > outcomes["scored"] > 0


def iterate_json_paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value))[:4]:
            yield from iterate_json_paths(value[key], (*path, key))


RECORD = json.loads(archive.unpack_archive(TREE_MODEL_BYTES)["model.json"])
SCORING_JSON_PATHS = [
    p for p in iterate_json_paths(RECORD) if p and p[0] not in ("evidence", "development")
]
INVALID_VALUES = [None, "", "text", "category", -1, 0, 0.5, 10**30, True, [], [0], ["a", "a"], {}]


def test_corrupt_record_is_usable_or_raises_riskswarm_error():
    intact, outcomes = archive.unpack_archive(TREE_MODEL_BYTES), Counter()
    assert classify_archive(intact | {"model.json": json.dumps(RECORD).encode()}) == "scored"

    @settings(DETERMINISTIC, max_examples=400)
    @given(st.sampled_from(SCORING_JSON_PATHS), st.sampled_from(INVALID_VALUES))
    def load_corrupt_archive(path, invalid_value):
        parent = record = json.loads(intact["model.json"])
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = invalid_value
        outcomes[classify_archive(intact | {"model.json": json.dumps(record).encode()})] += 1

    load_corrupt_archive()
    # Most values have the wrong type; others, such as an empty label, leave a working model.
    assert outcomes["rejected"] > outcomes["scored"] >= 20


def test_a_record_is_read_without_the_arrays(model):
    record = load_record(
        replace_members(serialize_model(model), {"fits/0/calibration/line.npy": b""})
    )
    assert (record.name, record.predictors) == (model.name, model.predictors)
