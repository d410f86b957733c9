"""The UCI heart disease data, and the widely shared copy that recodes it."""

from .codebook import Codebook, define_category, define_number, enumerate_labels

NO_YES = enumerate_labels(0, "No", "Yes")
TYPICAL, ATYPICAL, NON_ANGINAL = "Typical angina", "Atypical angina", "Non-anginal pain"
ST_T, LVH = "ST-T wave abnormality", "Left ventricular hypertrophy"
FIXED, REVERSIBLE = "Fixed defect", "Reversible defect"
CHEST_PAIN, ECG = "Chest pain type", "Resting ECG"
SLOPE, THALLIUM = "ST slope at peak exercise", "Thallium scan"
VESSELS = "Major vessels seen on fluoroscopy"
GRADES = ("No disease", *(f"Disease, grade {grade}" for grade in range(1, 5)))

HEART = Codebook(
    "UCI heart disease",
    (
        define_number("age", "Age", "years", (35, 75), (0, 125)),
        define_category("sex", "Sex", enumerate_labels(0, "Female", "Male")),
        define_category(
            "cp", CHEST_PAIN, enumerate_labels(1, TYPICAL, ATYPICAL, NON_ANGINAL, "Asymptomatic")
        ),
        define_number("trestbps", "Resting systolic pressure", "mmHg", (100, 170), (20, 350)),
        define_number("chol", "Serum cholesterol", "mg/dL", (150, 330), (30, 3000)),
        define_category("fbs", "Fasting glucose above 120 mg/dL", NO_YES),
        define_category("restecg", ECG, enumerate_labels(0, "Normal", ST_T, LVH)),
        define_number("thalach", "Peak heart rate", "beats/min", (90, 190), (20, 300)),
        define_category("exang", "Angina on exercise", NO_YES),
        define_number("oldpeak", "ST depression on exercise", "mm", (0, 4), (-10, 15)),
        define_category("slope", SLOPE, enumerate_labels(1, "Upsloping", "Flat", "Downsloping")),
        define_number("ca", VESSELS, "", (0, 3), (0, 3)),
        define_category("thal", THALLIUM, {"3": "Normal", "6": FIXED, "7": REVERSIBLE}),
        define_category("num", "Heart disease on angiography", enumerate_labels(0, *GRADES)),
    ),
    outcome="num",
    events=("1", "2", "3", "4"),
    event_label="heart disease",
    aliases={"thalach": ("thalch",)},
)

_RECODED = {
    "cp": define_category(
        "cp", CHEST_PAIN, enumerate_labels(0, "Asymptomatic", ATYPICAL, NON_ANGINAL, TYPICAL)
    ),
    "restecg": define_category("restecg", ECG, enumerate_labels(0, LVH, "Normal", ST_T)),
    "slope": define_category(
        "slope", SLOPE, enumerate_labels(0, "Downsloping", "Flat", "Upsloping")
    ),
    "ca": define_number("ca", VESSELS, "", (0, 3), (0, 3), missing=("4",)),
    "thal": define_category(
        "thal", THALLIUM, enumerate_labels(1, FIXED, "Normal", REVERSIBLE), missing=("0",)
    ),
}
# Its outcome is not described, because copies disagree on whether 0 or 1 means disease.
RECODED_HEART = Codebook(
    "UCI heart disease, as recoded on Kaggle",
    tuple(_RECODED.get(entry.metadata.name, entry) for entry in HEART.entries[:-1]),
    aliases=HEART.aliases,
)
