"""Widgets and state shared by the page scripts."""
