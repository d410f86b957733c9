"""Every trial of the replication, with the accuracy in per cent that its paper reports.

The claims are only ever displayed. Nothing is tuned towards them.
"""

from dataclasses import dataclass

from .protocols import (
    EvaluationProtocol,
    NonNestedCrossValidation,
    RandomSplit,
    Resubstitution,
    TenFoldCrossValidation,
)

# The paper's budget is 1,000. With one or two hyperparameters, a fifth of that lets all
# 72 searches be validated in minutes.
HGSAPSO_BUDGET = 200


@dataclass(frozen=True)
class Method:
    """A recipe variant on one dataset. Its trials share one nested validation."""

    recipe: str
    variant: str
    classifier: str
    tuner: str | None = None
    layer_count: int | None = None
    dataset: str = "cleveland"


@dataclass(frozen=True)
class Trial:
    method: Method
    protocol: EvaluationProtocol
    claim: str = ""


_CLASSIFIERS = {"ann": "Network", "svm": "SVM", "knn": "k-NN", "tree": "Tree"}
_TUNERS = {"hgsapso": "hybrid", "pso": "PSO", "gsa": "GSA", "none": "untuned"}
# Dataset -> (classifier, or None for any, tuner) -> claim.
_HGSAPSO_CLAIMS: dict[str, dict[tuple[str | None, str], str]] = {
    "cleveland": {("ann", "hgsapso"): "96", ("knn", "hgsapso"): "86", ("knn", "none"): "79"},
    "kidney": {(None, "hgsapso"): "83 to 93"},
    "diabetes": {("ann", "hgsapso"): "82", (None, "none"): "about 70"},
    "hepatitis": {("ann", "hgsapso"): "94", ("knn", "hgsapso"): "87"},
    "wisconsin": {("ann", "hgsapso"): "91", ("tree", "hgsapso"): "88"},
    "liver": {
        ("ann", "hgsapso"): "76",
        ("knn", "hgsapso"): "75",
        ("svm", "hgsapso"): "69",
        (None, "none"): "60 to 70",
    },
}
_AEGRU = Method("sflodl-dss", "Autoencoder with GRU", "aegru")

# Each recipe's first trial is its primary result.
TRIALS = (
    *(
        Trial(
            Method("hgsapso", f"{label}, {tuner_label}", classifier, tuner, dataset=dataset),
            NonNestedCrossValidation("10 folds"),
            claims.get((classifier, tuner)) or claims.get((None, tuner), ""),
        )
        for dataset, claims in _HGSAPSO_CLAIMS.items()
        for classifier, label in _CLASSIFIERS.items()
        for tuner, tuner_label in _TUNERS.items()
    ),
    Trial(_AEGRU, RandomSplit("80/20 split", run_count=3), "98.36"),
    Trial(_AEGRU, RandomSplit("70/30 split", run_count=3, train_fraction=0.7), "97.80"),
    *(
        Trial(
            Method("probability-grid", f"{label}, {count} layers", classifier, layer_count=count),
            RandomSplit("90 to train, 213 to test", run_count=3, train_fraction=90 / 303),
        )
        for classifier, label in (("grid-svm", "SVM"), ("grid-ann", "Network"))
        for count in (10, 9, 8, 7)
    ),
    Trial(
        Method("fshdl-hddc", "Attention CNN-LSTM", "acnn-lstm"),
        Resubstitution("all 303 patients", run_count=10),
        "97.72",
    ),
    *(
        Trial(Method("eho-inception", label, classifier), protocol, claim)
        for classifier, label, claim in (
            ("inception-resnet", "Inception-ResNet", "98.77"),
            ("resnet", "ResNet", "97.47"),
            ("cnn", "CNN", "97.14"),
        )
        for protocol in (
            TenFoldCrossValidation("10 folds", complete_cases=True),
            RandomSplit("80/20 split", complete_cases=True, run_count=3),
        )
    ),
)
