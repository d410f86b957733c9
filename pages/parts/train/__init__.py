"""The Train page's widgets and state."""
