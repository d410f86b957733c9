"""The widgets of the Patient and Batch pages."""
