import os

import pytest


def report_missing(prerequisite):
    """Skip the test, except in CI, where a skip would hide the lost coverage."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Missing {prerequisite}")
