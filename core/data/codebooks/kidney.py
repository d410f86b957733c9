"""The UCI chronic kidney disease data."""

from .codebook import Codebook, capitalize_labels, define_category, define_number

YES_NO = capitalize_labels("yes", "no")
NORMAL = capitalize_labels("normal", "abnormal")
PRESENT = {"present": "Present", "notpresent": "Not present"}

KIDNEY = Codebook(
    "UCI chronic kidney disease",
    (
        define_number("age", "Age", "years", (35, 75), (0, 125)),
        define_number("bp", "Blood pressure", "mmHg", (60, 100), (10, 350)),
        define_number("sg", "Urine specific gravity", "", (1.005, 1.025), (1, 1.06)),
        define_number("al", "Urine albumin, grade 0 to 5", "", (0, 4), (0, 5)),
        define_number("su", "Urine sugar, grade 0 to 5", "", (0, 4), (0, 5)),
        define_category("rbc", "Red cells in urine", NORMAL),
        define_category("pc", "Pus cells in urine", NORMAL),
        define_category("pcc", "Pus cell clumps", PRESENT),
        define_category("ba", "Bacteria in urine", PRESENT),
        define_number("bgr", "Random glucose", "mg/dL", (80, 200), (2, 3000)),
        define_number("bu", "Blood urea", "mg/dL", (20, 90), (1, 800)),
        define_number("sc", "Serum creatinine", "mg/dL", (0.5, 4), (0.05, 80)),
        define_number("sod", "Sodium", "mmol/L", (125, 150), (80, 260)),
        define_number("pot", "Potassium", "mmol/L", (3, 6), (0.8, 15)),
        define_number("hemo", "Haemoglobin", "g/dL", (8, 17), (1, 28)),
        define_number("pcv", "Packed cell volume", "%", (25, 55), (3, 90)),
        define_number("wbcc", "White cell count", "cells/µL", (5000, 12000), (1, 1e6)),
        define_number("rbcc", "Red cell count", "million/µL", (3, 6), (0.3, 12)),
        define_category("htn", "Hypertension", YES_NO),
        define_category("dm", "Diabetes", YES_NO),
        define_category("cad", "Coronary artery disease", YES_NO),
        define_category("appet", "Appetite", capitalize_labels("good", "poor")),
        define_category("pe", "Pedal oedema", YES_NO),
        define_category("ane", "Anaemia", YES_NO),
        define_category(
            "class",
            "Chronic kidney disease",
            {"ckd": "Kidney disease", "notckd": "No kidney disease"},
        ),
    ),
    outcome="class",
    events=("ckd",),
    event_label="chronic kidney disease",
    aliases={"wbcc": ("wc",), "rbcc": ("rc",), "class": ("classification",)},
)
