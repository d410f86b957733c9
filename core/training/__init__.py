"""Turns training rows into a model: selection, tuning, fitting and calibration."""

lazy from .runtime_estimation import estimate_study_seconds
lazy from .search_monitor import collect_traces

__all__ = ["collect_traces", "estimate_study_seconds"]
