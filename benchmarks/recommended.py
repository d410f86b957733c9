"""Compare the recommended recipe with AutoGluon on cohorts with fixed folds.

python -m benchmarks.recommended DATA [--autogluon FOLDS] [--fresh-folds SEED] [--selector NAME]

DATA holds `cohorts/*.csv` and `more-cohorts/*.csv`. It may hold `peer_scores.csv` and
`more_peer_scores.csv`, with AutoGluon's earlier scores on them. AutoGluon is installed in
`.venv-autogluon` and fitted on the first FOLDS folds of each cohort. Its times always come from
this run; its scores do when FOLDS is 5. With 0 it is not installed.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.cohorts import read_cohort
from benchmarks.timing import ROOT
from core import RiskClassifier
from core.arrays import MIN_RISK, Floats, logit
from core.classifiers.linear.ridge import fit_ridge
from core.data.splitting import assign_folds
from core.data.target import make_target

AUTOGLUON_PYTHON = "python3.11"  # The pinned torch has no wheel for Python 3.15.
AUTOGLUON_REQUIREMENTS = ("autogluon.tabular[lightgbm,catboost]==1.6.3", "torch==2.13.0")
# Each directory of cohorts, and the file with its stored scores.
SCORE_FILES = {"cohorts": "peer_scores.csv", "more-cohorts": "more_peer_scores.csv"}


def compute_metrics(y: pd.Series[int], risk: Floats, prefix: str = "") -> dict[str, float]:
    risk = np.clip(risk, MIN_RISK, 1 - MIN_RISK)
    return {f"{prefix}log loss": log_loss(y, risk), f"{prefix}AUC": roc_auc_score(y, risk)}


def evaluate_riskswarm(path: Path, selector: str | None, fold_seed: int | None) -> dict[str, float]:
    x, y, stored_folds = read_cohort(path)
    folds = stored_folds.to_numpy()
    if fold_seed is not None:
        folds = assign_folds(make_target(y), np.arange(len(y)), 5, np.random.default_rng(fold_seed))
    risk, seconds, selected_fractions, costs = np.empty(len(y)), [], [], []
    for fold in range(5):
        started = perf_counter()
        model = RiskClassifier(selector=selector).fit(x[folds != fold], y[folds != fold])
        seconds.append(perf_counter() - started)
        risk[folds == fold] = model.predict_proba(x[folds == fold])[:, 1]
        selected_fractions.append(model.support_.mean())
        costs += [curve.best_costs[-1] for curve in model.model_.convergence]
    return compute_metrics(y, risk) | {
        "slope": fit_ridge(logit(risk)[:, None], make_target(y), 0)[0],
        "predictors": float(np.mean(selected_fractions)),
        "seconds": float(np.mean(seconds)),
        "search cost": float(np.mean(costs or [np.nan])),
    }


def install_autogluon() -> Path:
    directory = ROOT / ".venv-autogluon"
    python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([AUTOGLUON_PYTHON, "-m", "venv", directory], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *AUTOGLUON_REQUIREMENTS], check=True)
    return python


def evaluate_autogluon(python: Path, path: Path, fold_count: int) -> dict[str, float]:
    command = [python, "-m", "benchmarks.autogluon_fit", path.resolve(), *range(fold_count)]
    output = subprocess.check_output([str(argument) for argument in command], cwd=ROOT, text=True)
    fits = json.loads(output.splitlines()[-1])
    timing = {"AutoGluon seconds": float(np.mean([fit["seconds"] for fit in fits]))}
    if fold_count < 5:
        return timing
    _, y, folds = read_cohort(path)
    risk = np.empty(len(y))
    for fit in fits:
        risk[folds == fit["fold"]] = fit["risk"]
    return compute_metrics(y, risk, "AutoGluon ") | timing


def read_stored_scores(path: Path) -> dict[str, float]:
    scores_path = path.parents[1] / SCORE_FILES[path.parent.name]
    if not scores_path.exists():
        return {}
    row = pd.read_csv(scores_path, index_col=[0, 1]).loc[(path.stem, "autogluon"), :]
    return {"AutoGluon log loss": float(row["log_loss"]), "AutoGluon AUC": float(row["auc"])}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--autogluon", type=int, choices=range(6), default=0)
    parser.add_argument("--fresh-folds", type=int)
    parser.add_argument("--selector")
    arguments = parser.parse_args()
    uses_stored_folds = arguments.fresh_folds is None
    python = install_autogluon() if arguments.autogluon and uses_stored_folds else None
    rows = {}
    for path in (p for name in SCORE_FILES for p in sorted((arguments.data / name).glob("*.csv"))):
        row = evaluate_riskswarm(path, arguments.selector, arguments.fresh_folds)
        if not arguments.selector:
            unselected = evaluate_riskswarm(path, "none", arguments.fresh_folds)
            row["log loss, no selector"] = unselected["log loss"]
        if uses_stored_folds:
            row |= read_stored_scores(path)
        if python:
            row |= evaluate_autogluon(python, path, arguments.autogluon)
        rows[path.parent.name, path.stem] = row
        print(path.stem, f"{row['log loss']:.3f}", flush=True)
    table = pd.DataFrame(rows).T
    calibrated_count = table["slope"].between(0.85, 1.15).sum()
    mean = table.mean()
    means = table.drop(columns="slope").groupby(level=0).mean()
    means.loc["all"] = mean
    print(table.round(4).to_string(), means.round(4).to_string(), sep="\n\n")
    print(f"Calibration slope from 0.85 to 1.15: {calibrated_count} of {len(rows)} cohorts")
    if python:
        print(f"One fit is {mean['AutoGluon seconds'] / mean['seconds']:.1f} times faster")


if __name__ == "__main__":
    main()
