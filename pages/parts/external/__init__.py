"""The Validate page's widgets and state."""
