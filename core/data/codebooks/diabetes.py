"""The Pima Indians diabetes data, in which 0 encodes a missing measurement."""

from .codebook import Codebook, define_category, define_number, enumerate_labels

DIABETES = Codebook(
    "Pima Indians diabetes",
    (
        define_number("pregnancies", "Pregnancies", "", (1, 7), (0, 30)),
        define_number("glucose", "Two-hour plasma glucose", "mg/dL", (95, 150), (2, 3000)),
        define_number("blood_pressure", "Diastolic pressure", "mmHg", (60, 85), (10, 250)),
        define_number("skin_thickness", "Triceps skin fold", "mm", (20, 40), (1, 120)),
        define_number("insulin", "Two-hour serum insulin", "µU/mL", (70, 220), (1, 3000)),
        define_number("bmi", "Body mass index", "kg/m²", (26, 40), (7, 200)),
        define_number("pedigree", "Diabetes pedigree function", "", (0.2, 0.7), (0, 10)),
        define_number("age", "Age", "years", (22, 45), (0, 125)),
        define_category("outcome", "Diabetes", enumerate_labels(0, "No diabetes", "Diabetes")),
    ),
    outcome="outcome",
    events=("1",),
    event_label="diabetes",
    aliases={
        "pregnancies": ("preg", "pregnant"),
        "glucose": ("plas",),
        "blood_pressure": ("pres", "pressure"),
        "skin_thickness": ("skin", "triceps"),
        "insulin": ("insu",),
        "bmi": ("mass",),
        "pedigree": ("pedi", "diabetes_pedigree_function"),
        "outcome": ("class", "diabetes"),
    },
)
