"""One short script for each screen of the app."""
