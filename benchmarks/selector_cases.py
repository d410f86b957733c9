"""Matched feature-selection cases for RiskSwarm, sklearn-genetic-opt and NiaPy.

Each library gets the same complete, standardised table, the same number of candidates and the same
five stratified folds, and scores candidates with the named classifier.
"""

import random
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from niapy.algorithms.basic import ParticleSwarmOptimization
from niapy.problems import Problem
from niapy.task import Task
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn_genetic import GAFeatureSelectionCV

from core import SwarmSelector
from core.arrays import Bools, Floats, Ints
from core.classifiers import ann, get_classifier

CV = StratifiedKFold(5)  # Shared by every selector.
POPULATION_SIZE = 20


@dataclass(frozen=True)
class BenchmarkCase:
    estimator: Any  # scikit-learn's counterpart of our classifier, at the same size.
    budget: int  # Smaller where the peers would take minutes. That reduces our cache hits.
    target_speedups: tuple[int, int]  # On Cleveland, and with 30 to 60 predictors.


def make_cases() -> dict[str, BenchmarkCase]:
    net, forest, boosting = (get_classifier(n).defaults for n in ("ann", "forest", "boosting"))
    perceptron = MLPClassifier(
        (ann.HIDDEN_UNITS,),
        "tanh",
        solver="sgd",
        batch_size=ann.BATCH_SIZE,
        learning_rate_init=net["learning_rate"],
        momentum=net["momentum"],
        nesterovs_momentum=False,
        alpha=ann.L2_PENALTY,
        max_iter=ann.EPOCHS,
        n_iter_no_change=ann.EPOCHS,
    )
    bagged = RandomForestClassifier(int(forest["trees"]), min_samples_leaf=forest["min_leaf"])
    boosted = GradientBoostingClassifier(
        n_estimators=boosting["trees"],
        max_depth=boosting["depth"],
        min_samples_leaf=boosting["min_leaf"],
        learning_rate=boosting["learning_rate"],
        subsample=boosting["row_share"],
    )
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    return {
        "logistic": BenchmarkCase(LogisticRegression(), 1000, (100, 30)),
        "naive-bayes": BenchmarkCase(GaussianNB(), 1000, (100, 30)),
        "knn": BenchmarkCase(KNeighborsClassifier(), 1000, (50, 20)),
        "ann": BenchmarkCase(perceptron, 21, (10, 10)),
        "svm": BenchmarkCase(SVC(), 220, (3, 2)),
        "tree": BenchmarkCase(tree, 220, (3, 2)),
        "forest": BenchmarkCase(bagged, 21, (2, 1)),
        "boosting": BenchmarkCase(boosted, 21, (2, 1)),
    }


def select_with_genetic_opt(
    estimator: Any, x: Floats, y: Ints, seed: int, budget: int, n_jobs: int
) -> Bools:
    random.seed(seed)
    size = max(2, min(POPULATION_SIZE, budget // 3))
    search = GAFeatureSelectionCV(
        clone(estimator),
        cv=CV,
        population_size=size,
        generations=(budget - size) // (2 * size),  # 2 * size offspring per generation.
        n_jobs=n_jobs,
        refit=False,
        verbose=False,
    )
    return search.fit(x, y).support_


def select_with_niapy(
    estimator: Any, x: Floats, y: Ints, seed: int, budget: int, n_jobs: int
) -> Bools:
    class SubsetProblem(Problem):
        def _evaluate(self, position: Floats) -> float:
            mask = position > 0.5
            if not mask.any():
                return 1.0
            accuracy = cross_val_score(estimator, x[:, mask], y, cv=CV, n_jobs=n_jobs).mean()
            return 0.99 * (1 - accuracy) + 0.01 * mask.mean()

    swarm = ParticleSwarmOptimization(population_size=min(POPULATION_SIZE, budget), seed=seed)
    best, _ = swarm.run(Task(SubsetProblem(x.shape[1], lower=0, upper=1), max_evals=budget))
    return best > 0.5


def select_with_riskswarm(name: str, x: Floats, y: Ints, seed: int, budget: int) -> Bools:
    selector = SwarmSelector(classifier=name, budget=budget, cv=CV, random_state=seed)
    return selector.fit(x, y).support_


def make_searches(
    name: str, x: Floats, y: Ints, seed: int, n_jobs: int
) -> list[Callable[[], Bools]]:
    """RiskSwarm's search is first. `n_jobs` applies only to the peers."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "Got `batch_size`")
    case = make_cases()[name]
    peers = (select_with_genetic_opt, select_with_niapy)
    return [
        partial(select_with_riskswarm, name, x, y, seed, case.budget),
        *(partial(peer, case.estimator, x, y, seed, case.budget, n_jobs) for peer in peers),
    ]


def make_preprocessor() -> Any:
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler())


def format_values(values: Iterable[float], format_spec: str) -> str:
    return " / ".join(format(value, format_spec) for value in values)
