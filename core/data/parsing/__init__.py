"""Turns a sheet's cells into typed columns."""
