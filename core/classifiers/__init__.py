"""The classifier registry. Each module is imported on first use."""

from functools import cache
from importlib import import_module

from ..errors import RiskSwarmError
from .base import Classifier

_CLASS_PATHS = {
    "ensemble": "ensemble:Ensemble",
    "logistic": "linear.logistic:Logistic",
    "naive-bayes": "naive_bayes:NaiveBayes",
    "knn": "knn:NearestNeighbours",
    "svm": "svm:SupportVectorMachine",
    "tree": "trees.pruned:PrunedTree",
    "forest": "trees.models:Forest",
    "boosting": "trees.models:Boosting",
    "ann": "ann:Ann",
    "grid-svm": "grid:GridSvm",
    "grid-ann": "grid:GridAnn",
    "aegru": "networks:Aegru",
    "acnn-lstm": "networks:AcnnLstm",
    "cnn": "networks:Cnn",
    "resnet": "networks:ResNet",
    "inception-resnet": "networks:InceptionResNet",
}
CLASSIFIER_NAMES = tuple(_CLASS_PATHS)


@cache
def get_classifier(name: str) -> Classifier:
    if name not in _CLASS_PATHS:
        choices = ", ".join(_CLASS_PATHS)
        raise RiskSwarmError(f"There is no classifier '{name}'. Choose from: {choices}.")
    module, class_name = _CLASS_PATHS[name].split(":")
    return getattr(import_module(f".{module}", __name__), class_name)()
