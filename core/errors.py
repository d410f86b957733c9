"""The user-facing exception type."""


class RiskSwarmError(ValueError):
    """Invalid input or settings. The message is a single line that names the cause."""
