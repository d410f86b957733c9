"""The Data page's widgets and state."""
