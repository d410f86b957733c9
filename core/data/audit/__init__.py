"""Checks for data problems that inflate performance estimates."""
