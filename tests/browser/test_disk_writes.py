"""Audit every file that the server, worker and process pool open for writing."""

import os
import zipfile
from pathlib import Path

from pages.parts.server.launch_token import KEY_FILE_NAME

ROOT = Path(__file__).parents[2]
PATIENT_NAME = "Zebedee"

# Python imports this at the start of every process. Temporary files are seen even if unlinked.
AUDIT_HOOK_SOURCE = """
import os, sys, tempfile

tempfile.tempdir = os.path.dirname(__file__)  # Otherwise tempfile writes a file to find one.
log = open(os.path.join(tempfile.tempdir, f"{os.getpid()}.writes"), "a", buffering=1)

def note(event, args):
    if event == "open" and not isinstance(args[0], int) and args[2] & (os.O_WRONLY | os.O_RDWR):
        print(os.fsdecode(args[0]), file=log)

sys.addaudithook(note)
"""


def write_large_table(path):
    """Exceed the 1 MB threshold above which Starlette spools uploads to disk."""
    header, *rows = (ROOT / "core/data/examples/hepatitis.csv").read_text().splitlines()
    named_rows = [f"{PATIENT_NAME} {n:015000},{row}" for n, row in enumerate(rows)]
    path.write_text("\n".join([f"name,{header}", *named_rows]))
    assert path.stat().st_size > 2e6
    return path


def test_upload_is_not_written_to_disk_and_saved_files_are_owner_only(
    start_server, open_browser, tmp_path
):
    audit_directory = tmp_path / "audit"
    audit_directory.mkdir()
    (audit_directory / "sitecustomize.py").write_text(AUDIT_HOOK_SOURCE)
    server = start_server(env={"PYTHONPATH": str(audit_directory)})
    app = open_browser(server)
    app.open_table(write_large_table(tmp_path / "patients.csv"), "class", "1")
    app.select_option("(classifier)", "Logistic")
    app.train_model()

    logs = list(audit_directory.glob("*.writes"))
    assert len(logs) >= 2
    written = {line for log in logs for line in log.read_text().splitlines()}
    saved = {path for path in written if Path(path).is_relative_to(server.data_directory)}
    assert saved
    assert {path for path in written - saved if "__pycache__" not in path} <= {os.devnull}

    assert PATIENT_NAME not in server.log_path.read_text()
    assert list(server.data_directory.rglob("*.riskmodel"))
    for path in [server.data_directory, *server.data_directory.rglob("*")]:
        if os.name == "posix":
            assert path.stat().st_mode & 0o077 == 0, path
        if path.suffix == ".riskmodel":
            with zipfile.ZipFile(path) as model:
                assert not any(
                    PATIENT_NAME.encode() in model.read(name) for name in model.namelist()
                )
        elif path.name == "selection.json":
            assert PATIENT_NAME not in path.read_text()
        elif path.is_file() and path.name != KEY_FILE_NAME:
            assert path.read_bytes() == b"", path
