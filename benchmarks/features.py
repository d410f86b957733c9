"""Time every feature in the Python API, the CLI and the app, on three synthetic tables.

    python -m benchmarks.features [SHAPE...]

The shapes are small, long and wide. Training uses the default recipe.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep

import pandas as pd

from benchmarks.synthetic_data import COHORT_SPEC, SHAPES, encode_csv, make_synthetic_frame
from benchmarks.timing import print_heading, print_row, time_call, time_command
from core.data.cohort import build_cohort
from core.data.reader import convert_frame_to_table, read_table
from core.execution.parallel import ExecutionConfig, start_worker_pool
from core.jobs.worker import PRELOADED_MODULES
from core.model.explanation import explain_prediction
from core.model.risk_model import RiskModel
from core.model.scoring import score_table
from core.model.study_spec import TrainingSpec
from core.persistence.storage import load_model, save_model
from core.reporting.renderers.html_report import render_report
from core.reporting.renderers.patient_sheet import PatientSheet
from core.reporting.renderers.scored_csv import render_scored_csv
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.validation.external import validate_externally

FEATURES = (
    READ := "Read the file",
    AUDIT := "Audit",
    TRAIN := "Train, with the evidence",
    SAVE := "Save",
    OPEN := "Open",
    PATIENT := "One patient",
    BATCH := "Score as many new rows",
    VALIDATE := "Validate on them",
    REPORT := "Report",
)


def render_patient_sheet(model: RiskModel, patient: pd.DataFrame) -> str:
    """The computation that the Patient page performs."""
    inputs = patient[[column.name for column in model.predictors]]
    scored = score_table(model, convert_frame_to_table(inputs))
    return PatientSheet(model, scored, explain_prediction(model, scored.values[0])).render_html()


def time_python_api(directory: Path) -> dict[str, float]:
    seconds = {}

    def time_step[T](feature: str, function: Callable[[], T]) -> T:
        seconds[feature], result = time_call(function)
        return result

    start_worker_pool(ExecutionConfig(), libraries=PRELOADED_MODULES)
    table = time_step(READ, lambda: read_table(directory / "cohort.csv"))
    cohort = time_step(AUDIT, lambda: build_cohort(table, COHORT_SPEC))
    config = build_training_config(TrainingSpec())
    trained = time_step(TRAIN, lambda: run_cohort_study(cohort, config)).model
    time_step(SAVE, lambda: save_model(trained, directory / "model.riskmodel"))
    model = time_step(OPEN, lambda: load_model(directory / "model.riskmodel"))
    patient = table.get_raw_cells(slice(1))
    time_step(PATIENT, lambda: render_patient_sheet(model, patient))
    time_step(BATCH, lambda: render_scored_csv(model, model.read_file(directory / "new.csv")))
    time_step(VALIDATE, lambda: validate_externally(model, model.read_file(directory / "new.csv")))
    time_step(REPORT, lambda: render_report(model))
    return seconds


def time_cli(directory: Path) -> dict[str, float]:
    """Each time includes interpreter start-up and file reading."""
    cohort, new, model = (directory / name for name in ("cohort.csv", "new.csv", "model.riskmodel"))
    outcome = ("--outcome", COHORT_SPEC.outcome, "--event", *COHORT_SPEC.events)
    return {
        AUDIT: time_command("inspect", cohort, *outcome),
        TRAIN: time_command("train", cohort, *outcome, "--out", model),
        PATIENT: time_command("predict", model, directory / "one.csv"),
        BATCH: time_command("predict", model, new),
        VALIDATE: time_command("validate", model, new),
        REPORT: time_command("report", model, "--out", directory / "report.html"),
    }


def time_app(directory: Path) -> dict[str, float]:
    """From the click or the choice of a file until the page is shown."""
    from benchmarks.browser_timing import WARM_UP_SECONDS, open_browser_timer

    with open_browser_timer(directory / "home") as timer:
        app, page = timer.app, timer.page
        sleep(WARM_UP_SECONDS)
        app.click_button("Upload my table")
        timer.time_upload(READ, directory / "cohort.csv")
        with timer.time_action(AUDIT):
            timer.select_option("Outcome", COHORT_SPEC.outcome)
        with timer.time_action(AUDIT):
            timer.select_option("Which values are the event?", *COHORT_SPEC.events)
        app.navigate_to("Train")
        is_finished = "document.querySelector('.st-key-finished')"
        timer.time_click_until(TRAIN, ".st-key-train button", is_finished)
        app.navigate_to("Library")
        timer.time_click(OPEN, "Open")
        timer.time_download(REPORT, "Download the report")
        app.navigate_to("Patient")
        for textbox in page.get_by_role("textbox").all():
            textbox.fill("50")
        page.keyboard.press("Tab")
        app.wait_until_idle()
        timer.time_click(PATIENT, "Calculate risk")
        app.navigate_to("Batch")
        timer.time_upload(BATCH, directory / "new.csv")
        timer.time_download(BATCH, "Download the scored table")
        app.navigate_to("Validate")
        timer.time_upload(VALIDATE, directory / "new.csv")
    return {feature: sum(durations) for feature, durations in timer.seconds.items()}


def main() -> None:
    for shape in sys.argv[1:] or SHAPES:
        with TemporaryDirectory() as name:
            directory, (row_count, feature_count) = Path(name), SHAPES[shape]
            cohort, new = (make_synthetic_frame(row_count, feature_count, seed) for seed in (0, 1))
            for stem, table in {"cohort": cohort, "new": new, "one": new.head(1)}.items():
                (directory / f"{stem}.csv").write_bytes(encode_csv(table))
            timings = [interface(directory) for interface in (time_python_api, time_cli, time_app)]
        title = f"Seconds, {row_count:,} × {feature_count:,}"
        print_heading(title, "Python", "Command line", "App")
        for feature in FEATURES:
            cells = [f"{seconds[feature]:.2f}" if feature in seconds else "" for seconds in timings]
            print_row(feature, *cells)


if __name__ == "__main__":
    main()
