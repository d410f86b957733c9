"""Scorers for a batch of candidates: grouped by shared params, or one per thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy from joblib import effective_n_jobs

from ..arrays import Bools, Floats
from .base import Params, Scorer


def make_grouped_scorer(score_masks: Callable[[Bools, Params], Floats]) -> Scorer:
    def score_batch(masks: Bools, params: Sequence[Params]) -> Floats:
        groups: dict[tuple[tuple[str, float], ...], list[int]] = {}
        for index, candidate_params in enumerate(params):
            groups.setdefault(tuple(candidate_params.items()), []).append(index)
        scores = [score_masks(masks[group], dict(key)) for key, group in groups.items()]
        return np.concatenate(scores)[np.argsort(np.concatenate(list(groups.values())))]

    return score_batch


def make_threaded_scorer(score_candidate: Callable[[Bools, Params], Floats]) -> Scorer:
    """For solvers that release the GIL. `joblib.parallel_config(n_jobs=…)` sets the threads."""

    def score_batch(masks: Bools, params: Sequence[Params]) -> Floats:
        thread_count = min(len(masks), effective_n_jobs(None))
        if thread_count == 1:
            return np.array(list(map(score_candidate, masks, params, strict=True)))
        # joblib's own pool polls every 10 ms, which exceeds the run time of many batches.
        with ThreadPoolExecutor(thread_count) as pool:
            return np.array(list(pool.map(score_candidate, masks, params)))

    return score_batch
