"""Save and load `.riskmodel` files. docs/model-format.md describes the format."""

import io
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import field
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..arrays import Floats
from ..classifiers import CLASSIFIER_NAMES, get_classifier
from ..classifiers.base import ModelArrays, get_validated_array
from ..data.column import Column
from ..errors import RiskSwarmError
from ..model.inputs import validate_inputs
from ..model.marginalization import Marginalizer
from ..model.normal_scores import LatentEncoding
from ..model.pipeline import FittedPipeline
from ..model.preprocessing import Preprocessor
from ..model.profile import FeatureProfile
from ..model.record import ModelRecord
from ..model.risk_interval import ReferencePosterior
from ..model.risk_model import RiskModel, stores_training_rows
from ..model.study_spec import SPEC_VERSION, StudySpec
from .archive import make_corrupt_model_error, pack_archive, unpack_archive
from .filesystem import write_private_file
from .format_features import list_required_features
from .study_file import convert_to_spec

MODEL_SUFFIX = ".riskmodel"
_RECORD_NAME = "model.json"
_SPEC_NAME = "study.json"
_MAX_ABSOLUTE_VALUE = 1e100
# These arrays are in the predictors' own units, so any finite value is valid.
_UNBOUNDED_ARRAY = re.compile(
    r"(preparation|distribution)/(fill|donors|log_offset|centre|scale|quantiles)\.npy$"
)


class _StoredRecord(ModelRecord, frozen=True, kw_only=True):
    refit_count: int = field(name="refit_count")


def save_model(model: RiskModel, path: str | os.PathLike[str]) -> None:
    write_private_file(Path(path), serialize_model(model))


def serialize_model(model: RiskModel) -> bytes:
    stored = _StoredRecord(**_get_record_fields(model), refit_count=len(model.refits))
    members = {_RECORD_NAME: msgspec.json.encode(stored)}
    if model.spec:
        members[_SPEC_NAME] = msgspec.json.encode(model.spec)
    for fit_index, pipeline in enumerate([model.pipeline, *model.refits]):
        components = {
            "preparation": pipeline.preprocessor.to_arrays(),
            "classifier": pipeline.state,
            "calibration": {"line": np.array([pipeline.intercept, pipeline.slope], dtype=float)},
            "distribution": pipeline.marginalizer.to_arrays() if pipeline.marginalizer else {},
            "interval": pipeline.posterior.to_arrays() if pipeline.posterior else {},
        }
        for component, arrays in components.items():
            for name, array in arrays.items():
                content = io.BytesIO()
                npy.write_array(content, np.asarray(array), allow_pickle=False)
                members[f"fits/{fit_index}/{component}/{name}.npy"] = content.getvalue()
    return pack_archive(members, list_required_features(model))


def load_model(source: str | os.PathLike[str] | bytes) -> RiskModel:
    """Load a model, or raise RiskSwarmError. No code in the file is executed."""
    members = unpack_archive(source if isinstance(source, bytes) else Path(source))
    stored = _decode_record(members)
    arrays: dict[tuple[str, str], ModelArrays] = defaultdict(dict)
    for path, content in members.items():
        match path.split("/", 3):
            case ["fits", fit_index, component, name]:
                limit = np.inf if _UNBOUNDED_ARRAY.search(path) else _MAX_ABSOLUTE_VALUE
                key = name.removesuffix(".npy")
                arrays[fit_index, component][key] = _decode_array(content, limit)
    pipeline, *refits = (
        _decode_pipeline(stored, arrays, str(fit_index))
        for fit_index in range(1 + stored.refit_count)
    )
    model = RiskModel(
        **_get_record_fields(stored),
        pipeline=pipeline,
        refits=tuple(refits),
        spec=_decode_spec(members),
    )
    if model.stores_training_rows != stores_training_rows(pipeline):
        raise make_corrupt_model_error("it is wrong about whether it holds patients' rows")
    return model


def load_record(source: Path | bytes) -> ModelRecord:
    """Load only the metadata, which is much faster than `load_model`."""
    return _decode_record(unpack_archive(source, member_name=_RECORD_NAME))


def _get_record_fields(record: ModelRecord) -> dict[str, Any]:
    return {name: getattr(record, name) for name in ModelRecord.__struct_fields__}


def _decode_record(members: dict[str, bytes]) -> _StoredRecord:
    try:
        stored = msgspec.json.decode(members.get(_RECORD_NAME, b""), type=_StoredRecord)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise make_corrupt_model_error("its description cannot be read") from error
    if stored.config.classifier not in CLASSIFIER_NAMES:
        raise RiskSwarmError(
            "This model uses a classifier that this release of RiskSwarm does not have. It is "
            "damaged, or comes from a newer release."
        )
    names = {column.name for column in stored.predictors}
    if not 0 < len(names) == len(stored.predictors) == len(stored.profiles) or not all(
        map(FeatureProfile.matches_column, stored.profiles, stored.predictors, strict=True)
    ):
        raise make_corrupt_model_error("its predictors are not described consistently")
    if stored.inputs:
        try:
            validate_inputs(stored.inputs, stored.predictors)
        except RiskSwarmError as error:
            raise make_corrupt_model_error("its inputs do not define its predictors") from error
    risks = [stored.threshold, stored.average_risk, *stored.thresholds.values()]
    if stored.refit_count < 0 or not all(0 <= risk <= 1 for risk in risks):
        raise make_corrupt_model_error("a threshold or count is out of range")
    return stored


def _decode_spec(members: dict[str, bytes]) -> StudySpec | None:
    """Scoring does not need the study, so one from a newer release is skipped."""
    if _SPEC_NAME not in members:
        return None
    try:
        document = msgspec.json.decode(members[_SPEC_NAME], type=dict)
        return None if document["version"] > SPEC_VERSION else convert_to_spec(document)
    except (msgspec.DecodeError, ValueError, RecursionError, KeyError, TypeError) as error:
        raise make_corrupt_model_error("its study cannot be read") from error


def _decode_array(content: bytes, limit: float) -> NDArray[Any]:
    try:
        array = npy.read_array(io.BytesIO(content), allow_pickle=False)
    # Like zipfile, NumPy raises several exception types for a corrupt header.
    except Exception as error:
        raise make_corrupt_model_error("one of its arrays cannot be read") from error
    if array.dtype.kind not in "fi" or array.dtype.itemsize > 8:
        raise make_corrupt_model_error("one of its arrays does not hold plain numbers")
    if array.dtype.kind == "f" and np.abs(array).max(initial=0).astype(float) > limit:
        raise make_corrupt_model_error("one of its arrays holds numbers too large to compute with")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _decode_pipeline(
    record: ModelRecord, arrays: dict[tuple[str, str], ModelArrays], fit_index: str
) -> FittedPipeline:
    preprocessor = Preprocessor.from_arrays(
        arrays[fit_index, "preparation"], len(record.predictors)
    )
    state = arrays[fit_index, "classifier"]
    get_classifier(record.config.classifier).check(state, len(preprocessor.feature_indices))
    intercept, slope = get_validated_array(arrays[fit_index, "calibration"], "line", [2])
    if preprocessor.fill_values.dtype.kind != "f" or preprocessor.donors.dtype.kind != "f":
        raise make_corrupt_model_error("its values for filling gaps are not decimal numbers")
    fill_values = np.vstack([preprocessor.fill_values, preprocessor.donors]).T
    for column, codes in zip(record.predictors, fill_values, strict=True):
        _check_category_codes(column, codes)
    marginalizer = posterior = None
    if arrays[fit_index, "distribution"] or arrays[fit_index, "interval"]:
        marginalizer = Marginalizer.from_arrays(
            arrays[fit_index, "distribution"], len(record.predictors)
        )
        _check_drawn_categories(record, marginalizer.distribution.encoding)
        if arrays[fit_index, "interval"]:
            posterior = ReferencePosterior.from_arrays(
                arrays[fit_index, "interval"], len(marginalizer.distribution.mean)
            )
    line = float(intercept), float(slope)
    return FittedPipeline(
        preprocessor, record.config.classifier, state, *line, marginalizer, posterior
    )


def _check_drawn_categories(record: ModelRecord, encoding: LatentEncoding) -> None:
    """Check the code that each latent column decodes to, when it is 0 and when it is 1."""
    columns, owners = np.arange(len(encoding.levels)), encoding.feature_indices
    offsets = encoding.decode_cells(np.array([[0.0], [1.0]]), columns)
    for index, codes in zip(owners, (offsets + encoding.base_levels[owners]).T, strict=True):
        _check_category_codes(record.predictors[index], codes)


def _check_category_codes(column: Column, codes: Floats) -> None:
    if column.kind == "category" and not set(codes) <= set(range(len(column.categories))):
        raise make_corrupt_model_error("a gap would be filled with a category that does not exist")
