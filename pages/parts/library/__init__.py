"""The Library page's widgets."""
