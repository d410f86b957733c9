"""The original Wisconsin breast cancer data: nine cytology grades, each from 1 to 10."""

from .codebook import Codebook, define_category, define_number

GRADES = {
    "clump_thickness": "Clump thickness",
    "cell_size": "Uniformity of cell size",
    "cell_shape": "Uniformity of cell shape",
    "marginal_adhesion": "Marginal adhesion",
    "epithelial_size": "Single epithelial cell size",
    "bare_nuclei": "Bare nuclei",
    "bland_chromatin": "Bland chromatin",
    "normal_nucleoli": "Normal nucleoli",
    "mitoses": "Mitoses",
}

BREAST = Codebook(
    "Wisconsin breast cancer",
    (
        define_number("id", "Sample number", "", (5e4, 2e7)),
        *(
            define_number(name, label, "grade 1–10", (1, 8), (1, 10))
            for name, label in GRADES.items()
        ),
        define_category("class", "Biopsy result", {"2": "Benign", "4": "Malignant"}),
    ),
    outcome="class",
    events=("4",),
    event_label="malignancy",
    aliases={"id": ("sample_code_number",)} | {name: (label,) for name, label in GRADES.items()},
)
