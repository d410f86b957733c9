"""The UCI hepatitis and Indian liver patient data."""

from .codebook import Codebook, capitalize_labels, define_category, define_number, enumerate_labels

# UCI's notes list "no, yes", but in the data 1 is associated with illness and death.
YES_NO = enumerate_labels(1, "Yes", "No")
SIGNS = {
    "steroid": "Steroid treatment",
    "antivirals": "Antiviral treatment",
    "fatigue": "Fatigue",
    "malaise": "Malaise",
    "anorexia": "Anorexia",
    "liver_big": "Enlarged liver",
    "liver_firm": "Firm liver",
    "spleen_palpable": "Palpable spleen",
    "spiders": "Spider naevi",
    "ascites": "Ascites",
    "varices": "Varices",
}

HEPATITIS = Codebook(
    "UCI hepatitis",
    (
        define_category("class", "Survival", enumerate_labels(1, "Died", "Lived")),
        define_number("age", "Age", "years", (25, 60), (0, 125)),
        define_category("sex", "Sex", enumerate_labels(1, "Male", "Female")),
        *(define_category(name, label, YES_NO) for name, label in SIGNS.items()),
        define_number("bilirubin", "Bilirubin", "mg/dL", (0.4, 4), (0, 90)),
        define_number("alk_phosphate", "Alkaline phosphatase", "U/L", (50, 200), (1, 10000)),
        define_number("sgot", "AST (SGOT)", "U/L", (20, 200), (1, 50000)),
        define_number("albumin", "Albumin", "g/dL", (2.5, 5), (0.3, 10)),
        define_number("protime", "Prothrombin time", "", (25, 100)),
        # The direction of this code is not documented.
        define_category("histology", "Histology", enumerate_labels(1, "Code 1", "Code 2")),
    ),
    outcome="class",
    events=("1",),
    event_label="death",
)

LIVER = Codebook(
    "Indian liver patients",
    (
        define_number("age", "Age", "years", (30, 65), (0, 125)),
        define_category("gender", "Sex", capitalize_labels("female", "male")),
        define_number("total_bilirubin", "Total bilirubin", "mg/dL", (0.4, 4), (0, 90)),
        define_number("direct_bilirubin", "Direct bilirubin", "mg/dL", (0.1, 2), (0, 70)),
        define_number(
            "alkaline_phosphatase", "Alkaline phosphatase", "U/L", (120, 350), (1, 10000)
        ),
        define_number("alt", "ALT (SGPT)", "U/L", (15, 90), (1, 50000)),
        define_number("ast", "AST (SGOT)", "U/L", (15, 90), (1, 50000)),
        define_number("total_protein", "Total protein", "g/dL", (5, 8), (1, 20)),
        define_number("albumin", "Albumin", "g/dL", (2, 5), (0.3, 10)),
        define_number("ag_ratio", "Albumin to globulin ratio", "", (0.5, 2), (0, 10)),
        define_category(
            "selector", "Liver disease", enumerate_labels(1, "Liver disease", "No liver disease")
        ),
    ),
    outcome="selector",
    events=("1",),
    event_label="liver disease",
    aliases={
        "total_bilirubin": ("tb",),
        "direct_bilirubin": ("db",),
        "alkaline_phosphatase": ("alkphos", "alkaline_phosphotase"),
        "alt": ("sgpt", "alamine_aminotransferase"),
        "ast": ("sgot", "aspartate_aminotransferase"),
        "total_protein": ("tp", "total_protiens"),
        "albumin": ("alb",),
        "ag_ratio": ("albumin_and_globulin_ratio",),
        "selector": ("dataset",),
    },
)
