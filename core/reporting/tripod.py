"""Map each TRIPOD+AI item to a report section (Collins et al., BMJ 2024;385:e078378)."""

from dataclasses import dataclass

from ..model.record import ModelRecord


@dataclass(frozen=True)
class TripodItem:
    number: str
    topic: str
    answer: str = ""  # A section of the report, or a short statement.
    for_author: bool = True  # Whether the item needs input from the study's authors.


def make_tripod_items(model: ModelRecord) -> list[TripodItem]:
    updated = "Methods; Performance" if model.recalibration else "No updating was done"
    is_external = bool(model.recalibration or model.external_validations)
    subgroups = "Subgroups" if model.evidence.subgroups else ""
    performance = f"Performance; {subgroups}".strip("; ")
    cohorts = "" if is_external else "Same cohort"
    imbalance = "Methods" if model.config.prevalence else "No resampling or weighting"
    return [
        TripodItem("1", "Title"),
        TripodItem("2", "Abstract"),
        TripodItem("3a", "Clinical context and rationale"),
        TripodItem("3b", "Target population, purpose and users"),
        TripodItem("3c", "Known health inequalities"),
        TripodItem("4", "Objectives"),
        TripodItem("5a", "Sources of data", "Provenance names the file"),
        TripodItem("5b", "Dates of the data"),
        TripodItem("6a", "Setting and centres"),
        TripodItem("6b", "Eligibility"),
        TripodItem("6c", "Treatments received"),
        TripodItem("7", "Preparation and checking of data", "Patients (audit); Methods"),
        TripodItem("8a", "Outcome and time horizon", "Methods gives its coding"),
        TripodItem("8b", "Who assessed the outcome"),
        TripodItem("8c", "Blinding of outcome assessment"),
        TripodItem("9a", "Choice of candidate predictors", "Patients (audit); Methods"),
        TripodItem("9b", "How and when predictors were measured", "The model lists them"),
        TripodItem("9c", "Who assessed the predictors"),
        TripodItem("10", "Sample size", "Patients"),
        TripodItem("11", "Missing data", "Patients; Methods", False),
        TripodItem("12a", "Use and partition of the data", "Methods", False),
        TripodItem("12b", "Handling of predictors", "Methods", False),
        TripodItem("12c", "Type of model and how it was built", "Methods; give the rationale"),
        TripodItem("12d", "Handling of differences between centres"),
        TripodItem("12e", "Measures of performance", "Methods; Performance", False),
        TripodItem("12f", "Methods of model updating", updated, False),
        TripodItem("12g", "How predictions were calculated", "The model", False),
        TripodItem("13", "Class imbalance", imbalance, False),
        TripodItem("14", "Fairness", subgroups),
        TripodItem("15", "Model output and thresholds", "Threshold", False),
        TripodItem("16", "Training against evaluation data", cohorts, is_external),
        TripodItem("17", "Ethical approval and consent"),
        TripodItem("18a", "Funding"),
        TripodItem("18b", "Conflicts of interest"),
        TripodItem("18c", "Protocol"),
        TripodItem("18d", "Registration"),
        TripodItem("18e", "Data sharing"),
        TripodItem("18f", "Code sharing", "Provenance gives versions and seed"),
        TripodItem("19", "Patient and public involvement"),
        TripodItem("20a", "Flow of participants", "Patients"),
        TripodItem("20b", "Characteristics of participants", "Patients (Table 1)"),
        TripodItem("20c", "Comparison of the two cohorts", cohorts, is_external),
        TripodItem("21", "Patients and events in each analysis", "Summary; Methods", False),
        TripodItem("22", "Full model specification", "The model; state the terms of reuse"),
        TripodItem("23a", "Performance, with intervals", performance, False),
        TripodItem("23b", "Performance across centres"),
        TripodItem("24", "Results of model updating", updated, False),
        TripodItem("25", "Interpretation"),
        TripodItem("26", "Limitations"),
        TripodItem("27a", "Poor or missing inputs in use", "The model", False),
        TripodItem("27b", "Expertise that users need"),
        TripodItem("27c", "Next steps"),
    ]
