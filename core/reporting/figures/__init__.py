"""Plotly figures, as pure functions of stored results."""
