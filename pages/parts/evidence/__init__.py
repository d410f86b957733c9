"""The widgets of the Results and Compare pages."""
