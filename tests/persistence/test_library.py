import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from functools import partial
from pathlib import Path

import pytest

from core.errors import RiskSwarmError
from core.model.risk_model import generate_model_id
from core.persistence.filesystem import get_data_directory, get_library_directory
from core.persistence.library import SHIPPED_MODEL_ID, ModelLibrary, load_shipped_model
from core.persistence.storage import load_model, serialize_model
from tests.support.studies import get_clinical_study, get_heart_study, make_clinical_frame


@pytest.fixture(params=["folder", "memory"])
def library(request):
    return ModelLibrary(get_library_directory(None) if request.param == "folder" else None)


def save_run(library, study=None, **changes):
    study = study or get_clinical_study()
    config = replace(study.model.config, **changes)
    return library.save_run(
        replace(study.model, id=generate_model_id(), config=config), study.cohort
    )


def list_model_names(library):
    return sorted(entry.record.name for entry in library.list_entries())


def test_saved_run_persists_across_library_instances():
    model = save_run(ModelLibrary(get_library_directory(None)))
    reopened = ModelLibrary(get_library_directory(None)).open_model(model.id)
    assert (
        reopened.risk(make_clinical_frame(5)).tolist()
        == model.risk(make_clinical_frame(5)).tolist()
    )


def test_in_memory_library_writes_no_files():
    library = ModelLibrary(None)
    save_run(library)
    assert len(library.list_entries()) == 1
    assert not get_data_directory().exists()


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps permissions in ACLs")
def test_library_files_are_owner_only_and_isolated_per_user():
    save_run(ModelLibrary(get_library_directory("../someone")))
    paths = [get_data_directory(), *get_data_directory().rglob("*")]
    assert sum(path.is_file() for path in paths) == 3  # The model, its trial and the lock.
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
    assert ModelLibrary(get_library_directory("someone")).list_entries() == []


def test_runs_get_distinct_names_and_can_be_renamed_and_deleted(library):
    first, second = save_run(library), save_run(library)
    assert list_model_names(library) == [first.name, f"{first.name} (2)"]
    library.rename_model(first.id, "  ../Ward  7 ")
    library.delete_model(second.id)
    assert list_model_names(library) == ["../Ward 7"]
    with pytest.raises(RiskSwarmError, match="no longer"):
        library.open_model(second.id)
    with pytest.raises(RiskSwarmError, match="name"):
        library.rename_model(first.id, " ")


def test_an_import_never_overwrites_a_model(library):
    model = save_run(library)
    imported = library.import_file(serialize_model(replace(model, threshold=0.123)))
    assert library.open_model(model.id).threshold == model.threshold
    assert library.open_model(imported.id).threshold == 0.123


def test_export_of_patient_rows_requires_confirmation(library):
    logistic, knn = save_run(library), save_run(library, get_clinical_study("knn"))
    assert load_model(library.export_model(logistic.id)).name == logistic.name
    with pytest.raises(RiskSwarmError, match="patients' rows"):
        library.export_model(knn.id)
    assert load_model(library.export_model(knn.id, allow_patient_rows=True)).stores_training_rows


def test_configuration_count_is_per_cohort_and_includes_deleted_models(library):
    first = save_run(library)
    library.delete_model(first.id)
    models = [
        first,
        save_run(library),
        save_run(library, seed=1),
        save_run(library, get_heart_study()),
    ]
    assert [model.configuration_count for model in models] == [1, 1, 2, 1]


def test_corrupt_file_is_listed_after_valid_entries():
    library = ModelLibrary(get_library_directory(None))
    model = save_run(library)
    (get_library_directory(None) / "broken.riskmodel").write_bytes(serialize_model(model)[:500])
    valid, corrupt = library.list_entries()
    assert (valid.id, corrupt.record) == (model.id, None)
    assert "damaged" in corrupt.error_message
    library.delete_model(corrupt.id)
    assert len(library.list_entries()) == 1


def test_model_id_with_path_traversal_is_rejected(library):
    with pytest.raises(RiskSwarmError, match="id"):
        library.add_model(replace(get_clinical_study().model, id="../outside"))


def test_only_stale_temporary_files_are_removed():
    directory = get_library_directory(None)
    save_run(ModelLibrary(directory))
    stale, in_progress = directory / ".old.part", directory / ".new.part"
    for temporary_path in (stale, in_progress):
        temporary_path.write_bytes(b"half a model")
    os.utime(stale, (0, 0))
    assert len(ModelLibrary(directory).list_entries()) == 1
    assert list(directory.glob("*.part")) == [in_progress]


def set_threshold(threshold):
    return partial(replace, threshold=threshold)


def increment_count(library, model_id):
    for _ in range(5):
        library.update_model(
            model_id, lambda m: replace(m, configuration_count=m.configuration_count + 1)
        )


def test_concurrent_edits_in_threads_lose_no_update(library):
    model = save_run(library)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment_count, [library] * 4, [model.id] * 4))
    assert library.open_model(model.id).configuration_count == 21


def test_edit_waits_for_another_process_and_keeps_its_change():
    directory = get_library_directory(None)
    library = ModelLibrary(directory)
    model = save_run(library)
    renamed_path = directory.with_name("renamed")
    renamed_path.write_bytes(serialize_model(replace(model, name="Renamed elsewhere")))
    script = (
        "import pathlib, sys, time; from core.persistence.filesystem import lock_directory\n"
        "source, target = map(pathlib.Path, sys.argv[1:])\n"
        "with lock_directory(target.parent):\n"
        "    print(flush=True); time.sleep(0.5); source.replace(target)"
    )
    command = [sys.executable, "-c", script, renamed_path, directory / f"{model.id}.riskmodel"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        library.update_model(model.id, set_threshold(0.225))
    stored = library.open_model(model.id)
    assert (stored.name, stored.threshold) == ("Renamed elsewhere", 0.225)


def test_edit_to_a_deleted_model_is_refused(library):
    model = save_run(library)
    library.delete_model(model.id)
    with pytest.raises(RiskSwarmError, match="no longer in the library"):
        library.update_model(model.id, set_threshold(0.2))
    with pytest.raises(RiskSwarmError, match="no longer in the library"):
        library.save_pending(model.id)
    assert library.list_entries() == []


def test_names_are_unique_under_concurrent_imports_and_rename():
    content, directory = serialize_model(get_clinical_study().model), get_library_directory(None)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: ModelLibrary(directory).import_file(content), range(4)))
    library = ModelLibrary(directory)
    assert len(set(list_model_names(library))) == 4
    for name in (models[1].name, load_shipped_model().name):
        with pytest.raises(RiskSwarmError, match="already has that name"):
            library.rename_model(models[0].id, name)
    assert library.rename_model(models[0].id, models[0].name).name == models[0].name


def test_edits_to_the_shipped_model_go_to_one_copy_until_it_is_selected_again(library):
    shipped = library.open_model(SHIPPED_MODEL_ID)
    edits = [set_threshold(0.225), partial(replace, external_validations=[])]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(partial(library.update_model, SHIPPED_MODEL_ID), edits))
    [entry] = library.list_entries()
    assert (entry.record.threshold, entry.record.external_validations) == (0.225, [])
    assert library.open_model(SHIPPED_MODEL_ID).threshold == shipped.threshold != 0.225
    library.select_model(SHIPPED_MODEL_ID)
    assert library.update_model(SHIPPED_MODEL_ID, set_threshold(0.3)).id != entry.id
    assert library.open_model(entry.id).threshold == 0.225


def test_opened_model_is_cached_until_its_file_changes():
    library, other = (ModelLibrary(get_library_directory(None)) for _ in range(2))
    model = save_run(library)
    assert library.open_model(model.id) is library.open_model(model.id)
    other.update_model(model.id, set_threshold(0.225))
    assert library.open_model(model.id).threshold == 0.225


def test_model_whose_save_failed_can_be_edited_exported_and_saved_later(monkeypatch):
    def raise_enospc(*args):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    library, study = ModelLibrary(get_library_directory(None)), get_clinical_study()
    model_id = study.model.id
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_enospc)
        with pytest.raises(RiskSwarmError, match="No space left"):
            library.save_run(study.model, study.cohort)
        library.select_model(model_id)
        library.update_model(model_id, set_threshold(0.225))
        assert library.get_selected_id() == model_id
        assert load_model(library.export_model(model_id)).threshold == 0.225
    library.save_pending(model_id)
    reopened = ModelLibrary(get_library_directory(None))
    assert (reopened.open_model(model_id).threshold, reopened.get_selected_id()) == (
        0.225,
        model_id,
    )
    assert save_run(reopened, seed=1).configuration_count == 2


def test_corrupt_selection_file_selects_the_shipped_model():
    library = ModelLibrary(get_library_directory(None))
    library.select_model(save_run(library).id)
    (get_library_directory(None) / "selection.json").write_bytes(b"{\xff")
    assert library.get_selected_id() == SHIPPED_MODEL_ID
