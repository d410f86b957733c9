"""Replication of the five published systems on their papers' datasets."""

lazy from .papers import PAPERS
lazy from .results import Replication, get_default_results, load_replication

__all__ = ["PAPERS", "Replication", "get_default_results", "load_replication"]
